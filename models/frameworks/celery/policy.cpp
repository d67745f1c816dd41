#include "models/frameworks/celery/policy.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <initializer_list>

namespace acksim::celery {
namespace {

using Condition = bool (*)(const TaskPolicy&);

constexpr Condition kAlways = [](const TaskPolicy&) { return true; };
constexpr Condition kRejectsLost = [](const TaskPolicy& task) {
  return task.acks_late && task.rejects_on_worker_lost;
};
constexpr Condition kAcksFailure = [](const TaskPolicy& task) { return task.acks_on_failure; };
constexpr Condition kAcksTimeout = [](const TaskPolicy& task) { return task.acks_on_timeout; };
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
    {TaskEnd::HardLimit,         kAcksTimeout,   {Answer::Ack,     Reason::AckOnFailure},       TaskState::Failure},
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

bool is_one_of(std::string_view name, std::initializer_list<std::string_view> classes) {
  return std::ranges::count(classes, name.substr(name.find_last_of(".:") + 1)) > 0;
}

bool is_base_of_all(std::string_view name) { return is_one_of(name, {"Exception", "BaseException"}); }

/// Whether `except name` is sure to catch it.
bool catches(std::string_view name, Raised raised) {
  return is_base_of_all(name) ||
         (raised == Raised::SoftTimeLimit && is_one_of(name, {"SoftTimeLimitExceeded"})) ||
         (raised == Raised::Reject && is_one_of(name, {"Reject", "TaskPredicate", "CeleryError"}));
}

/// The narrower option or setting goes before either of the two that cover failures and timeouts together.
bool acks_by(std::optional<bool> option, std::optional<bool> setting, const TaskOptions& task,
             const Settings& worker) {
  return option.value_or(
      setting.value_or(task.acks_on_failure_or_timeout.value_or(worker.task_acks_on_failure_or_timeout)));
}

bool is_shared(std::string_view backend) {
  return !backend.starts_with("rpc") && !backend.starts_with("disabled") && backend != "cache+memory://";
}

/// The others drop old results only when beat runs its daily cleanup.
bool expires_results(std::string_view backend) {
  return std::ranges::none_of(
      std::array{"db", "database", "django-db", "file", "mongodb", "s3", "elasticsearch", "azureblockblob"},
      [&](const char* kind) { return backend.starts_with(kind); });
}

}  // namespace

bool is_own_exception(std::string_view name) {
  return !is_base_of_all(name) &&
         !is_one_of(name,
                    {"SoftTimeLimitExceeded", "TimeLimitExceeded", "WorkerLostError", "Terminated", "Reject",
                     "Retry", "Ignore", "TaskPredicate", "CeleryError", "MaxRetriesExceededError"});
}

bool autoretries(const TaskOptions& options, Raised raised) {
  const auto is_caught_by = [&](std::string_view name) { return catches(name, raised); };
  if (std::ranges::any_of(options.dont_autoretry_for, is_caught_by)) return false;
  return std::ranges::any_of(options.autoretry_for, is_caught_by) ||
         (raised == Raised::OwnException && std::ranges::any_of(options.autoretry_for, is_own_exception));
}

TaskPolicy::TaskPolicy(const TaskOptions& task, const Settings& worker, const Release& release)
    : options(&task),
      acks_late(task.acks_late.value_or(worker.task_acks_late)),
      rejects_on_worker_lost(task.reject_on_worker_lost.value_or(worker.task_reject_on_worker_lost)),
      acks_on_failure(acks_by(task.acks_on_failure, worker.task_acks_on_failure, task, worker)),
      acks_on_timeout(acks_by(task.acks_on_timeout, worker.task_acks_on_timeout, task, worker)),
      requeues_on_hard_limit(release.requeues_on_hard_limit),
      rejection_is_failure(release.rejected_task_is_failure),
      stores_success(is_shared(worker.result_backend) &&
                     !task.ignore_result.value_or(worker.task_ignore_result)),
      stores_errors(stores_success ||
                    (is_shared(worker.result_backend) &&
                     task.store_errors_even_if_ignored.value_or(worker.task_store_errors_even_if_ignored))),
      deduplicates_for(0),
      time_limit(task.time_limit.value_or(worker.task_time_limit)),
      soft_time_limit(task.soft_time_limit.value_or(worker.task_soft_time_limit)),
      token_interval(0) {
  const double rate = task.rate_limit.value_or(worker.task_default_rate_limit);
  if (rate > 0 && !worker.worker_disable_rate_limits) token_interval = from_seconds(1 / rate);
  // The worker's late acks count even for a task that turns them off.
  if (worker.worker_deduplicate_successful_tasks && stores_success && (acks_late || worker.task_acks_late))
    deduplicates_for = expires_results(worker.result_backend) ? worker.result_expires : kNever;
}

Verdict verdict_on(TaskEnd end, const TaskPolicy& policy) { return decide(end, policy).verdict; }

std::optional<TaskState> state_after(TaskEnd end, const TaskPolicy& policy) {
  if (!(end == TaskEnd::Succeeded ? policy.stores_success : policy.stores_errors)) return std::nullopt;
  const bool is_rejection =
      end == TaskEnd::Rejected || end == TaskEnd::Quarantined || end == TaskEnd::RetryNotPublished;
  return is_rejection && policy.rejection_is_failure ? TaskState::Failure : decide(end, policy).state;
}

Time autoretry_delay(const TaskOptions& options, std::uint32_t retries) {
  if (options.retry_backoff == 0) return options.default_retry_delay;
  const double factor = std::floor(std::max(1.0, options.retry_backoff));
  return std::min(options.retry_backoff_max, from_seconds(factor * std::exp2(retries)));
}

}  // namespace acksim::celery
