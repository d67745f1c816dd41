#pragma once

#include <cstdint>
#include <span>

#include "models/contract/description.hpp"

namespace acksim {

/// One worker, as its framework, the broker and the workload are told about it.
struct WorkerSpec {
  WorkerId id = 0;
  std::uint32_t group = 0;
  std::uint32_t concurrency = 1;
  bool is_slowed = false;  // Saves comparing `slowdown` for every message.
  double slowdown = 1;
  Charge job_overhead;
  const Costs* costs = nullptr;
  const WorkerRules* rules = nullptr;
  std::span<const QueueId> queues;

  [[nodiscard]] Time slowed(Time time) const {
    if (is_slowed) [[unlikely]] {
      return scaled(time, slowdown);
    }
    return time;
  }
};

/// Every worker of the scenario, by its id.
std::vector<WorkerSpec> worker_specs(const Description& description);

}  // namespace acksim
