#pragma once

#include <string_view>

namespace acksim::testing {

/// Poisson arrivals and exponential work, with nothing else taking time.
inline constexpr std::string_view kTextbookQueue = R"(
  timing.overheads = "none"
  queues.jobs = {}
  tasks.job = { count = 200000, arrivals = { poisson = "50/s" }, duration = { exponential = "10ms" } }
  workers.w = { count = 1, prefetch = 1 }
)";

}  // namespace acksim::testing
