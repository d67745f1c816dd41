#pragma once

#include <cstdint>
#include <vector>

#include "models/world/ending.hpp"
#include "study/metrics/metric.hpp"

namespace acksim {

/// The first message of each kind that deserves attention; 0 where there is none.
struct Examples {
  std::uint32_t unfinished = 0;
  std::uint32_t dropped = 0;
  std::uint32_t failed = 0;
  std::uint32_t lost = 0;
  std::uint32_t duplicate_effect = 0;
  std::uint32_t duplicate_external_effect = 0;
  std::uint32_t slowest = 0;
};

/// What one replication gave.
struct RunResult {
  std::vector<double> values;  // By `MetricLayout`. Times are in seconds; NaN is a metric with no sample.
  Ending ending;
  Examples examples;
  bool backlog_grows = false;  // Messages piled up all through their arrival, so no percentile is steady.

  [[nodiscard]] double operator[](Metric metric) const { return values[MetricLayout::of(metric)]; }
};

}  // namespace acksim
