#pragma once

#include <cstdint>
#include <span>

#include "models/protocol/names.hpp"
#include "models/settings/costs.hpp"

namespace acksim {

/// What a worker of either kind, and its channel in the broker, are told about it.
struct WorkerSpec {
  WorkerId id = 0;
  std::uint32_t concurrency = 1;
  double slowdown = 1;
  const Costs* costs = nullptr;
  std::span<const QueueId> queues;
  bool is_slowed = false;
  Charge job_overhead;

  [[nodiscard]] Time slowed(Time time) const {
    if (is_slowed) [[unlikely]] {
      return scaled(time, slowdown);
    }
    return time;
  }
};

}  // namespace acksim
