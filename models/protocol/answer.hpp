#pragma once

#include <cstddef>
#include <cstdint>

#include "models/protocol/reason.hpp"

namespace acksim {

/// What a worker learns of a task's end.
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
inline constexpr std::size_t kTaskEndCount = static_cast<std::size_t>(TaskEnd::AlreadySucceeded) + 1;

/// What a worker tells the broker about a delivery.
enum class Answer : std::uint8_t { Ack, Requeue, Discard };

struct Verdict {
  Answer answer = Answer::Ack;
  Reason reason = Reason::None;
};

}  // namespace acksim
