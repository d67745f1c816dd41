#include "study/run/replicate.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <utility>

#include <fmt/format.h>

#include "sim/interrupt.hpp"
#include "study/metrics/notable.hpp"
#include "study/run/in_order.hpp"
#include "study/run/labels.hpp"
#include "study/run/over_time.hpp"
#include "study/simulation/simulation.hpp"

namespace acksim {
namespace {

constexpr std::size_t kMostBaselineValues = 4'000'000;
constexpr std::size_t kValuesInBatch = 65'536;
constexpr std::int64_t kProgressSteps = 500;

/// With fewer runs, an interval is often narrow by chance, and the runs would stop too early.
constexpr std::int64_t kLeastForPrecision = 20;

/// Collects `Endings` from runs that come in order.
class EndingCounter {
 public:
  void add(std::int64_t replication, const RunResult& run) {
    endings_.count(run);
    if (const std::int64_t score = eventfulness(run); score > highest_) {
      highest_ = score;
      endings_.notable = {replication, run};
    }
  }

  void add(const EndingCounter& later) {
    for (std::size_t i = 0; i < kStopCount; ++i) endings_.stops.at(i) += later.endings_.stops.at(i);
    endings_.looping += later.endings_.looping;
    endings_.refused += later.endings_.refused;
    endings_.backlog_grows += later.endings_.backlog_grows;
    endings_.left_without_workers += later.endings_.left_without_workers;
    if (later.highest_ > highest_) {
      highest_ = later.highest_;
      endings_.notable = later.endings_.notable;
    }
  }

  /// Each run counts `weight` times.
  Endings take(std::int64_t weight) {
    for (std::int64_t& runs : endings_.stops) runs *= weight;
    endings_.looping *= weight;
    endings_.refused *= weight;
    endings_.backlog_grows *= weight;
    endings_.left_without_workers *= weight;
    return std::move(endings_);
  }

 private:
  Endings endings_;
  std::int64_t highest_ = -1;
};

/// Tallies a cell less the baseline. Draws are keyed by replication, so both saw the same workload.
class Pairing {
 public:
  Pairing(const CellResult& result, const Baseline& baseline, const std::atomic<bool>* interrupt)
      : baseline_(&baseline),
        interrupt_(interrupt),
        row_(result.metrics->names.size(), kNoSample),
        tally_(row_.size()) {
    const std::vector<MetricName>& mine = result.metrics->names;
    const std::vector<MetricName>& theirs = baseline.result.metrics->names;
    // The lists share a prefix, often all of them. Only the names after it need a look-up.
    shared_ = static_cast<std::size_t>(
        std::ranges::mismatch(mine, theirs, {}, &MetricName::name, &MetricName::name).in1 - mine.begin());
    std::unordered_map<std::string_view, std::size_t> places;
    for (std::size_t i = shared_; i < theirs.size(); ++i) places.emplace(theirs[i].name, i);
    for (std::size_t i = shared_; i < mine.size(); ++i) {
      if (const auto found = places.find(mine[i].name); found != places.end())
        moved_.emplace_back(i, found->second);
    }
  }

  void add(std::int64_t replication, std::span<const double> mine) {
    const std::span<const double> theirs = baseline_row(replication);
    for (std::size_t i = 0; i < shared_; ++i) row_[i] = mine[i] - theirs[i];
    for (const auto& [here, there] : moved_) row_[here] = mine[here] - theirs[there];
    tally_.add(row_);
  }

  [[nodiscard]] const Tally& tally() const { return tally_; }

 private:
  std::span<const double> baseline_row(std::int64_t replication) {
    const CellResult& base = baseline_->result;
    const std::size_t width = base.metrics->names.size();
    const std::size_t offset = base.random ? static_cast<std::size_t>(replication - 1) * width : 0;
    if (offset < baseline_->rows.size()) return std::span{baseline_->rows}.subspan(offset, width);
    if (!rerun_) rerun_.emplace(base.cell.scenario, interrupt_);
    return rerun_->run(replication).values;
  }

  const Baseline* baseline_;
  const std::atomic<bool>* interrupt_;
  std::size_t shared_ = 0;
  std::vector<std::pair<std::size_t, std::size_t>> moved_;
  std::vector<double> row_;
  Tally tally_;
  std::optional<Simulation> rerun_;
};

/// Threads only simulate. Their rows are tallied one by one in order, so no digit depends on who ran them.
class Replicator {
 public:
  Replicator(CellResult& result, const Replicating& with)
      : result_(result),
        with_(with),
        options_(*with.options),
        width_(result.metrics->names.size()),
        tally_(width_),
        of_threads_(std::max<std::size_t>(with.jobs, 1)) {
    if (with.baseline != nullptr && with.baseline->result.index != result.index) {
      pairing_.emplace(result, *with.baseline, options_.interrupt);
    }
  }

  bool run() {
    result_.random = simulation_of(0).is_random();
    const std::int64_t stated = result_.cell.scenario.replications;
    const bool runs_differ = result_.random || (pairing_ && with_.baseline->result.random);
    const bool to_precision = result_.random && !options_.precision.empty();
    std::int64_t goal =
        runs_differ || options_.attempts || options_.detail == Detail::Replications ? stated : 1;
    if (to_precision) goal = std::max(goal, std::min(kLeastForPrecision, options_.most_replications));
    while (goal > done_) {
      if (with_.jobs > 1 && goal - done_ > 1) {
        run_on_threads(goal);
      } else {
        run_here(goal);
      }
      if (interrupted()) return false;
      if (to_precision) goal = next_goal();
    }
    if (!options_.precision.empty()) result_.precise = !to_precision || shortfall() <= 1;
    result_.replications = std::max(done_, stated);
    fill_in(runs_differ);
    return true;
  }

 private:
  [[nodiscard]] bool wants_series() const { return options_.detail == Detail::Stretches; }
  [[nodiscard]] bool interrupted() const { return is_raised(options_.interrupt); }

  Simulation& simulation_of(std::size_t thread) {
    std::optional<Simulation>& place = of_threads_[thread];
    if (!place) place.emplace(result_.cell.scenario, options_.interrupt);
    return *place;
  }

  void run_here(std::int64_t goal) {
    Simulation& simulation = simulation_of(0);
    while (done_ < goal && !interrupted()) {
      const std::int64_t replication = done_ + 1;
      const RunResult& run =
          options_.attempts ? recorded(simulation, replication) : simulation.run(replication);
      endings_.add(replication, run);
      if (wants_series()) series_.add(run.series);
      absorb(run.values, goal);
    }
  }

  const RunResult& recorded(Simulation& simulation, std::int64_t replication) {
    AttemptRecorder recorder{
        [&](std::span<const Attempt> rows) { options_.attempts(result_.cell, replication, rows); }};
    return simulation.run(replication, recorder);
  }

  void run_on_threads(std::int64_t goal) {
    const std::int64_t before = done_;

    const auto work = [&](std::size_t thread, std::size_t first, std::size_t last) -> BatchDelivery {
      Simulation& simulation = simulation_of(thread);
      std::vector<double> rows;
      rows.reserve((last - first) * width_);
      EndingCounter endings;
      std::vector<std::vector<double>> series;
      for (std::size_t i = first; i < last && !interrupted(); ++i) {
        const std::int64_t replication = before + static_cast<std::int64_t>(i) + 1;
        const RunResult& run = simulation.run(replication);
        rows.insert(rows.end(), run.values.begin(), run.values.end());
        endings.add(replication, run);
        if (wants_series()) series.push_back(run.series);
      }
      return [this, goal, rows = std::move(rows), endings = std::move(endings), series = std::move(series)] {
        endings_.add(endings);
        for (const std::vector<double>& of_run : series) series_.add(of_run);
        for (std::size_t at = 0; at < rows.size(); at += width_)
          absorb(std::span{rows}.subspan(at, width_), goal);
        return !interrupted();
      };
    };
    run_in_order(static_cast<std::size_t>(goal - before), with_.jobs, kValuesInBatch / width_, work);
  }

  void absorb(std::span<const double> row, std::int64_t goal) {
    ++done_;
    if (result_.random || done_ == 1) tally_.add(row);
    if (pairing_) pairing_->add(done_, row);
    if (options_.detail == Detail::Replications)
      result_.detail.insert(result_.detail.end(), row.begin(), row.end());
    if (with_.rows != nullptr && with_.rows->size() < kMostBaselineValues) {
      with_.rows->insert(with_.rows->end(), row.begin(), row.end());
    }
    if (done_ >= next_report_ && with_.progress) {
      next_report_ = done_ + std::min(goal / kProgressSteps, done_);
      with_.progress(static_cast<double>(done_ - 1) / static_cast<double>(goal));
    }
  }

  /// The factor by which the widest interval is still too wide; infinite while there is none.
  [[nodiscard]] double shortfall() const {
    double worst = 0;
    for (const Precision& precision : options_.precision) {
      const std::size_t metric = result_.metrics->index_of(precision.metric);
      const Estimate estimate = tally_.estimate(metric, result_.metrics->names[metric].unit);
      const double margin = std::max(estimate.high - estimate.mean, estimate.mean - estimate.low);
      const bool relative = precision.margin.dimension == Dimension::Share;
      if (std::isnan(margin)) return HUGE_VAL;
      if (margin > 0)
        worst = std::max(worst, margin / (precision.margin.high * (relative ? estimate.mean : 1)));
    }
    return worst;
  }

  /// The margin shrinks with the square root of the runs. Add 10% to be safe, and at most quadruple them.
  [[nodiscard]] std::int64_t next_goal() const {
    const double factor = shortfall();
    if (factor <= 1) return done_;
    const double goal = std::ceil(static_cast<double>(done_) * std::min(1.1 * factor * factor, 4.0));
    return std::min(static_cast<std::int64_t>(goal), options_.most_replications);
  }

  void fill_in(bool runs_differ) {
    const std::vector<MetricName>& names = result_.metrics->names;
    result_.estimates.resize(width_);
    for (std::size_t i = 0; i < width_; ++i) {
      result_.estimates[i] = tally_.estimate(i, names[i].unit);
      if (!result_.random) result_.estimates[i].missing *= result_.replications;
    }
    if (pairing_) result_.differences.resize(width_);
    result_.baseline_unsteady = pairing_ && with_.baseline->result.endings.is_unsteady();
    for (std::size_t i = 0; pairing_ && i < width_; ++i) {
      Estimate& difference = result_.differences[i] = pairing_->tally().difference(i, names[i].unit);
      if (!runs_differ)
        difference = {.mean = difference.mean,
                      .missing = std::isnan(difference.mean) ? result_.replications : 0};
    }
    if (wants_series())
      result_.detail =
          series_.means(std::span{names}.first(MetricLayout{result_.cell.scenario}.size_of_stretch()));
    result_.endings = endings_.take(result_.replications / done_);
    for (std::size_t i = 0; i < result_.expectations.size(); ++i) {
      ExpectationResult& expectation = result_.expectations[i];
      expectation.met = (*result_.cell.expect)[i].bound.holds(result_.estimates[expectation.metric].mean);
    }
  }

  CellResult& result_;
  const Replicating& with_;
  const RunOptions& options_;
  std::size_t width_;
  Tally tally_;
  std::optional<Pairing> pairing_;
  EndingCounter endings_;
  std::int64_t done_ = 0;
  std::int64_t next_report_ = 2;
  SeriesTally series_;
  std::vector<std::optional<Simulation>> of_threads_;
};

void check_precision(const Precision& precision, const MetricSet& metrics) {
  std::size_t metric = 0;
  try {
    metric = metrics.index_of(precision.metric);
  } catch (const InputError& error) {
    throw error.at({"--precision"});
  }
  const Unit unit = metrics.names[metric].unit;
  if (precision.margin.dimension == Dimension::Share || suits(precision.margin, unit)) return;
  throw InputError{{"--precision"},
                   fmt::format("the margin of {} is not in its unit", precision.metric),
                   fmt::format("write {0}=2% for a share of the mean, or {0}={1}", precision.metric,
                               unit == Unit::Seconds ? "50ms" : "0.5")};
}

}  // namespace

CellResult blank_result(Cell cell, std::size_t index, const RunOptions& options, MetricSets& sets) {
  CellResult result{.index = index, .cell = std::move(cell)};
  if (!result.cell.expect) result.cell.expect = std::make_shared<const std::vector<Expectation>>();
  std::vector<std::string> asked = options.metrics;
  for (const Expectation& expectation : *result.cell.expect) asked.push_back(expectation.metric);
  for (const Precision& precision : options.precision) asked.push_back(precision.metric);
  ask_over_time(result.cell.scenario, asked, options.detail == Detail::Stretches);
  result.metrics = sets.of(result.cell.scenario);
  for (const Expectation& expectation : *result.cell.expect) {
    try {
      result.expectations.push_back({result.metrics->index_of(expectation.metric, expectation.bound)});
    } catch (const InputError& error) {
      throw error.at(expectation.origin);
    }
  }
  for (const Precision& precision : options.precision) check_precision(precision, *result.metrics);
  return result;
}

bool replicate(CellResult& result, const Replicating& with) { return Replicator{result, with}.run(); }

}  // namespace acksim
