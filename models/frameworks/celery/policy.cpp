#include "models/frameworks/celery/policy.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <initializer_list>
#include <ranges>

namespace acksim::celery {
namespace {

/// What a row of the table depends on.
struct Policy {
  bool always = true;
  bool rejects_lost = false;
  bool acks_failure = false;
  bool acks_timeout = false;
  bool requeues_limit = false;
  bool stores_rejection = false;
};

struct Decision {
  TaskEnd end;
  bool Policy::* applies;
  Verdict verdict;
  std::optional<TaskState> state;
};

// The first row that applies decides.
constexpr auto kDecisions = std::to_array<Decision>({
    // clang-format off
    {TaskEnd::Succeeded,         &Policy::always,           {Answer::Ack,     Reason::LateAck},            TaskState::Success},
    {TaskEnd::Retried,           &Policy::always,           {Answer::Ack,     Reason::AckOnRetry},         TaskState::Retry},
    {TaskEnd::Failed,            &Policy::acks_failure,     {Answer::Ack,     Reason::AckOnFailure},       TaskState::Failure},
    {TaskEnd::Failed,            &Policy::always,           {Answer::Discard, Reason::NoAckOnFailure},     TaskState::Failure},
    {TaskEnd::HardLimit,         &Policy::acks_timeout,     {Answer::Ack,     Reason::AckOnFailure},       TaskState::Failure},
    {TaskEnd::HardLimit,         &Policy::requeues_limit,   {Answer::Requeue, Reason::RequeueOnTimeLimit}, TaskState::Failure},
    {TaskEnd::HardLimit,         &Policy::always,           {Answer::Discard, Reason::NoAckOnFailure},     TaskState::Failure},
    {TaskEnd::ChildLost,         &Policy::rejects_lost,     {Answer::Requeue, Reason::RejectOnWorkerLost}, {}},
    {TaskEnd::ChildLost,         &Policy::acks_failure,     {Answer::Ack,     Reason::AckOnWorkerLost},    TaskState::Failure},
    {TaskEnd::ChildLost,         &Policy::always,           {Answer::Discard, Reason::NoAckOnFailure},     TaskState::Failure},
    {TaskEnd::Requeued,          &Policy::always,           {Answer::Requeue, Reason::RequeueRequested},   {}},
    {TaskEnd::Rejected,          &Policy::stores_rejection, {Answer::Discard, Reason::RejectRequested},    TaskState::Failure},
    {TaskEnd::Rejected,          &Policy::always,           {Answer::Discard, Reason::RejectRequested},    {}},
    {TaskEnd::Quarantined,       &Policy::stores_rejection, {Answer::Discard, Reason::Quarantined},        TaskState::Failure},
    {TaskEnd::Quarantined,       &Policy::always,           {Answer::Discard, Reason::Quarantined},        {}},
    {TaskEnd::RetryNotPublished, &Policy::stores_rejection, {Answer::Discard, Reason::RetryNotPublished},  TaskState::Failure},
    {TaskEnd::RetryNotPublished, &Policy::always,           {Answer::Discard, Reason::RetryNotPublished},  {}},
    {TaskEnd::AlreadySucceeded,  &Policy::always,           {Answer::Ack,     Reason::AlreadySucceeded},   {}},
    // clang-format on
});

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

bool is_among(std::string_view backend, std::initializer_list<std::string_view> kinds) {
  return std::ranges::any_of(kinds, [&](std::string_view kind) { return backend.starts_with(kind); });
}

/// The others drop old results only when beat runs its daily cleanup.
Time keeps_results_for(const Settings& worker) {
  const bool keeps = is_among(worker.result_backend, {"db", "database", "django-db", "file", "mongodb", "s3",
                                                      "elasticsearch", "azureblockblob"});
  return keeps ? kNever : worker.result_expires;
}

/// A SQL database does not keep the list of the tasks that a task has published.
AfterSkip after_skip(const Settings& worker, const Release& release) {
  if (!release.resumes_after_skip) return AfterSkip::Nothing;
  return is_among(worker.result_backend, {"db", "database"}) ? AfterSkip::Publish
                                                             : AfterSkip::PublishUnlessListed;
}

RetryRules retry_rules(const TaskOptions& task) {
  const bool backs_off = task.retry_backoff != 0;
  return {.is_possible = true,
          .catches = {autoretries(task, Raised::OwnException), autoretries(task, Raised::SoftTimeLimit),
                      autoretries(task, Raised::Reject)},
          .most = task.max_retries,
          .delay = task.default_retry_delay,
          .backoff = backs_off ? from_seconds(std::floor(std::max(1.0, task.retry_backoff))) : 0s,
          .longest_backoff = task.retry_backoff_max,
          .has_jitter = backs_off && task.retry_jitter};
}

}  // namespace

TaskRules task_rules(const TaskOptions& task, const Settings& worker, const Release& release) {
  const double rate = task.rate_limit.value_or(worker.task_default_rate_limit);
  TaskRules rules{
      .acks_late = task.acks_late.value_or(worker.task_acks_late),
      .time_limit = task.time_limit.value_or(worker.task_time_limit),
      .soft_time_limit = task.soft_time_limit.value_or(worker.task_soft_time_limit),
      .token_interval = rate > 0 && !worker.worker_disable_rate_limits ? from_seconds(1 / rate) : 0s,
      .retry = retry_rules(task)};
  const Policy policy{
      .rejects_lost =
          rules.acks_late && task.reject_on_worker_lost.value_or(worker.task_reject_on_worker_lost),
      .acks_failure = acks_by(task.acks_on_failure, worker.task_acks_on_failure, task, worker),
      .acks_timeout = acks_by(task.acks_on_timeout, worker.task_acks_on_timeout, task, worker),
      .requeues_limit = release.requeues_on_hard_limit,
      .stores_rejection = release.rejected_task_is_failure};
  const bool stores_success =
      is_shared_backend(worker.result_backend) && !task.ignore_result.value_or(worker.task_ignore_result);
  rules.results.stores_errors =
      stores_success ||
      (is_shared_backend(worker.result_backend) &&
       task.store_errors_even_if_ignored.value_or(worker.task_store_errors_even_if_ignored));
  // The worker's late acks count even for a task that turns them off.
  if (worker.worker_deduplicate_successful_tasks && stores_success &&
      (rules.acks_late || worker.task_acks_late))
    rules.results.deduplicates_for = keeps_results_for(worker);
  rules.results.after_skip = after_skip(worker, release);
  for (const auto& row : std::views::reverse(kDecisions)) {
    if (!(policy.*row.applies)) continue;
    const auto end = static_cast<std::size_t>(row.end);
    const bool is_stored = row.end == TaskEnd::Succeeded ? stores_success : rules.results.stores_errors;
    rules.verdicts.at(end) = row.verdict;
    rules.results.states.at(end) = is_stored ? row.state : std::nullopt;
    // The handlers of a timeout and of a failure each report a hard limit, unless the task is requeued.
    const bool is_reported_twice = row.end == TaskEnd::HardLimit && row.verdict.answer != Answer::Requeue;
    rules.results.failure_reports.at(end) = row.state != TaskState::Failure ? 0 : is_reported_twice ? 2 : 1;
  }
  return rules;
}

bool is_shared_backend(std::string_view backend) {
  return !is_among(backend, {"rpc", "disabled", "cache+memory://"});
}

std::optional<ChordJoin> chord_join_of(std::string_view backend) {
  if (backend.empty() || is_among(backend, {"redis", "sentinel"})) return ChordJoin::Counter;
  if (is_among(backend, {"db", "database", "file", "mongodb", "s3", "elasticsearch", "azureblockblob",
                         "cassandra", "couchdb", "couchbase", "arangodb", "cosmosdbsql", "consul"}))
    return ChordJoin::Polling;
  return std::nullopt;
}

WorkflowRules workflow_rules(const Settings& worker) {
  return {chord_join_of(worker.result_backend).value_or(ChordJoin::Counter), keeps_results_for(worker)};
}

Time publish_patience(const Release& release) { return release.retry_waits_for_broker ? kNever : 600ms; }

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

bool has_transient_control_queue(const Settings& settings, const Launch& launch) {
  return (settings.worker_enable_remote_control || !launch.without_mingle) &&
         !settings.control_queue_durable &&
         !settings.control_queue_exclusive.value_or(release_for(launch.version).has_exclusive_control_queues);
}

bool has_transient_event_queue(const Settings& settings, const Launch& launch) {
  return !launch.without_gossip && !settings.event_queue_durable &&
         !settings.event_queue_exclusive.value_or(release_for(launch.version).has_exclusive_control_queues);
}

}  // namespace acksim::celery
