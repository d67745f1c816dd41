#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "models/protocol/names.hpp"
#include "sim/distribution.hpp"

namespace acksim::workload {

enum class ArrivalKind : std::uint8_t { Burst, Every, Poisson, At };

/// Stages follow one another. Each ends after `length`; without one, at the last of its `count` messages
/// or listed times. The task's own count cuts them all short.
struct ArrivalStage {
  ArrivalKind kind = ArrivalKind::Burst;
  double gap = 0;           // Every and Poisson: the mean, in nanoseconds. Infinity is a pause.
  std::vector<Time> times;  // At: ascending, from the beginning of the stage.
  std::int64_t count = kUnlimited;
  Time length = kNever;
};

enum class FailureKind : std::uint8_t { Raise, Retry, Requeue, Reject, Crash, CrashWorker };

struct Failure {
  FailureKind kind = FailureKind::Raise;
  std::vector<std::int64_t> messages;  // Ascending; empty is all.
  double probability = 1;
  Time from = -kNever;  // `during`: the execution starts in [from, to].
  Time to = kNever;
  std::int64_t times = kUnlimited;
  std::int64_t while_retries_below = kUnlimited;
  std::optional<Time> after;
  std::vector<Time> countdown;  // Indexed by `retries`; empty is the task's default_retry_delay.
};

struct ExternalEffect {
  std::optional<Time> at;  // Unset: the end of the work.
  bool idempotent = false;
};

struct ResourceUse {
  ResourceId resource = kNone;
  double share = 1;
};

struct TaskSettings {
  std::string name;
  std::int64_t count = kUnlimited;  // Unlimited: until the stages or the observation end.
  std::vector<ArrivalStage> arrivals{ArrivalStage{}};
  std::vector<QueueId> queue;  // Repeats; never empty.
  Distribution duration;
  std::optional<Distribution> commit_at;  // Past the end of the work, it counts as the end.
  std::vector<std::int64_t> priority;     // Repeats; empty is none.
  std::optional<Distribution> countdown;
  std::optional<Distribution> expires;  // kNever is no expiry.
  bool unique_key = false;
  std::optional<ExternalEffect> external;
  std::int64_t quarantine_after = kUnlimited;
  std::optional<ResourceUse> uses;
  std::vector<Failure> failures;
};

enum class ResourceKind : std::uint8_t { Lock, Cpu };

struct ResourceSettings {
  std::string name;
  ResourceKind kind = ResourceKind::Lock;
  double capacity = 1;  // Whole for a lock.
};

}  // namespace acksim::workload
