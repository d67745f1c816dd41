#include "study/run/run.hpp"

#include <exception>
#include <utility>

#include <fmt/format.h>

#include "models/settings/follow_ups.hpp"
#include "study/run/in_order.hpp"
#include "study/run/labels.hpp"
#include "study/run/replicate.hpp"
#include "study/topology/supply.hpp"

namespace acksim {
namespace {

constexpr std::size_t kMostCellsInBatch = 64;

/// So many pieces of work for each thread keep all of them busy until near the end.
constexpr std::size_t kPiecesPerJob = 8;

/// The threads that share the cells, and those that share one cell's replications.
struct Split {
  std::size_t across = 1;
  std::size_t within = 1;
};

/// Whether all runs together take about as long as it takes to start threads and hand work to them.
bool is_slight(const Document& document, CellRange range) {
  constexpr double kMostMessages = 20'000;
  constexpr double kMessagesPerCell = 300;  // Which take as long as reading one.
  const auto cells = static_cast<double>(range.size());
  const auto is_slight_by = [&](std::size_t index) {
    const Scenario scenario = document.cell(index).scenario;
    double messages = 0;
    for (const Task& task : scenario.tasks) messages += topology::supply_of(task, scenario.until).messages;
    return !workload::has_follow_ups(scenario) &&
           cells * (kMessagesPerCell + messages * static_cast<double>(scenario.replications)) < kMostMessages;
  };
  try {
    return cells * kMessagesPerCell < kMostMessages && is_slight_by(range.first) &&
           (range.size() == 1 || is_slight_by(range.last - 1));
  } catch (const InputError&) {
    return false;  // It is reported in its turn.
  }
}

Split split_jobs(const Document& document, const RunOptions& options, CellRange range) {
  const std::size_t jobs = std::max<std::size_t>(options.jobs, 1);
  const std::size_t cells = range.size();
  if (jobs == 1 || cells == 0 || (options.precision.empty() && is_slight(document, range))) return {};
  if (cells == 1 || options.attempts) return {.within = jobs};
  if (cells >= kPiecesPerJob * jobs) return {.across = jobs};
  const auto replications = static_cast<std::size_t>(document.cell(range.first).scenario.replications);
  if (replications >= kPiecesPerJob * jobs || !options.precision.empty()) return {.within = jobs};
  return {.across = std::min(jobs, cells), .within = (jobs + cells - 1) / cells};
}

void count(RunSummary& summary, const CellResult& result, bool name_cells) {
  ++summary.finished;
  if (result.meets_expectations()) return;
  ++summary.unmet;
  for (std::size_t line = 0; line < result.expectations.size() && summary.misses.size() < kMostMissesTold;
       ++line) {
    if (result.expectations[line].met) continue;
    summary.misses.push_back((name_cells ? result.cell.name + ": " : "") + describe_miss(result, line));
  }
}

void count(RunSummary& summary, const RunSummary& later) {
  summary.finished += later.finished;
  summary.unmet += later.unmet;
  summary.interrupted = later.interrupted;
  for (const std::string& miss : later.misses) {
    if (summary.misses.size() < kMostMissesTold) summary.misses.push_back(miss);
  }
}

class CellRunner {
 public:
  CellRunner(const Document& document, const RunOptions& options)
      : document_(document),
        options_(options),
        range_(options.cells.within(document.cell_count())),
        split_(split_jobs(document, options, range_)),
        sets_(options.metrics) {}

  RunSummary run(const std::function<std::unique_ptr<CellBatch>()>& make_batch) {
    if (options_.baseline && range_.size() > 0 && !run_baseline(*options_.baseline))
      return {.interrupted = true};
    std::vector<std::optional<Source>> sources(split_.across);
    const auto work = [&](std::size_t thread, std::size_t first, std::size_t last) {
      std::optional<Source>& own = sources[thread];
      if (!own) own.emplace(range_.size() > kMostCellsInBatch ? document_.unshared() : document_, options_);
      return run_batch(*own, make_batch(), first, last);
    };
    run_in_order(range_.size(), split_.across, kMostCellsInBatch, work);
    return std::move(summary_);
  }

 private:
  /// Each thread has its own: with small cells, threads that shared one would wait on each other.
  struct Source {
    Source(Document own, const RunOptions& options) : document(std::move(own)), sets(options.metrics) {}
    Document document;
    MetricSets sets;
  };

  bool run_baseline(std::size_t index) {
    RunOptions quiet = options_;
    quiet.attempts = nullptr;
    Baseline baseline{.result = blank_result(document_.cell(index), index, quiet, sets_)};
    if (!replicate(baseline.result, {.options = &quiet,
                                     .jobs = split_.across * split_.within == 1 ? 1 : options_.jobs,
                                     .rows = &baseline.rows}))
      return false;
    baseline_ = std::move(baseline);
    return true;
  }

  /// The cells before one that fails are delivered, as they would be in a batch of their own.
  BatchDelivery run_batch(Source& source, std::shared_ptr<CellBatch> batch, std::size_t first,
                          std::size_t last) {
    RunSummary part;
    std::exception_ptr error;
    try {
      for (std::size_t position = first; position < last && !part.interrupted; ++position) {
        std::optional<CellResult> result = run_one(source, position);
        part.interrupted = !result;
        if (!result) continue;
        count(part, *result, document_.cell_count() > 1);
        batch->add(std::move(*result));
      }
    } catch (...) {
      error = std::current_exception();
    }
    return [this, batch = std::move(batch), part = std::move(part), error] {
      batch->deliver();
      if (error) std::rethrow_exception(error);
      count(summary_, part);
      if (options_.progress) options_.progress(static_cast<double>(summary_.finished));
      return !part.interrupted;
    };
  }

  std::optional<CellResult> run_one(Source& source, std::size_t position) {
    const std::size_t index = range_.first + position;
    if (baseline_ && baseline_->result.index == index && !options_.attempts) return baseline_->result;
    CellResult result = blank_result(source.document.cell(index), index, options_, source.sets);
    Replicating with{
        .options = &options_, .jobs = split_.within, .baseline = baseline_ ? &*baseline_ : nullptr};
    if (options_.progress && split_.across == 1) {
      with.progress = [this, position](double share) {
        options_.progress(static_cast<double>(position) + share);
      };
    }
    if (!replicate(result, with)) return std::nullopt;
    return result;
  }

  const Document& document_;
  const RunOptions& options_;
  CellRange range_;
  Split split_;
  MetricSets sets_;
  std::optional<Baseline> baseline_;
  RunSummary summary_;
};

class ForwardingBatch final : public CellBatch {
 public:
  explicit ForwardingBatch(const std::function<void(CellResult&&)>& take) : take_(&take) {}

  void add(CellResult&& result) override { results_.push_back(std::move(result)); }
  void deliver() override {
    for (CellResult& result : results_) (*take_)(std::move(result));
  }

 private:
  const std::function<void(CellResult&&)>* take_;
  std::vector<CellResult> results_;
};

}  // namespace

Precision parse_precision(std::string_view text) {
  const std::size_t equals = text.find_first_of("=<");
  const bool named = equals != std::string_view::npos;
  const auto refusal = [&] {
    return InputError{{"--precision"},
                      fmt::format("{} is not a margin above 0", excerpt(text)),
                      "write it like latency_p95=2% or wait_mean=50ms"};
  };
  MetricBound parsed;
  try {
    parsed = parse_metric_bound(named ? std::string{text} : fmt::format("latency_p95={}", text));
  } catch (const InputError&) {
    throw refusal();
  }
  if (parsed.bound.high <= 0) throw refusal();
  return {std::move(parsed.metric), std::move(parsed.bound)};
}

RunSummary run_batches(const Document& document, const RunOptions& options,
                       const std::function<std::unique_ptr<CellBatch>()>& make_batch) {
  return CellRunner{document, options}.run(make_batch);
}

RunSummary run_cells(const Document& document, const RunOptions& options,
                     const std::function<void(CellResult&&)>& take) {
  return run_batches(document, options, [&] { return std::make_unique<ForwardingBatch>(take); });
}

RunResults run(const Document& document, const RunOptions& options) {
  RunResults results;
  results.summary =
      run_cells(document, options, [&](CellResult&& cell) { results.cells.push_back(std::move(cell)); });
  return results;
}

std::optional<CellResult> run_cell(Cell cell, const RunOptions& options) {
  // A search calls this for one cell after another, mostly with the same names.
  thread_local MetricSets unfiltered;
  MetricSets filtered{options.metrics};
  CellResult result =
      blank_result(std::move(cell), 0, options, options.metrics.empty() ? unfiltered : filtered);
  if (!replicate(result, {.options = &options, .jobs = options.jobs, .progress = options.progress})) {
    return std::nullopt;
  }
  return result;
}

}  // namespace acksim
