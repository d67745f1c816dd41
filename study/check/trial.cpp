#include "study/check/trial.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "study/text/words.hpp"

namespace acksim::check {
namespace {

Fault fault_of(const Injection& injection) {
  Fault fault;
  if (const auto broker = broker_fault_of(injection.kind))
    return {.at = injection.time, .broker = broker, .length = kOutage};
  if (injection.point) {
    fault.at_point = injection.point;
  } else {
    fault.worker = injection.worker;
    fault.at = injection.time;
    fault.message = injection.message;
  }
  if (injection.kind == FaultKind::Exception) {
    fault.raise = true;
  } else if (injection.kind == FaultKind::ConnectionLost) {
    fault.disconnect = 0s;
  } else if (injection.kind == FaultKind::TermThenKill) {
    fault.signal = Signal::Term;
    fault.target = Target::Main;
    fault.grace = injection.grace;
  } else {
    fault.signal = Signal::Kill;
    fault.target = injection.kind == FaultKind::ChildKilled ? Target::Child : Target::Group;
  }
  return fault;
}

/// Failures name messages by their number in the whole run, so every task can be given the same one.
void poison(const Injection& injection, Scenario& scenario) {
  using workload::FailureKind;
  for (Task& task : scenario.tasks) {
    task.failures.insert(
        task.failures.begin(),
        {.kind = injection.kind == FaultKind::Poison ? FailureKind::Crash : FailureKind::CrashWorker,
         .messages = {injection.message}});
  }
}

std::string moment_of(const Injection& injection) {
  if (!injection.point) return "at " + text::instant(injection.time);
  const FaultPoint& at = *injection.point;
  const std::string what = at.execution > 1
                               ? fmt::format("execution {} of message {}", at.execution, at.message)
                               : fmt::format("message {}", at.message);
  switch (at.point) {
    case Point::BeforeStart: return fmt::format("just before {} starts", what);
    case Point::BeforeCommit: return fmt::format("just before {} commits", what);
    case Point::AfterCommit: return fmt::format("just after {} commits", what);
    case Point::AfterRetryPublish: return fmt::format("just after {} publishes its retry", what);
    case Point::BeforeAck: return fmt::format("between the end of {} and its ack", what);
    case Point::AfterPublish: return fmt::format("just after {} has published what follows it", what);
    case Point::AfterStore:
      return fmt::format("between storing the result of {} and counting it for its chord", what);
    case Point::AckInFlight: break;
  }
  return fmt::format("while the ack of {} is on its way", what);
}

std::string clause_for(const Injection& injection, const Scenario& scenario) {
  if (injection.is_poison()) {
    return fmt::format("message {} always kills {}", injection.message,
                       injection.kind == FaultKind::Poison ? "the process that runs it" : "its whole worker");
  }
  if (broker_fault_of(injection.kind)) {
    return fmt::format("the broker {} at {}, for {}",
                       injection.kind == FaultKind::BrokerKilled      ? "is killed"
                       : injection.kind == FaultKind::BrokerRestarted ? "restarts"
                       : injection.kind == FaultKind::BrokerFailover  ? "fails over"
                                                                      : "blocks its publishers",
                       text::instant(injection.time), text::duration(kOutage));
  }
  const std::string& worker = scenario.workers[injection.worker].name;
  const std::string moment = moment_of(injection);
  switch (injection.kind) {
    case FaultKind::ChildKilled:
      return injection.point
                 ? fmt::format("the child process is killed {}", moment)
                 : fmt::format("the child that runs message {} is killed {}", injection.message, moment);
    case FaultKind::TermThenKill:
      return fmt::format("{} gets TERM {}{}", worker, moment,
                         injection.grace == kNever
                             ? ""
                             : fmt::format(", and KILL {} later", text::duration(injection.grace)));
    case FaultKind::ConnectionLost: return fmt::format("{} loses its connection {}", worker, moment);
    case FaultKind::Exception: return "an exception is raised " + moment;
    default: return fmt::format("{} is killed {}", worker, moment);
  }
}

}  // namespace

Combination Trial::combination() const {
  Combination kinds(injections.size());
  std::ranges::transform(injections, kinds.begin(), &Injection::kind);
  std::ranges::sort(kinds);
  return kinds;
}

void set_up_faults(const Trial& trial, Scenario& scenario) {
  scenario.faults.clear();
  for (const Injection& injection : trial.injections) {
    if (!injection.is_poison()) scenario.faults.push_back(fault_of(injection));
  }
}

void set_up_tasks(const Trial& trial, const ReducedScenario& reduced, Scenario& scenario) {
  scenario.tasks = reduced.scenario.tasks;
  for (const Injection& injection : trial.injections) {
    if (injection.is_poison()) poison(injection, scenario);
  }
  if (trial.arrivals.empty()) return;
  scenario.tasks[0].arrivals = {{.kind = workload::ArrivalKind::At, .times = trial.arrivals}};
  scenario.tasks[0].count = std::ssize(trial.arrivals);
}

std::string describe(const Trial& trial, const Scenario& scenario) {
  std::string text;
  for (std::size_t index = 0; index < trial.injections.size(); ++index) {
    if (index > 0) text += trial.injections[index - 1].is_poison() ? ", and " : "; then ";
    text += clause_for(trial.injections[index], scenario);
  }
  if (!trial.arrivals.empty()) {
    text += fmt::format("; message {} is published at {}", trial.arrivals.size(),
                        text::instant(trial.arrivals.back()));
  }
  return text.empty() ? "no fault is needed" : text;
}

}  // namespace acksim::check
