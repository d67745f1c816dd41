#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <memory>
#include <numeric>
#include <optional>
#include <vector>

#include "models/scenario/document.hpp"
#include "study/metrics/run_result.hpp"
#include "study/run/metric_set.hpp"
#include "study/run/tally.hpp"

namespace acksim {

inline constexpr std::size_t kStopCount = static_cast<std::size_t>(Stop::Interrupted) + 1;

/// The first of a cell's most eventful replications. `Simulation::run(replication, observer)` repeats it.
struct NotableRun {
  std::int64_t replication = 1;
  RunResult result;
  Time window{};  // The length of the stretches of `result.series`; 0 if it has none.
};

/// How a cell's replications ended; each figure counts runs.
struct Endings {
  std::array<std::int64_t, kStopCount> stops{};
  std::int64_t looping = 0;
  std::int64_t refused = 0;
  std::int64_t backlog_grows = 0;
  std::int64_t left_without_workers = 0;
  NotableRun notable;

  void count(const RunResult& run) {
    ++stops.at(static_cast<std::size_t>(run.ending.stop));
    looping += run.ending.loops.empty() ? 0 : 1;
    refused += run.ending.refused.empty() ? 0 : 1;
    backlog_grows += run.backlog_grows ? 1 : 0;
    left_without_workers += run.is_left_without_workers ? 1 : 0;
  }

  /// Whether the backlog grew in at least half of the runs, so that no latency or wait is a steady figure.
  [[nodiscard]] bool is_unsteady() const {
    return 2 * backlog_grows >= std::reduce(stops.begin(), stops.end());
  }

  /// The gravest way in which any run stopped.
  [[nodiscard]] Stop stop() const {
    std::size_t gravest = kStopCount - 1;
    while (gravest > 0 && stops.at(gravest) == 0) --gravest;
    return static_cast<Stop>(gravest);
  }
};

/// What came of one line of `[expect]`.
struct ExpectationResult {
  std::size_t metric = 0;
  bool met = false;
};

/// All replications of one cell.
struct CellResult {
  std::size_t index = 0;  // In the document, from 0.
  Cell cell;
  std::int64_t replications = 0;
  bool random = false;  // Otherwise every replication is the same, and there are no intervals.
  std::shared_ptr<const MetricSet> metrics;
  std::vector<Estimate> estimates;  // By `MetricLayout`.
  /// This cell less the baseline, run by run. Empty without a baseline, and for the baseline itself.
  std::vector<Estimate> differences;
  /// What `RunOptions::detail` asks for, row by row: each stretch's means, or each replication's values.
  std::vector<double> detail;
  bool baseline_unsteady = false;  // Then differences in latency and wait are not steady either.
  Endings endings;
  std::vector<ExpectationResult> expectations;  // One for each of `cell.expect`.
  std::optional<bool> precise;                  // Whether a stated precision was reached.

  [[nodiscard]] const Estimate& operator[](Metric metric) const {
    return estimates[MetricLayout::of(metric)];
  }
  /// Whether it is only room for a pod beside one that drains, which no run needed.
  [[nodiscard]] bool is_unused_spare(WorkerId worker) const {
    return cell.scenario.workers[worker].is_spare &&
           std::isnan(estimates[MetricLayout{cell.scenario}.of(worker, WorkerMetric::Utilization)].mean);
  }

  /// The notable replication, where there are several that differ; otherwise 0.
  [[nodiscard]] std::int64_t replication_to_name() const {
    return random && replications > 1 ? endings.notable.replication : 0;
  }
  [[nodiscard]] bool meets_expectations() const {
    return std::ranges::all_of(expectations, &ExpectationResult::met);
  }
};

}  // namespace acksim
