#include "models/celery/policy.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace acksim::celery {
namespace {

using Condition = bool (*)(const TaskPolicy&);

constexpr Condition kAlways = [](const TaskPolicy&) { return true; };
constexpr Condition kRejectsLost = [](const TaskPolicy& task) {
  return task.acks_late && task.rejects_on_worker_lost;
};
constexpr Condition kAcksFailure = [](const TaskPolicy& task) { return task.acks_on_failure; };
constexpr Condition kRequeuesLimit = [](const TaskPolicy& task) { return task.requeues_on_hard_limit; };

struct Decision {
  TaskEnd end;
  Condition applies;
  Verdict verdict;
  std::optional<TaskState> state;
};

// The first row that applies decides.
constexpr auto kDecisions = std::to_array<Decision>({
    // clang-format off
    {TaskEnd::Succeeded,         kAlways,        {Answer::Ack,     Reason::LateAck},            TaskState::Success},
    {TaskEnd::Retried,           kAlways,        {Answer::Ack,     Reason::AckOnRetry},         TaskState::Retry},
    {TaskEnd::Failed,            kAcksFailure,   {Answer::Ack,     Reason::AckOnFailure},       TaskState::Failure},
    {TaskEnd::Failed,            kAlways,        {Answer::Discard, Reason::NoAckOnFailure},     TaskState::Failure},
    {TaskEnd::HardLimit,         kAcksFailure,   {Answer::Ack,     Reason::AckOnFailure},       TaskState::Failure},
    {TaskEnd::HardLimit,         kRequeuesLimit, {Answer::Requeue, Reason::RequeueOnTimeLimit}, TaskState::Failure},
    {TaskEnd::HardLimit,         kAlways,        {Answer::Discard, Reason::NoAckOnFailure},     TaskState::Failure},
    {TaskEnd::ChildLost,         kRejectsLost,   {Answer::Requeue, Reason::RejectOnWorkerLost}, {}},
    {TaskEnd::ChildLost,         kAcksFailure,   {Answer::Ack,     Reason::AckOnWorkerLost},    TaskState::Failure},
    {TaskEnd::ChildLost,         kAlways,        {Answer::Discard, Reason::NoAckOnFailure},     TaskState::Failure},
    {TaskEnd::Requeued,          kAlways,        {Answer::Requeue, Reason::RequeueRequested},   {}},
    {TaskEnd::Rejected,          kAlways,        {Answer::Discard, Reason::RejectRequested},    {}},
    {TaskEnd::Quarantined,       kAlways,        {Answer::Discard, Reason::Quarantined},        {}},
    {TaskEnd::RetryNotPublished, kAlways,        {Answer::Discard, Reason::RetryNotPublished},  {}},
    {TaskEnd::AlreadySucceeded,  kAlways,        {Answer::Ack,     Reason::AlreadySucceeded},   {}},
    // clang-format on
});

const Decision& decide(TaskEnd end, const TaskPolicy& policy) {
  return *std::ranges::find_if(kDecisions,
                               [&](const Decision& row) { return row.end == end && row.applies(policy); });
}

}  // namespace

TaskPolicy::TaskPolicy(const TaskOptions& task, const Settings& worker, const Release& release)
    : options(&task),
      acks_late(task.acks_late.value_or(worker.task_acks_late)),
      rejects_on_worker_lost(task.reject_on_worker_lost.value_or(worker.task_reject_on_worker_lost)),
      acks_on_failure(task.acks_on_failure_or_timeout.value_or(worker.task_acks_on_failure_or_timeout)),
      requeues_on_hard_limit(release.requeues_on_hard_limit),
      time_limit(task.time_limit.value_or(worker.task_time_limit)),
      soft_time_limit(task.soft_time_limit.value_or(worker.task_soft_time_limit)),
      token_interval(0) {
  const double rate = task.rate_limit.value_or(worker.task_default_rate_limit);
  if (rate > 0 && !worker.worker_disable_rate_limits) token_interval = from_seconds(1 / rate);
}

Verdict verdict_on(TaskEnd end, const TaskPolicy& policy) { return decide(end, policy).verdict; }

std::optional<TaskState> state_after(TaskEnd end, const TaskPolicy& policy) {
  return decide(end, policy).state;
}

Time autoretry_delay(const TaskOptions& options, std::uint32_t retries) {
  if (options.retry_backoff == 0) return options.default_retry_delay;
  const double factor = std::floor(std::max(1.0, options.retry_backoff));
  return std::min(options.retry_backoff_max, from_seconds(factor * std::exp2(retries)));
}

}  // namespace acksim::celery
