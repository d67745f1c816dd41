#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "study/run/cell_result.hpp"
#include "study/trace/attempts.hpp"

namespace acksim {

/// The cells [first, last) of a document; `last` may lie past its end.
struct CellRange {
  std::size_t first = 0;
  std::size_t last = SIZE_MAX;

  [[nodiscard]] std::size_t size() const { return last - first; }
  [[nodiscard]] CellRange within(std::size_t count) const {
    return {std::min({first, last, count}), std::min(last, count)};
  }
};

/// How narrow the confidence interval of a metric must become.
struct Precision {
  std::string metric;
  Bound margin;  // Either side of the mean: in the metric's unit, or as a share of the mean.
};

/// "latency_p95=2%" or "wait_mean=50ms". A margin alone is for latency_p95.
Precision parse_precision(std::string_view text);

/// Is called with the rows of one or more whole messages.
using AttemptSink = std::function<void(const Cell&, std::int64_t replication, std::span<const Attempt>)>;

/// Which figures behind its means a cell's result keeps.
enum class Detail : std::uint8_t { None, Stretches, Replications };

/// The callbacks are called on the calling thread. No result depends on `jobs` or on `cells`.
struct RunOptions {
  std::size_t jobs = 1;
  const std::atomic<bool>* interrupt = nullptr;  // Once raised, the cells finished so far are kept.
  CellRange cells;
  std::optional<std::size_t> baseline;  // The cell that differences are from; it may be outside `cells`.
  std::vector<Precision> precision;  // Replicate until all are met. The scenario's number is then the least.
  std::int64_t most_replications = 10'000;  // Where `precision` gives up.
  std::vector<std::string> metrics;         // Patterns for `MetricSet::shown`.
  Detail detail = Detail::None;
  bool for_charts = false;  // Fill in `NotableRun::window` where that spares a report another run.
  AttemptSink attempts;
  std::function<void(double cells_done)> progress;
};

struct RunSummary {
  std::size_t finished = 0;         // Cells, from the first of the range on.
  std::size_t unmet = 0;            // Cells with an `[expect]` line that failed.
  std::vector<std::string> misses;  // The first few of those lines, as sentences.
  bool interrupted = false;
};

struct RunResults {
  std::vector<CellResult> cells;
  RunSummary summary;
};

/// Runs the cells, and keeps their results.
RunResults run(const Document& document, const RunOptions& options = {});

/// Hands over each cell as soon as it and all before it are finished, and keeps nothing.
RunSummary run_cells(const Document& document, const RunOptions& options,
                     const std::function<void(CellResult&&)>& take);

/// Consecutive finished cells, for a consumer whose own work is worth spreading over the threads.
class CellBatch {
 public:
  CellBatch() = default;
  CellBatch(const CellBatch&) = delete;
  CellBatch(CellBatch&&) = delete;
  CellBatch& operator=(const CellBatch&) = delete;
  CellBatch& operator=(CellBatch&&) = delete;
  virtual ~CellBatch() = default;

  /// On the thread that ran the cell.
  virtual void add(CellResult&& result) = 0;
  /// On the calling thread, after every earlier batch.
  virtual void deliver() = 0;
};

/// `make_batch` is called on any thread.
RunSummary run_batches(const Document& document, const RunOptions& options,
                       const std::function<std::unique_ptr<CellBatch>()>& make_batch);

/// One cell that need not come from a document; `cells` and `baseline` do not apply. Empty if interrupted.
std::optional<CellResult> run_cell(Cell cell, const RunOptions& options = {});

}  // namespace acksim
