#pragma once

#include <cstdint>
#include <vector>

#include "sim/time.hpp"

namespace acksim::redis {

enum class QueueOrder : std::uint8_t { RoundRobin, Priority, Sorted };

/// Celery's `broker_transport_options`.
struct TransportOptions {
  Time visibility_timeout = 1h;
  QueueOrder queue_order_strategy = QueueOrder::RoundRobin;
  std::vector<std::int64_t> priority_steps{0, 3, 6, 9};  // Ascending from 0; the same for every worker.
};

}  // namespace acksim::redis
