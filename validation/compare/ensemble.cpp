#include "validation/compare/ensemble.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "models/workload/lineage.hpp"
#include "sim/random.hpp"
#include "study/simulation/simulation.hpp"
#include "study/topology/fan_out.hpp"

namespace acksim::validation {
namespace {

struct Machine {
  double cost_scale;
  std::optional<double> stall_chance;
};

// Costs double on a loaded machine, and a quarter of the dead children then wait for the pool's tick.
// The extremes come first, for a large run that affords few replications.
constexpr std::array<Machine, 8> kMachines{
    {{0.6, 0}, {2.2, 0.25}, {1, {}}, {1.4, 1}, {0.8, {}}, {1.7, 0.5}, {1, 0.25}, {1.2, {}}}};

constexpr Time kLongestPause = 50ms;
constexpr std::size_t kMostFailuresTimed = 500;  // Every execution looks through them all.

void set_cost(Scenario& scenario, Cost cost, Time value) {
  scenario.timing.costs.at(static_cast<std::size_t>(cost)) = CostCurve::flat(value);
}

/// A scenario states one `after` where each real failure has its own, and a retry that comes a little sooner
/// changes the workers' turns. So failures of named messages get their real times, if the stated is typical.
void time_failures(Task& task, const ObservedRun& run, double slowdown) {
  std::vector<workload::Failure> failures;
  std::vector<double> ratios;
  for (const workload::Failure& stated : task.failures) {
    if (stated.messages.size() > kMostFailuresTimed) return;
    for (const std::int64_t number : stated.messages) {
      if (!stated.after || std::cmp_greater(number, run.messages.size())) continue;
      for (std::int64_t execution = 0; const Attempt& row : run.rows_of(static_cast<std::uint32_t>(number))) {
        const bool failed = row.outcome == Outcome::Retry || row.outcome == Outcome::Failed;
        if (++execution > stated.times || !failed || row.started == kNever || row.finished == kNever)
          continue;
        if (ratios.size() == kMostFailuresTimed) return;
        const Time length = scaled(std::max(0ns, row.finished - row.started), 1 / slowdown);
        ratios.push_back(seconds(length) / seconds(*stated.after));
        workload::Failure& timed = failures.emplace_back(stated);
        timed.messages = {number};
        timed.times = execution;
        timed.after = length;
      }
    }
    failures.push_back(stated);
  }
  if (std::abs(Sample{std::move(ratios)}.median() - 1) < 0.25) task.failures = std::move(failures);
}

/// A replay publishes each message at its real time, whoever published it. That leaves out what ties them.
bool can_replay_apart(const Scenario& scenario) {
  const auto needs_ties = [](const Task& task) { return task.polls_chords || task.lock || task.key; };
  const auto strikes_at_ties = [](const Fault& fault) {
    return fault.at_point &&
           (fault.at_point->point == Point::AfterPublish || fault.at_point->point == Point::AfterStore);
  };
  return !workload::has_follow_ups(scenario) || (std::ranges::none_of(scenario.tasks, needs_ties) &&
                                                 std::ranges::none_of(scenario.faults, strikes_at_ties));
}

}  // namespace

std::optional<double> common_slowdown(const Scenario& scenario) {
  if (scenario.groups.empty()) return std::nullopt;
  const double first = scenario.groups.front().slowdown;
  const bool same =
      std::ranges::count(scenario.groups, first, &WorkerGroup::slowdown) == std::ssize(scenario.groups);
  return same ? std::optional{first} : std::nullopt;
}

std::optional<Time> length_of_work(std::span<const Attempt> rows, const Task& task) {
  const bool fails_early = std::ranges::any_of(
      task.failures, [](const workload::Failure& failure) { return failure.after.has_value(); });
  for (const Attempt& row : rows) {
    const bool whole = row.outcome == Outcome::Ok ||
                       (!fails_early && (row.outcome == Outcome::Retry || row.outcome == Outcome::Failed));
    if (whole && row.started != kNever && row.finished != kNever)
      return std::max(0ns, row.finished - row.started);
  }
  return std::nullopt;
}

bool has_contention(const Scenario& scenario) {
  return std::ranges::any_of(scenario.tasks, [](const Task& task) { return !task.uses.empty(); });
}

bool has_random_arrivals(const Scenario& scenario) {
  const auto is_poisson = [](const workload::Schedule& schedule) {
    return std::ranges::count(schedule.arrivals, workload::ArrivalKind::Poisson,
                              &workload::ArrivalStage::kind) > 0;
  };
  const auto calls_by_chance = [](const Task& task) {
    return std::ranges::any_of(task.publishes,
                               [](const workload::Call& call) { return call.probability < 1; });
  };
  return std::ranges::any_of(scenario.tasks, is_poisson) ||
         std::ranges::any_of(scenario.workflows, is_poisson) ||
         std::ranges::any_of(scenario.tasks, calls_by_chance);
}

bool has_random_durations(const Scenario& scenario) {
  return std::ranges::any_of(scenario.tasks, [](const Task& task) { return task.duration.is_random(); });
}

bool has_random_workload(const Scenario& scenario) {
  return has_random_arrivals(scenario) || has_random_durations(scenario);
}

bool is_random_without_jitter(Scenario scenario) {
  if (scenario.timing.draws_everything()) scenario.timing.jitter.reset();
  return is_random(scenario);
}

Ensemble simulate_ensemble(const Scenario& scenario, std::size_t jittered, const View& view,
                           const std::atomic<bool>* interrupt) {
  Ensemble members;
  members.reserve(1 + jittered);
  members.push_back(simulate(scenario, 1, view, interrupt));
  Scenario varied = scenario;
  varied.timing.jitter = true;
  for (std::size_t index = 0; index < jittered; ++index) {
    const Machine& machine = kMachines.at(index % kMachines.size());
    varied.timing.cost_scale = scenario.timing.cost_scale * machine.cost_scale;
    varied.timing.stall_chance = machine.stall_chance.value_or(scenario.timing.stall_chance);
    members.push_back(simulate(varied, static_cast<std::int64_t>(index) + 2, view, interrupt));
  }
  return members;
}

std::optional<Scenario> with_real_arrivals(const Scenario& scenario, const RealRun& run) {
  if (!run.view.coverage.published || !run.view.by_task || !can_replay_apart(scenario)) return std::nullopt;
  std::vector<std::vector<Time>> times(scenario.tasks.size());
  Time latest = -1ns;
  for (std::uint32_t number = 1; number <= run.summary.messages.size(); ++number) {
    const std::span rows = run.summary.rows_of(number);
    if (rows.empty()) return std::nullopt;
    const Time arrival = rows.front().published != kNever ? rows.front().published : began(rows.front());
    latest = std::max(latest + 1ns, arrival != kNever ? arrival : latest);  // No ties, so that numbers stay.
    times[rows.front().task].push_back(latest);
  }

  Scenario replay = scenario;
  if (workload::has_follow_ups(scenario)) topology::cut_ties(replay);
  set_cost(replay, Cost::PublishGap, 0ns);
  for (std::size_t task = 0; task < times.size(); ++task) {
    replay.tasks[task].count = std::ssize(times[task]);
    replay.tasks[task].arrivals = {{.kind = workload::ArrivalKind::At, .times = std::move(times[task])}};
  }
  return replay;
}

std::optional<Scenario> with_real_workload(const Scenario& scenario, const RealRun& run) {
  std::optional<Scenario> replay = with_real_arrivals(scenario, run);
  const std::optional<double> slowdown = common_slowdown(scenario);

  if (!replay || !slowdown || has_contention(scenario) || !run.view.coverage.started ||
      !run.view.coverage.finished)
    return replay;

  const Random draws{static_cast<std::uint64_t>(scenario.seed)};
  std::vector<std::vector<Time>> lengths(scenario.tasks.size());
  for (std::uint32_t number = 1; number <= run.summary.messages.size(); ++number) {
    const std::span rows = run.summary.rows_of(number);
    const Task& task = scenario.tasks[rows.front().task];
    std::vector<Time>& list = lengths[rows.front().task];
    const Time stated = task.duration.draw(list.size(), draws);
    const Time real = scaled(length_of_work(rows, task).value_or(scaled(stated, *slowdown)), 1 / *slowdown);
    list.push_back(task.duration.is_random() ? real : std::clamp(real, stated, stated + kLongestPause));
  }
  set_cost(*replay, Cost::JobOverhead, 0ns);
  for (std::size_t task = 0; task < lengths.size(); ++task) {
    if (!lengths[task].empty()) replay->tasks[task].duration = Distribution::list(std::move(lengths[task]));
    time_failures(replay->tasks[task], run.summary, *slowdown);
  }
  return replay;
}

}  // namespace acksim::validation
