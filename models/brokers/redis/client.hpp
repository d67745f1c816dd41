#pragma once

#include <cstdint>
#include <vector>

#include "models/brokers/redis/queue.hpp"
#include "models/brokers/redis/settings.hpp"
#include "models/brokers/redis/sweep_clock.hpp"
#include "models/brokers/redis/waiting_pops.hpp"
#include "models/settings/costs.hpp"

namespace acksim::redis {

/// What a worker's Redis transport keeps: its one pop, and the clock of its sweeps.
struct Client {
  enum class Pop : std::uint8_t {
    None,
    Sent,
    Waiting,
    Answered,  // The answer is on its way.
    Unread,    // The answer has come, but the worker has no room to read it.
    Cut,       // The connection is gone, and the worker has yet to close it.
  };

  const Costs* costs = nullptr;
  const TransportOptions* options = nullptr;
  std::vector<QueueId> queues;  // In the order in which a pop names them.
  std::uint32_t group = 0;
  Waiter waiter;

  Stamp connection = 0;
  Pop pop = Pop::None;
  bool is_reading = false;  // As of the last pass of its loop.
  bool is_frozen = false;
  Time pop_head_start{};  // Of its first pop that waits.
  Time pop_began{};
  Time pop_lapses = kNever;  // A pop that the worker does not renew still waits out its second.
  Copy answer;
  Time refused_until = -kNever;
  SweepClock sweeps;
};

}  // namespace acksim::redis
