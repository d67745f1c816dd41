#include "study/run/replicate.hpp"

#include <algorithm>
#include <cmath>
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
constexpr std::size_t kRowsInHandOver = 256;

// A thread has to keep a run's attempts until it is their turn. Writing them out is soon the slower part.
constexpr std::size_t kMostRowsForThreads = 25'000;
constexpr std::size_t kMostThreadsForAttempts = 4;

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
    const std::int64_t stated = result_.cell.scenario.replications;
    if (options_.for_charts && stated == 1 && options_.precision.empty())
      charted_ = with_stretches_for_charts(result_.cell.scenario);
    result_.random = simulation_of(0).is_random();
    const bool runs_differ = result_.random || (pairing_ && with_.baseline->result.random);
    const bool to_precision = result_.random && !options_.precision.empty();
    std::int64_t goal =
        runs_differ || options_.attempts || options_.detail == Detail::Replications ? stated : 1;
    if (to_precision) goal = std::max(goal, std::min(kLeastForPrecision, options_.most_replications));
    while (goal > done_) {
      // The first run shows how many attempts one has.
      if (options_.attempts && done_ == 0) run_here(1, goal);
      if (with_.jobs > 1 && goal - done_ > 1 && rows_of_first_run_ <= kMostRowsForThreads) {
        run_on_threads(goal);
      } else {
        run_here(goal, goal);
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

  [[nodiscard]] const Scenario& simulated() const { return charted_ ? *charted_ : result_.cell.scenario; }

  Simulation& simulation_of(std::size_t thread) {
    std::optional<Simulation>& place = of_threads_[thread];
    if (!place) place.emplace(simulated(), options_.interrupt);
    return *place;
  }

  void run_here(std::int64_t last, std::int64_t goal) {
    Simulation& simulation = simulation_of(0);
    while (done_ < last && !interrupted()) {
      const std::int64_t replication = done_ + 1;
      const RunResult& run =
          options_.attempts ? recorded(simulation, replication) : simulation.run(replication);
      endings_.add(replication, run);
      if (wants_series()) series_.add(run.series);
      absorb(std::span{run.values}.first(width_), goal);
    }
  }

  const RunResult& recorded(Simulation& simulation, std::int64_t replication) {
    std::vector<Attempt> rows;
    const auto hand_over = [&] {
      if (replication == 1) rows_of_first_run_ += rows.size();
      options_.attempts(result_.cell, replication, rows);
      rows.clear();
    };
    AttemptRecorder recorder{[&](std::span<const Attempt> of_message) {
      for (const Attempt& row : of_message) rows.push_back(row);
      if (rows.size() >= kRowsInHandOver) hand_over();
    }};
    const RunResult& run = simulation.run(replication, recorder);
    if (!rows.empty()) hand_over();
    return run;
  }

  /// What a thread keeps of consecutive runs.
  struct Batch {
    std::vector<double> values;
    EndingCounter endings;
    std::vector<std::vector<double>> series;
    std::vector<std::vector<Attempt>> attempts;
  };

  void add_run(Batch& batch, Simulation& simulation, std::int64_t replication) const {
    const auto run_with_attempts = [&]() -> const RunResult& {
      std::vector<Attempt>& rows = batch.attempts.emplace_back();
      AttemptRecorder recorder{[&](std::span<const Attempt> of_message) {
        rows.insert(rows.end(), of_message.begin(), of_message.end());
      }};
      return simulation.run(replication, recorder);
    };
    const RunResult& run = options_.attempts ? run_with_attempts() : simulation.run(replication);
    batch.values.insert(batch.values.end(), run.values.begin(), run.values.end());
    batch.endings.add(replication, run);
    if (wants_series()) batch.series.push_back(run.series);
  }

  void take(const Batch& batch, std::int64_t goal) {
    endings_.add(batch.endings);
    for (const std::vector<double>& of_run : batch.series) series_.add(of_run);
    for (std::size_t run = 0; run * width_ < batch.values.size(); ++run) {
      if (options_.attempts && !batch.attempts[run].empty())
        options_.attempts(result_.cell, done_ + 1, batch.attempts[run]);
      absorb(std::span{batch.values}.subspan(run * width_, width_), goal);
    }
  }

  void run_on_threads(std::int64_t goal) {
    const std::int64_t before = done_;
    const auto work = [&](std::size_t thread, std::size_t first, std::size_t last) -> BatchDelivery {
      Batch batch;
      batch.values.reserve((last - first) * width_);
      for (std::size_t i = first; i < last && !interrupted(); ++i)
        add_run(batch, simulation_of(thread), before + static_cast<std::int64_t>(i) + 1);
      return [this, goal, batch = std::move(batch)] {
        take(batch, goal);
        return !interrupted();
      };
    };
    const std::size_t jobs = options_.attempts ? std::min(with_.jobs, kMostThreadsForAttempts) : with_.jobs;
    run_in_order(static_cast<std::size_t>(goal - before), jobs, kValuesInBatch / width_, work);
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
    if (const auto& over_time = simulated().over_time) result_.endings.notable.window = over_time->window;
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
  std::size_t rows_of_first_run_ = 0;  // Of attempts.
  std::optional<Scenario> charted_;    // Its metrics begin with those of the cell's own scenario.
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
