#pragma once

#include <cstdint>
#include <vector>

#include "models/protocol/names.hpp"
#include "models/protocol/reason.hpp"
#include "sim/time.hpp"

namespace acksim {

/// The most messages that a run may publish.
inline constexpr std::int64_t kMostMessages = 1'000'000'000;

/// The most messages that may wait packed on a `Shelf`, and the number from which a hopeless run is stopped.
inline constexpr std::uint64_t kMostWaiting = 100'000'000;
inline constexpr std::uint64_t kLargeBacklog = 20'000'000;

/// The most other copies that may wait, be held or run at one time. These and a large backlog each fit in 1
/// GiB.
inline constexpr std::int64_t kMostCopies = 5'000'000;

enum class Stop : std::uint8_t {
  Done,         // Every message is settled.
  Until,        // The end of observation came.
  Stuck,        // Messages are left, but nothing more will happen: a deadlock, or nobody consumes.
  Loop,         // It would never end; see `loops`.
  Backlog,      // Too many messages at one time.
  TooMany,      // More than kMostMessages.
  TooLong,      // Past kLongestTime.
  Interrupted,  // By the caller. The figures are those of part of a run.
};

/// A message that goes round without end.
struct Loop {
  std::uint32_t message = 0;
  TaskId task = kNone;
  std::uint32_t executions = 0;
  Reason ending = Reason::None;  // How its last execution ended; None if it ended well.
  Reason cause = Reason::None;   // What last brought it back.
};

/// How a run ended.
struct Ending {
  Stop stop = Stop::Done;
  Time time{};                    // The end of observation.
  std::vector<Loop> loops;        // The first few found, whatever stopped the run.
  std::vector<WorkerId> refused;  // Consumers that the broker refused: global qos on a quorum queue.
};

}  // namespace acksim
