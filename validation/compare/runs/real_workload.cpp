#include "validation/compare/runs/real_workload.hpp"

#include <algorithm>
#include <utility>

#include "models/contract/description.hpp"
#include "models/settings/follow_ups.hpp"
#include "sim/random.hpp"
#include "study/topology/fan_out.hpp"

namespace acksim::validation {
namespace {

void set_cost(Scenario& scenario, Cost cost, Time value) {
  scenario.timing.costs.at(static_cast<std::size_t>(cost)) = CostCurve::flat(value);
}

bool names_messages(const Scenario& scenario) {
  const auto names_any = [](const workload::Failure& failure) {
    return !failure.messages.empty() && !failure.own_numbers;
  };
  return std::ranges::any_of(
             scenario.tasks,
             [&](const Task& task) { return std::ranges::any_of(task.failures, names_any); }) ||
         std::ranges::any_of(scenario.faults, [](const Fault& fault) { return fault.at_point.has_value(); });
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

/// Whether a message's executions may have ended before they showed how long its work is. Such work is the
/// longer sort, so fresh draws cannot stand in for it.
bool hides_lengths(const Scenario& scenario, const RealRun& run) {
  const Description description{scenario};
  for (std::uint32_t number = 1; number <= run.summary.messages.size(); ++number) {
    const std::span rows = run.summary.rows_of(number);
    if (rows.empty() || (rows.size() == 1 && is_open(rows.front()))) continue;
    const Task& task = scenario.tasks[rows.front().task];
    // One that finds its lock held skips its work.
    if (task.lock) return true;
    const bool has_limit = std::ranges::any_of(description.groups, [&](const WorkerRules& group) {
      return group.task(rows.front().task).first_time_limit() != kNever;
    });
    const bool succeeded = std::ranges::count(rows, Outcome::Ok, &Attempt::outcome) > 0;
    if (!succeeded && (has_limit || !length_of_work(rows, task))) return true;
  }
  return false;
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

std::optional<Scenario> with_real_arrivals(const Scenario& scenario, const RealRun& run) {
  if (!run.view.coverage.published || !run.view.by_task || !can_replay_apart(scenario)) return std::nullopt;
  std::vector<std::vector<Time>> times(scenario.tasks.size());
  std::pair<Time, TaskId> latest{};
  bool keeps_numbers = true;
  for (std::uint32_t number = 1; number <= run.summary.messages.size(); ++number) {
    const std::span rows = run.summary.rows_of(number);
    if (rows.empty()) return std::nullopt;
    const TaskId task = rows.front().task;
    Time arrival = rows.front().published != kNever ? rows.front().published : began(rows.front());
    if (arrival == kNever) arrival = latest.first;
    arrival = std::max(arrival, times[task].empty() ? 0ns : times[task].back());
    // A tie goes to the earlier task. One task's burst can also be overtaken by another's first message.
    if (arrival == latest.first && task < latest.second) arrival += 1ns;
    keeps_numbers = keeps_numbers && arrival >= latest.first;
    latest = {arrival, task};
    times[task].push_back(arrival);
  }
  if (!keeps_numbers && names_messages(scenario)) return std::nullopt;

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
  for (std::size_t id = 0; id < scenario.tasks.size(); ++id) {
    const Task& task = scenario.tasks[id];
    std::vector<Time> lengths;
    for (const std::uint32_t number : run.summary.by_task[id]) {
      const std::span rows = run.summary.rows_of(number);
      if (const std::optional<Time> length = length_of_work(rows, task)) {
        lengths.push_back(scaled(*length, 1 / *slowdown));
        continue;
      }
      // One that still ran at the end takes at least as long as it had run.
      const bool still_ran = rows.back().outcome == Outcome::Running && rows.back().started != kNever;
      const Time end = scenario.until != kNever ? scenario.until : from_seconds(run.summary.last_finish);
      const Time so_far = still_ran ? end - rows.back().started : 0ns;
      lengths.push_back(task.duration.draw(lengths.size(), draws) +
                        scaled(std::max(0ns, so_far), 1 / *slowdown));
    }
    if (!lengths.empty()) replay->tasks[id].duration = Distribution::list(std::move(lengths));
  }
  set_cost(*replay, Cost::JobOverhead, 0ns);
  return replay;
}

std::optional<Scenario> faithful_replay(const Scenario& scenario, const RealRun& run) {
  // Without its parent, a child no longer arrives just as a slot comes free.
  if (workload::has_follow_ups(scenario)) return std::nullopt;
  // Two schedulers publish one job twice, and a replay would make two jobs of it.
  const auto is_live = [](const Task& task) {
    return std::ranges::any_of(task.arrivals, &workload::ArrivalStage::is_live);
  };
  if (std::ranges::any_of(scenario.tasks, is_live)) return std::nullopt;
  if (!has_random_workload(scenario) && !run.is_off_schedule()) return std::nullopt;
  if (!has_random_durations(scenario) || hides_lengths(scenario, run))
    return with_real_arrivals(scenario, run);
  return with_real_workload(scenario, run);
}

}  // namespace acksim::validation
