#include <algorithm>
#include <optional>

#include <fmt/format.h>

#include "models/contract/kinds.hpp"
#include "models/contract/phrases.hpp"
#include "study/topology/finders.hpp"
#include "study/topology/handling.hpp"

namespace acksim::topology {
namespace {

using workload::Failure;
using workload::FailureKind;

/// Whether the failure can strike one message any number of times.
bool can_recur(const Failure& failure, FailureOutcome outcome) {
  const bool retries_end_it = outcome == FailureOutcome::Retried && failure.while_retries_below != kUnlimited;
  return failure.probability > 0 && failure.times == kUnlimited && failure.to == kNever && !retries_end_it;
}

/// One task at one queue, in the hands of one group.
struct Visit {
  const Description& description;
  TaskId task_id;
  QueueId queue;
  std::uint32_t group_id;

  [[nodiscard]] const Task& task() const { return description.scenario.tasks[task_id]; }
  [[nodiscard]] const WorkerGroup& group() const { return description.scenario.groups[group_id]; }
  [[nodiscard]] const WorkerRules& rules() const { return description.groups[group_id]; }
  [[nodiscard]] const TaskRules& task_rules() const { return rules().task(task_id); }
  [[nodiscard]] FailureOutcome after(const Failure& failure) const {
    return outcome_of(failure, rules(), task_id);
  }

  [[nodiscard]] Hazard cycle(std::string problem, std::string remedy) const {
    return {HazardKind::UnboundedCycle, std::move(problem), std::move(remedy), queue, task_id, group_id};
  }

  /// The hazard of a message that comes back to its queue, if nothing bounds that. `cause`: "is requeued".
  [[nodiscard]] std::optional<Hazard> loop(FailureOutcome outcome, std::string_view cause) const {
    const RetryRules& retry = task_rules().retry;
    const std::string_view retry_limit = group().kind->phrases().retry_limit;
    if (outcome == FailureOutcome::Retried && retry.most == kUnlimited)
      return cycle(fmt::format("task {} retries without a bound", task().name),
                   fmt::format("set {}", retry_limit));
    if (outcome != FailureOutcome::Nacked && outcome != FailureOutcome::Returned) return std::nullopt;
    const bool counts = counts_as_delivery(outcome, description.queues[queue]);
    if (counts && description.queues[queue].delivery_limit != kUnlimited) return std::nullopt;
    const std::string_view limit = counts ? description.scenario.broker.kind->phrases().limit_deliveries : "";
    return cycle(
        fmt::format(
            "a message of task {} that {} returns to queue {} without a bound{}", task().name, cause,
            description.scenario.queues[queue].name,
            retry.is_possible ? fmt::format(", since {} does not count redeliveries", retry_limit) : ""),
        fmt::format("set quarantine_after{}{}", limit.empty() ? "" : ", or ", limit));
  }
};

std::optional<Hazard> loop_of_failure(const Visit& visit, const Failure& failure) {
  const FailureOutcome outcome = visit.after(failure);
  if (!can_recur(failure, outcome)) return std::nullopt;
  if (!is_crash(failure)) return visit.loop(outcome, "is requeued");

  // Any process may crash now and then; only a message that always does so is a cycle.
  const WorkerGroup& group = visit.group();
  const bool kills_worker = failure.kind == FailureKind::CrashWorker || !visit.rules().has_children;
  const bool comes_back = group.restart_after != kNever && group.restarts == kUnlimited;
  if (failure.probability < 1 || (kills_worker && !comes_back)) return std::nullopt;
  return visit.loop(outcome, "kills its process");
}

std::optional<Hazard> loop_at_queue(const Visit& visit) {
  const Task& task = visit.task();
  if (task.quarantine_after != kUnlimited || task.expires) return std::nullopt;
  for (const Failure& failure : task.failures) {
    if (auto hazard = loop_of_failure(visit, failure)) return hazard;
  }
  if (scaled(task.duration.longest(), visit.group().slowdown) <= visit.task_rules().first_time_limit())
    return std::nullopt;
  return visit.loop(outcome_of_time_limit(visit.rules(), visit.task_id), "passes its time limit");
}

/// Whether a worker may reject the task for ever. If the scenario states no rejects, the
/// dead-letter route shows that some are expected, and nothing bounds them.
bool may_reject_for_ever(const Visit& visit) {
  const Task& task = visit.task();
  if (!visit.task_rules().acks_late) return false;
  bool stated = false;
  for (const Failure& failure : task.failures) {
    const FailureOutcome outcome = visit.after(failure);
    const bool gives_up =
        outcome == FailureOutcome::Retried &&
        outcome_of(TaskEnd::Failed, visit.rules(), visit.task_id) == FailureOutcome::Rejected;
    if (outcome != FailureOutcome::Rejected && !gives_up) continue;
    if (can_recur(failure, FailureOutcome::Rejected)) return true;
    stated = true;
  }
  return !stated;
}

/// The first hazard that `judge` sees in the task's visit to the queue, with any of its groups.
std::optional<Hazard> first_at(const Description& description, const Routes& routes, TaskId task,
                               QueueId queue, auto judge) {
  for (const std::uint32_t group : routes.consumers[queue]) {
    if (auto hazard = judge(Visit{description, task, queue, group})) return hazard;
  }
  return std::nullopt;
}

/// The broker drops a message that goes round without a reject, so an endless circle needs a consumer.
std::optional<Hazard> endless_circle(const Description& description, const Routes& routes,
                                     const std::vector<QueueId>& circle) {
  const Scenario& scenario = description.scenario;
  const auto judge = [&](const Visit& visit) -> std::optional<Hazard> {
    if (!may_reject_for_ever(visit)) return std::nullopt;
    std::string way = scenario.queues[visit.queue].name;
    for (QueueId queue = visit.queue, left = circle.size(); left > 0; --left) {
      queue = scenario.queues[queue].dead_letter_queue;
      way += " -> " + scenario.queues[queue].name;
    }
    return visit.cycle(
        fmt::format("the dead-letter cycle {} has no bound: a message of task {} that keeps being "
                    "rejected goes round for ever, and no delivery limit counts the trips",
                    way, visit.task().name),
        fmt::format("count them in the consumer ({}) and give up, which `times` states in a failure",
                    scenario.broker.kind->phrases().dead_letter_count));
  };
  for (const QueueId queue : circle) {
    for (const TaskId task : routes.visitors[queue]) {
      if (auto hazard = first_at(description, routes, task, queue, judge)) return hazard;
    }
  }
  return std::nullopt;
}

}  // namespace

void find_unbounded_cycles(const Description& description, const Routes& routes, std::vector<Hazard>& found) {
  for (const std::vector<QueueId>& circle : routes.cycles) {
    if (auto hazard = endless_circle(description, routes, circle)) found.push_back(std::move(*hazard));
  }
  for (TaskId task = 0; task < description.scenario.tasks.size(); ++task) {
    for (const QueueId queue : routes.reached[task]) {
      auto hazard = first_at(description, routes, task, queue, loop_at_queue);
      if (!hazard) continue;
      found.push_back(std::move(*hazard));
      break;
    }
  }
}

}  // namespace acksim::topology
