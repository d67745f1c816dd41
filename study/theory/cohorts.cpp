#include "study/theory/cohorts.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "sim/random.hpp"

namespace acksim::theory {
namespace {

/// The longest stated duration that no worker cuts short.
Time longest_allowed(const Description& description, const topology::Routes& routes, TaskId task) {
  Time allowed = kNever;
  for (const QueueId queue : routes.reached[task]) {
    for (const std::uint32_t index : routes.consumers[queue]) {
      const WorkerGroup& group = description.scenario.groups[index];
      const Time limit = description.groups[index].task(task).first_time_limit();
      if (limit != kNever) allowed = std::min(allowed, scaled(limit, 1 / group.slowdown));
    }
  }
  return allowed;
}

/// Goes through the messages, where a list ties durations to queues or a time limit divides them.
std::vector<Cohort> census(const Task& task, double messages, Time allowed) {
  constexpr double kMostCounted = 110'880;  // Whole turns of any list of up to 12 entries.
  const double counted = task.duration.is_random() ? kMostCounted : std::clamp(messages, 1.0, kMostCounted);
  const auto count = static_cast<std::uint64_t>(counted);
  std::map<std::pair<QueueId, bool>, Cohort> found;
  for (std::uint64_t index = 0; index < count; ++index) {
    const Time duration = task.duration.draw(index, Random{});
    const std::pair key{task.queue[index % task.queue.size()], duration > allowed};
    Cohort& cohort =
        found.try_emplace(key, Cohort{.share = 0, .queue = key.first, .overlong = key.second}).first->second;
    cohort.share += 1;
    cohort.duration.mean += seconds(duration);
    cohort.duration.square += seconds(duration) * seconds(duration);
  }
  std::vector<Cohort> cohorts;
  for (auto& [key, cohort] : found) {
    cohort.duration = {cohort.duration.mean / cohort.share, cohort.duration.square / cohort.share};
    cohort.share /= static_cast<double>(count);
    cohorts.push_back(cohort);
  }
  return cohorts;
}

std::vector<Cohort> by_work(const Description& description, const topology::Routes& routes, TaskId id,
                            double messages) {
  const Task& task = description.scenario.tasks[id];
  const Time allowed = longest_allowed(description, routes, id);
  const Distribution::Kind kind = task.duration.kind();
  const bool in_order =
      kind == Distribution::Kind::List || (kind == Distribution::Kind::Rotation && task.queue.size() > 1);
  if (in_order || task.duration.longest() > allowed) return census(task, messages, allowed);

  const Moments duration{task.duration.mean(), task.duration.mean_square()};
  const auto listed = static_cast<double>(task.queue.size());
  std::map<QueueId, double> shares;
  for (const QueueId queue : task.queue) shares[queue] += 1 / listed;
  std::vector<Cohort> cohorts;
  cohorts.reserve(shares.size());
  for (const auto& [queue, share] : shares) cohorts.push_back({share, queue, duration});
  return cohorts;
}

/// The share of the messages that each combination of failures applies to.
std::map<std::vector<bool>, double> by_failures(const Task& task, double messages, bool is_only_task) {
  std::vector<bool> usual;
  usual.reserve(task.failures.size());
  for (const workload::Failure& failure : task.failures) usual.push_back(failure.messages.empty());
  std::map<std::int64_t, std::vector<bool>> named;
  for (std::size_t index = 0; index < task.failures.size(); ++index) {
    for (const std::int64_t number : task.failures[index].messages) {
      if (is_only_task && static_cast<double>(number) > messages) break;
      named.try_emplace(number, usual).first->second[index] = true;
    }
  }
  const double all = std::max({messages, static_cast<double>(named.size()), 1.0});
  std::map<std::vector<bool>, double> shares{{usual, 1 - static_cast<double>(named.size()) / all}};
  for (const auto& [number, singled] : named) shares[singled] += 1 / all;
  return shares;
}

}  // namespace

std::vector<Cohort> cohorts_of(const Description& description, const topology::Routes& routes, TaskId task,
                               double messages) {
  const Scenario& scenario = description.scenario;
  const auto failures = by_failures(scenario.tasks[task], messages, scenario.tasks.size() == 1);
  std::vector<Cohort> cohorts;
  for (const Cohort& cohort : by_work(description, routes, task, messages)) {
    for (const auto& [singled, share] : failures) {
      if (share > 0)
        cohorts.push_back({cohort.share * share, cohort.queue, cohort.duration, cohort.overlong, singled});
    }
  }
  return cohorts;
}

}  // namespace acksim::theory
