#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace acksim {

/// Every moment between a message's publish and its last start has exactly one of these causes.
enum class WaitCause : std::uint8_t {
  // Why a queue's ready messages stay there. Where its workers differ, the last of these counts.
  NoWorker,            // No worker is consuming the queue.
  NoFreeSlot,          // Every slot of every worker that consumes it is taken. Also for one held in a worker.
  Window,              // A worker has a free slot, and yet the broker sends it nothing.
  WindowOfCountdowns,  // The same, where messages that wait for a countdown fill that worker's window.
  WindowOfRateLimited,  // The same, for messages that wait for their rate limit.

  Parked,     // Held in a busy worker while another has a free slot.
  Countdown,  // Its own countdown or retry delay, or its stay in a queue that exists to delay it.
  RateLimit,
  Stranded,  // With a worker that has died, stopped or lost its connection, until the broker takes it back.
  EarlierExecutions,
  Transit,  // On its way to the queue, to a worker or to a free slot.
};

inline constexpr std::size_t kWaitCauses = static_cast<std::size_t>(WaitCause::Transit) + 1;
inline constexpr std::size_t kQueueCauses = static_cast<std::size_t>(WaitCause::WindowOfRateLimited) + 1;

/// As in the names of the metrics: "wait_share_no_worker".
inline constexpr std::array<std::string_view, kWaitCauses> kWaitCauseNames{"no_worker",
                                                                           "no_free_slot",
                                                                           "window",
                                                                           "window_of_countdowns",
                                                                           "window_of_rate_limited",
                                                                           "parked",
                                                                           "countdown",
                                                                           "rate_limit",
                                                                           "stranded",
                                                                           "earlier_executions",
                                                                           "transit"};

/// One value for each of the first `kCount` causes.
template <class Value, std::size_t kCount = kWaitCauses>
struct ByCause {
  std::array<Value, kCount> values{};

  Value& operator[](WaitCause cause) { return values[static_cast<std::size_t>(cause)]; }
  const Value& operator[](WaitCause cause) const { return values[static_cast<std::size_t>(cause)]; }
};

}  // namespace acksim
