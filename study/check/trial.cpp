#include "study/check/trial.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "study/text/words.hpp"

namespace acksim::checker {
namespace {

Fault fault_of(const Strike& strike) {
  Fault fault;
  if (strike.point) {
    fault.at_point = strike.point;
  } else {
    fault.worker = strike.worker;
    fault.at = strike.time;
    fault.message = strike.message;
  }
  if (strike.kind == FaultKind::Exception) {
    fault.raise = true;
  } else if (strike.kind == FaultKind::ConnectionLost) {
    fault.disconnect = 0s;
  } else if (strike.kind == FaultKind::TermThenKill) {
    fault.signal = Signal::Term;
    fault.target = Target::Main;
    fault.grace = strike.grace;
  } else {
    fault.signal = Signal::Kill;
    fault.target = strike.kind == FaultKind::ChildKilled ? Target::Child : Target::Group;
  }
  return fault;
}

/// Failures name messages by their number in the whole run, so every task can be given the same one.
void poison(const Strike& strike, Scenario& scenario) {
  using workload::FailureKind;
  for (Task& task : scenario.tasks) {
    task.failures.insert(
        task.failures.begin(),
        {.kind = strike.kind == FaultKind::Poison ? FailureKind::Crash : FailureKind::CrashWorker,
         .messages = {strike.message}});
  }
}

std::string moment_of(const Strike& strike) {
  if (!strike.point) return "at " + text::instant(strike.time);
  const FaultPoint& at = *strike.point;
  const std::string what = at.execution > 1
                               ? fmt::format("execution {} of message {}", at.execution, at.message)
                               : fmt::format("message {}", at.message);
  switch (at.point) {
    case Point::BeforeStart: return fmt::format("just before {} starts", what);
    case Point::BeforeCommit: return fmt::format("just before {} commits", what);
    case Point::AfterCommit: return fmt::format("just after {} commits", what);
    case Point::AfterRetryPublish: return fmt::format("just after {} publishes its retry", what);
    case Point::BeforeAck: return fmt::format("between the end of {} and its ack", what);
    case Point::AckInFlight: break;
  }
  return fmt::format("while the ack of {} is on its way", what);
}

std::string clause_for(const Strike& strike, const Scenario& scenario) {
  if (strike.is_poison()) {
    return fmt::format("message {} always kills {}", strike.message,
                       strike.kind == FaultKind::Poison ? "the process that runs it" : "its whole worker");
  }
  const std::string& worker = scenario.workers[strike.worker].name;
  const std::string moment = moment_of(strike);
  switch (strike.kind) {
    case FaultKind::ChildKilled:
      return strike.point
                 ? fmt::format("the child process is killed {}", moment)
                 : fmt::format("the child that runs message {} is killed {}", strike.message, moment);
    case FaultKind::TermThenKill:
      return fmt::format(
          "{} gets TERM {}{}", worker, moment,
          strike.grace == kNever ? "" : fmt::format(", and KILL {} later", text::duration(strike.grace)));
    case FaultKind::ConnectionLost: return fmt::format("{} loses its connection {}", worker, moment);
    case FaultKind::Exception: return "an exception is raised " + moment;
    default: return fmt::format("{} is killed {}", worker, moment);
  }
}

}  // namespace

Trial Trial::with(const Strike& strike) const {
  Trial longer = *this;
  longer.strikes.push_back(strike);
  return longer;
}

Combination Trial::combination() const {
  Combination kinds(strikes.size());
  std::ranges::transform(strikes, kinds.begin(), &Strike::kind);
  std::ranges::sort(kinds);
  return kinds;
}

void set_up(const Trial& trial, const Bench& bench, Scenario& scenario) {
  scenario.tasks = bench.scenario.tasks;
  scenario.faults.clear();
  for (const Strike& strike : trial.strikes) {
    if (strike.is_poison()) {
      poison(strike, scenario);
    } else {
      scenario.faults.push_back(fault_of(strike));
    }
  }
  if (trial.arrivals.empty()) return;
  scenario.tasks[0].arrivals = {{.kind = workload::ArrivalKind::At, .times = trial.arrivals}};
  scenario.tasks[0].count = std::ssize(trial.arrivals);
}

std::string describe(const Trial& trial, const Scenario& scenario) {
  std::string text;
  for (std::size_t index = 0; index < trial.strikes.size(); ++index) {
    if (index > 0) text += trial.strikes[index - 1].is_poison() ? ", and " : "; then ";
    text += clause_for(trial.strikes[index], scenario);
  }
  if (!trial.arrivals.empty()) {
    text += fmt::format("; message {} is published at {}", trial.arrivals.size(),
                        text::instant(trial.arrivals.back()));
  }
  return text.empty() ? "no fault is needed" : text;
}

}  // namespace acksim::checker
