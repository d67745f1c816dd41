#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "models/protocol/ending.hpp"
#include "sim/samples.hpp"
#include "study/metrics/findings.hpp"
#include "study/metrics/metric.hpp"
#include "study/trace/highlights.hpp"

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

/// Writes the six figures of a distribution.
inline void write_summary(const Summary& summary, double* values) {
  std::ranges::copy(
      std::array{summary.count, summary.mean, summary.p50, summary.p95, summary.p99, summary.max}, values);
}

/// What one replication gave.
struct RunResult {
  std::vector<double> values;  // By `MetricLayout`. Times are in seconds; NaN is a metric with no sample.
  std::vector<double> series;  // Over time: a row for each stretch, of the first `size_of_stretch` metrics.
  Ending ending;
  Examples examples;
  Findings findings;
  Highlights highlights;
  bool backlog_grows = false;            // Work that was due outran the capacity, so no percentile is steady.
  bool is_left_without_workers = false;  // Messages piled up to the end in a queue whose workers were gone.

  [[nodiscard]] double operator[](Metric metric) const { return values[MetricLayout::of(metric)]; }
  /// Of one task, or with kNone of all.
  [[nodiscard]] double of(TaskId task, Metric metric) const {
    return task == kNone ? (*this)[metric] : values[MetricLayout::of(task, metric)];
  }
};

}  // namespace acksim
