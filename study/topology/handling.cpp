#include "study/topology/handling.hpp"

#include <algorithm>
#include <limits>

#include <fmt/format.h>

#include "models/contract/kinds.hpp"
#include "models/contract/phrases.hpp"

namespace acksim::topology {

bool consumes(const WorkerGroup& group, QueueId queue) {
  return std::ranges::find(group.queues, queue) != group.queues.end();
}

bool is_consumed(const Scenario& scenario, QueueId queue) {
  return std::ranges::any_of(scenario.groups, [&](const WorkerGroup& group) {
    return group.most_workers() > 0 && consumes(group, queue);
  });
}

bool is_crash(const workload::Failure& failure) {
  return failure.kind == workload::FailureKind::Crash || failure.kind == workload::FailureKind::CrashWorker;
}

double rate_limit_of(const TaskRules& task) {
  return task.token_interval > 0s ? 1 / seconds(task.token_interval)
                                  : std::numeric_limits<double>::infinity();
}

std::string transient_queue_remedy(const Description& description, std::uint32_t group) {
  const std::string& own = description.groups[group].transient_queue_remedy;
  if (own.empty()) return {};
  return fmt::format("{}, or {}", own, description.scenario.broker.kind->phrases().permit_transient_queues);
}

FailureOutcome outcome_of(TaskEnd end, const WorkerRules& group, TaskId task) {
  const TaskRules& rules = group.task(task);
  switch (rules.acks_late ? rules.verdict_on(end).answer : Answer::Ack) {
    case Answer::Ack: break;
    case Answer::Discard: return group.can_discard ? FailureOutcome::Rejected : FailureOutcome::Returned;
    case Answer::Requeue:
      if (rules.retry.counts_redeliveries) return FailureOutcome::Retried;
      return group.requeues_by_nack ? FailureOutcome::Nacked : FailureOutcome::Returned;
  }
  return FailureOutcome::Acked;
}

FailureOutcome outcome_of(const workload::Failure& failure, const WorkerRules& group, TaskId task,
                          std::int64_t retries) {
  using enum workload::FailureKind;
  const workload::FailureKind kind = failure.kind;
  const RetryRules& retry = group.task(task).retry;
  if (kind == Raise || kind == Retry) {
    const bool does_retry =
        (kind == Retry && retry.is_possible) || (failure.autoretry && retry.follows(Raised::OwnException));
    return does_retry ? FailureOutcome::Retried : outcome_of(TaskEnd::Failed, group, task);
  }
  if (kind == Reject || kind == Requeue) {
    if (retry.follows(Raised::Reject) && retries < retry.most) return FailureOutcome::Retried;
    return outcome_of(kind == Reject ? TaskEnd::Rejected : TaskEnd::Requeued, group, task);
  }
  if (kind == BackendError) return outcome_of(TaskEnd::Failed, group, task);
  if (kind == Crash && group.has_children) return outcome_of(TaskEnd::ChildLost, group, task);
  if (retry.counts_redeliveries) return FailureOutcome::Retried;
  return group.task(task).acks_late ? FailureOutcome::Returned : FailureOutcome::Acked;
}

FailureOutcome outcome_of_time_limit(const WorkerRules& group, TaskId task) {
  const TaskRules& rules = group.task(task);
  if (rules.soft_time_limit >= rules.time_limit) return outcome_of(TaskEnd::HardLimit, group, task);
  return rules.retry.follows(Raised::SoftTimeLimit) ? FailureOutcome::Retried
                                                    : outcome_of(TaskEnd::Failed, group, task);
}

bool counts_as_delivery(FailureOutcome outcome, const QueueRules& queue) {
  return outcome == FailureOutcome::Returned || (outcome == FailureOutcome::Nacked && queue.counts_nacks);
}

bool has_cpu(const Scenario& scenario) {
  return std::ranges::count(scenario.resources, workload::ResourceKind::Cpu,
                            &workload::ResourceSettings::kind) > 0;
}

}  // namespace acksim::topology
