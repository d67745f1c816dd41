#pragma once

#include <cstdint>

#include "models/protocol/names.hpp"
#include "sim/time.hpp"

// What passes between a worker and a broker, beside messages and their answers.
namespace acksim {

/// A new connection, with a consumer on each of the worker's queues. The rest is in its `WorkerRules`.
struct Subscription {
  WorkerId worker = 0;
  std::uint32_t window = 0;  // 0 is no limit.
  Time opened{};             // The phase of the broker's checks.
};

/// The end of a pass of a worker's loop, on a broker that it pulls from.
struct Poll {
  std::uint32_t window = 0;  // 0 is no limit.
  bool wants_more = true;
  Time from{};  // When the loop is free again.
};

/// What the broker can tell from a client's socket.
struct Silence {
  Time since = kNever;  // When the client last served it; kNever while it does.
  Time last_frame = -kNever;
};

struct QueueDepth {
  std::uint32_t ready = 0;
  std::uint32_t unacked = 0;
};

}  // namespace acksim
