#pragma once

#include <cstdint>
#include <vector>

#include "models/protocol/listener_notes.hpp"
#include "study/metrics/wait_cause.hpp"

namespace acksim {

enum class HarmKind : std::uint8_t { Lost, DuplicateEffect, DuplicateExternalEffect, Dropped, Failed };

/// The messages or effects of one task that came to the same harm for the same cause.
struct Harm {
  HarmKind kind{};
  Mishap cause;
  TaskId task = 0;
  std::uint32_t group = kNone;  // Of the workers whose settings applied; kNone for a drop.
  std::uint32_t first_message = 0;
  std::int64_t count = 0;
};

/// The exits of one group's workers for one reason.
struct WorkerExits {
  std::uint32_t group = 0;
  Reason reason = Reason::None;
  WorkerId first_worker = 0;
  Time first_time{};
  std::int64_t count = 0;
};

/// The most messages that one worker held at a time while they waited for their countdowns.
struct HeldCountdowns {
  std::int32_t count = 0;
  WorkerId worker = kNone;
  Time time{};
};

/// The messages that got their rate limit's token late, because the limit's timers had piled up.
struct LateTokens {
  std::int64_t count = 0;
  TaskId task = kNone;  // These three are of the first.
  std::uint32_t message = 0;
  Time time{};
};

/// The largest backlog of one queue: messages that were due and had not started, in the queue or a worker.
struct BacklogPeak {
  std::int32_t size = 0;  // 0 if there never were many more than the workers have slots.
  QueueId queue = kNone;
  Time began{};
  Time peaked{};
  Time drained = kNever;
  ByCause<Time, kQueueCauses> causes;  // Of the time from `began` to `peaked`.
};

/// The message of a task that waited longest for one cause, and the delivery that ended this wait.
struct WaitExample {
  TaskId task = 0;
  WaitCause cause{};
  Reason returned_for = Reason::None;  // Why the broker last took it back.
  std::uint32_t message = 0;
  std::uint32_t retries = 0;
  QueueId queue = 0;
  WorkerId worker = 0;
  Time length{};
};

/// The runs of one workflow that broke off after the same setback.
struct BrokenWorkflows {
  WorkflowId workflow = 0;
  Reason reason = Reason::None;
  std::uint32_t first_message = 0;  // The one that had it, in the first of those runs.
  std::int64_t count = 0;
};

/// What the remarks need to know of a whole run, beyond its metrics. Empty for measurements.
struct Findings {
  std::vector<Harm> harms;
  std::vector<WorkerExits> exits;
  std::vector<WaitExample> wait_examples;
  std::vector<BrokenWorkflows> broken_workflows;
  HeldCountdowns held_countdowns;
  LateTokens late_tokens;
  BacklogPeak backlog_peak;
  QueueId growing_queue = kNone;  // Where the backlog grew most, if it grows.
};

}  // namespace acksim
