#pragma once

#include <cstdint>

#include "models/protocol/names.hpp"
#include "models/protocol/reason.hpp"
#include "models/protocol/vocabulary.hpp"
#include "sim/time.hpp"

// Room in the records for the listener that works out the metrics, so that it needs no look-up by number.
// Models neither read nor write it.
namespace acksim {

/// Where a message is. Of several copies, the one that moved last counts.
enum class Whereabouts : std::uint8_t {
  ToQueue,
  ToSlot,  // It has left its queue, and nothing is ahead of it in its worker.
  InWorker,
  InQueue,
  InQueueNotDue,
  Countdown,
  RateLimited,
  Stranded,  // Its worker has let go of it, and the broker has not taken it back.
  Running,
  RunningTwice,  // Or more often.
  Ended,
};

/// The last thing that went wrong for a message.
struct Mishap {
  Reason reason = Reason::None;
  Reason signalled_for = Reason::None;  // If a signal or a crash was behind it, as are the next two.
  Signal signal{};
  Target target{};

  friend bool operator==(const Mishap&, const Mishap&) = default;
};

struct MessageNotes {
  Time since{};
  Time mark{};  // What the listener needs besides `since` to account for this stay.
  std::uint32_t account = 0;
  WorkerId worker = 0;
  std::uint16_t queue = 0;
  Whereabouts whereabouts = Whereabouts::ToQueue;
  Mishap mishap;
};

/// What a delivery takes up in its worker.
enum class DeliveryNotes : std::uint8_t { Nothing, Slot, Countdown, RateLimited };

}  // namespace acksim
