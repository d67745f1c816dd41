#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "models/frameworks/celery/release.hpp"
#include "models/frameworks/celery/settings.hpp"
#include "models/protocol/records.hpp"

namespace acksim::celery {

/// What a task can raise, as far as the lists of `autoretry_for` tell it apart.
enum class Raised : std::uint8_t {
  OwnException,  // A failure of kind `raise`.
  SoftTimeLimit,
  Reject,
};

bool autoretries(const TaskOptions& options, Raised raised);

/// Whether this name is an exception of the task's own, and not one of Celery's or a base of all.
bool is_own_exception(std::string_view name);

/// How one worker treats one task: the task's options laid over the worker's settings.
struct TaskPolicy {
  TaskPolicy(const TaskOptions& task, const Settings& worker, const Release& release);

  const TaskOptions* options;
  bool acks_late;
  bool rejects_on_worker_lost;
  bool acks_on_failure;
  bool acks_on_timeout;
  bool requeues_on_hard_limit;
  bool rejection_is_failure;
  bool stores_success;  // Where another worker can read it.
  bool stores_errors;
  Time deduplicates_for;  // After a success; 0 if it does not.
  Time time_limit;
  Time soft_time_limit;
  Time token_interval;  // Of its rate limit; 0 is none.
};

/// What the main process learns of a task's end.
enum class TaskEnd : std::uint8_t {
  Succeeded,
  Retried,
  Failed,  // An exception, a soft limit, or retries used up.
  HardLimit,
  ChildLost,
  Requeued,
  Rejected,
  Quarantined,
  RetryNotPublished,
  AlreadySucceeded,
};

/// What a worker with late acks tells the broker. With early acks it has nothing left to say.
Verdict verdict_on(TaskEnd end, const TaskPolicy& policy);

/// What the result backend is told, if anything.
std::optional<TaskState> state_after(TaskEnd end, const TaskPolicy& policy);

/// The delay before an automatic retry; with jitter, the most that it can be.
Time autoretry_delay(const TaskOptions& options, std::uint32_t retries);

}  // namespace acksim::celery
