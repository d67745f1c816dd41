#include <algorithm>
#include <array>
#include <cmath>

#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <fmt/format.h>

#include "models/settings/follow_ups.hpp"
#include "validation/calibrate/fits.hpp"
#include "validation/compare/runs/dispatch.hpp"
#include "validation/compare/runs/ensemble.hpp"
#include "validation/compare/runs/real_workload.hpp"
#include "validation/compare/runs/stretch.hpp"

namespace acksim::validation {
namespace {

constexpr std::uint32_t kMessagesFitted = 2000;
constexpr std::size_t kRunsFitted = 3;
constexpr int kFittingSteps = 6;
constexpr double kLongestTurnaround = 0.5;  // A longer gap is a restart or a countdown.

/// A cost that is fitted as a multiple of its usual curve.
struct FreeCost {
  Cost cost;
  std::string_view basis;
};
constexpr std::array<FreeCost, 5> kFreeCosts{
    {{Cost::JobOverhead, "how much longer than their work executions take"},
     {Cost::JobGap, "the gaps between jobs that a worker already holds"},
     {Cost::AckToBroker, "the gaps in which a worker waits for its next message"},
     {Cost::PublishToQueue, "the wait of messages that find a worker idle"},
     {Cost::Subscribe, "the first start"}}};
constexpr Eigen::Index kDelay = kFreeCosts.size();  // The last unknown, in milliseconds.
constexpr Eigen::Index kUnknowns = kDelay + 1;

// The prior: a cost is near its default, and a delay may be anything.
constexpr double kCostDoubt = 1;
constexpr double kDelayDoubt = 1000;

/// The figures that the costs affect, each with the relative and absolute noise of a real run.
constexpr Eigen::Index kSigns = 6;
constexpr std::array<std::array<double, 2>, kSigns> kStray{
    {{0, 2e-5}, {0.05, 1e-5}, {0.02, 1e-5}, {0.1, 5e-5}, {0.1, 1e-4}, {0, 3e-3}}};

Eigen::VectorXd signs_of(const ObservedRun& run) {
  std::vector<double> lengths;
  std::vector<double> idle_waits;
  double first_start = NAN;
  const std::vector<std::uint32_t> before = predecessors(run.attempts);
  for (std::size_t index = 0; index < run.attempts.size(); ++index) {
    const Attempt& row = run.attempts[index];
    if (row.started == kNever) continue;
    first_start = std::fmin(first_start, seconds(row.started));
    if (row.outcome == Outcome::Ok && row.finished != kNever)
      lengths.push_back(seconds(row.finished - row.started));
    const bool found_idle = before[index] != kNone && row.published != kNever &&
                            run.attempts[before[index]].finished < row.published;
    if (found_idle && row.retries == 0 && !row.redelivered)
      idle_waits.push_back(seconds(row.started - row.published));
  }
  const auto short_gaps = std::ranges::upper_bound(run.gaps.values(), kLongestTurnaround);
  const Sample gaps{{run.gaps.values().begin(), short_gaps}};
  Eigen::VectorXd signs(kSigns);
  signs << Sample{lengths}.mean_below_top(0.02), gaps.quantile(0.25), gaps.mean_below_top(0.02),
      gaps.quantile(0.9), Sample{idle_waits}.median(), first_start;
  return signs;
}

/// Least squares with the simulation as its model, by Gauss-Newton steps. What the runs do not show stays
/// at its prior.
class OverheadFitter {
 public:
  OverheadFitter(const Scenario& scenario, std::span<const RealRun> runs, const std::atomic<bool>* interrupt)
      : usual_(costs_of(scenario)), stated_delay_(scenario.broker.network_delay), interrupt_(interrupt) {
    const bool draws_durations = has_random_durations(scenario);
    for (const RealRun& whole : runs.first(std::min(runs.size(), kRunsFitted))) {
      const RealRun run = opening_of(scenario, whole, kMessagesFitted);
      Scenario replay =
          (draws_durations ? with_real_workload(scenario, run) : with_real_arrivals(scenario, run))
              .value_or(scenario);
      replay.timing.jitter = false;
      Eigen::VectorXd signs = signs_of(run.summary);
      if (draws_durations) signs[0] = NAN;  // Any overhead is part of their samples.
      if (!run.view.coverage.published) signs.tail(2).setConstant(NAN);
      if (!run.view.coverage.worker && scenario.workers.size() > 1) signs.segment(1, 4).setConstant(NAN);
      cases_.push_back({std::move(replay), run.view, std::move(signs)});
    }
    fits_lengths_ = !draws_durations;
    belief_[kDelay] = seconds(stated_delay_) * 1e3;
    firmness_[kDelay] = 1 / (kDelayDoubt * kDelayDoubt);
  }

  std::vector<Fit> fit() {
    Eigen::VectorXd values = belief_;
    Eigen::MatrixXd information;
    for (int step = 0; step < kFittingSteps; ++step) {
      const Eigen::VectorXd misses = misses_at(values);
      Eigen::MatrixXd slopes(misses.size(), kUnknowns);
      for (Eigen::Index unknown = 0; unknown < kUnknowns; ++unknown) {
        constexpr double kNudge = 0.1;
        slopes.col(unknown) =
            (misses_at(values + kNudge * Eigen::VectorXd::Unit(kUnknowns, unknown)) - misses) / kNudge;
      }
      // Huber's weights, so that one pause does not move everything.
      const Eigen::MatrixXd weighted = misses.cwiseAbs().cwiseMax(2).cwiseInverse().asDiagonal() * slopes * 2;
      information = weighted.transpose() * slopes;
      const Eigen::VectorXd next =
          solve_within_bounds(information, weighted.transpose() * (slopes * values - misses));
      if (!next.allFinite() || (next - values).cwiseAbs().maxCoeff() < 1e-3) break;
      values = improved(values, next);
    }
    return describe(values, information.diagonal());
  }

 private:
  struct Case {
    Scenario scenario;
    View view;
    Eigen::VectorXd signs;
  };

  [[nodiscard]] CostCurve curve(Eigen::Index unknown, double factor) const {
    CostCurve result = usual_[kFreeCosts.at(static_cast<std::size_t>(unknown)).cost];
    for (Time& value : result.values) value = scaled(value, factor);
    return result;
  }

  /// How far the simulation's signs lie from the real ones, in units of how far those stray.
  Eigen::VectorXd misses_at(const Eigen::VectorXd& values) {
    Eigen::VectorXd misses(kSigns * std::ssize(cases_));
    for (Eigen::Index row = 0; Case & each : cases_) {
      for (Eigen::Index unknown = fits_lengths_ ? 0 : 1; unknown < kDelay; ++unknown) {
        each.scenario.timing.costs.at(static_cast<std::size_t>(
            kFreeCosts.at(static_cast<std::size_t>(unknown)).cost)) = curve(unknown, values[unknown]);
      }
      each.scenario.broker.network_delay = from_seconds(values[kDelay] / 1e3);
      const Eigen::VectorXd signs = signs_of(simulate(each.scenario, 1, each.view, interrupt_));
      for (Eigen::Index sign = 0; sign < kSigns; ++sign) {
        const auto [share, least] = kStray.at(static_cast<std::size_t>(sign));
        const double miss = (signs[sign] - each.signs[sign]) / (share * std::abs(each.signs[sign]) + least);
        misses[row++] = std::isfinite(miss) ? miss : 0;
      }
    }
    return misses;
  }

  /// No time can be negative: an unknown that would be is held at zero, and the rest are solved again.
  [[nodiscard]] Eigen::VectorXd solve_within_bounds(Eigen::MatrixXd normal, Eigen::VectorXd right) const {
    normal.diagonal() += firmness_;
    right += firmness_.cwiseProduct(belief_);
    for (;;) {
      Eigen::VectorXd values = normal.ldlt().solve(right);
      Eigen::Index lowest = 0;
      if (!(values.minCoeff(&lowest) < 0)) return values;
      normal.row(lowest).setZero();
      normal.col(lowest).setZero();
      normal(lowest, lowest) = 1;
      right[lowest] = 0;
    }
  }

  /// The simulation has kinks, such as where a window runs dry, so a step may have to be shortened.
  Eigen::VectorXd improved(const Eigen::VectorXd& from, const Eigen::VectorXd& to) {
    const auto loss = [&](const Eigen::VectorXd& values) {
      const Eigen::ArrayXd misses = misses_at(values).array().abs();
      return (misses <= 2).select(misses.square(), 4 * misses - 4).sum() +
             (values - belief_).cwiseAbs2().dot(firmness_);
    };
    const double before = loss(from);
    for (const double share : {1.0, 0.5, 0.2}) {
      if (Eigen::VectorXd values = from + share * (to - from); loss(values) < before) return values;
    }
    return from;
  }

  [[nodiscard]] std::vector<Fit> describe(const Eigen::VectorXd& values,
                                          const Eigen::VectorXd& information) const {
    const auto value_of = [](const CostCurve& cost) -> Value {
      Value::List times;
      for (const Time time : cost.values) times.emplace_back(rounded(seconds(time)));
      return times.front() == times.back() ? times.front() : Value::list(std::move(times));
    };
    std::vector<Fit> fits;
    for (Eigen::Index unknown = 0; unknown < kDelay; ++unknown) {
      const FreeCost& free = kFreeCosts.at(static_cast<std::size_t>(unknown));
      if (information[unknown] < firmness_[unknown]) continue;
      const bool changed = std::abs(values[unknown] - 1) > 0.02;
      fits.push_back({{fmt::format("timing.{}", cost_declarations()[static_cast<std::size_t>(free.cost)].key),
                       value_of(curve(unknown, changed ? values[unknown] : 1))},
                      value_of(curve(unknown, 1)),
                      std::string{free.basis},
                      changed});
    }
    if (information[kDelay] > 0) {
      const Time delay = rounded(values[kDelay] / 1e3, 4);
      fits.push_back({{"broker.network_delay", delay},
                      stated_delay_,
                      "the round trips that the costs leave unexplained",
                      delay != stated_delay_});
    }
    return fits;
  }

  Costs usual_;
  Time stated_delay_;
  const std::atomic<bool>* interrupt_;
  std::vector<Case> cases_;
  bool fits_lengths_ = true;
  Eigen::VectorXd belief_ = Eigen::VectorXd::Ones(kUnknowns);
  Eigen::VectorXd firmness_ = Eigen::VectorXd::Constant(kUnknowns, 1 / (kCostDoubt * kCostDoubt));
};

/// Only a burst shows how fast the publisher can be.
std::optional<Fit> fit_publish_gap(const Scenario& scenario, std::span<const RealRun> runs) {
  constexpr std::size_t kFewestPublishes = 5;
  const bool all_burst =
      !workload::has_follow_ups(scenario) && std::ranges::all_of(scenario.tasks, [](const Task& task) {
        return task.arrivals.size() == 1 && task.arrivals.front().kind == workload::ArrivalKind::Burst;
      });
  std::vector<double> gaps;
  for (const RealRun& run : runs) {
    const Sample& arrivals = run.summary.arrivals;
    if (!all_burst || !run.view.coverage.published || arrivals.size() < kFewestPublishes) continue;
    gaps.push_back((arrivals.quantile(1) - arrivals.quantile(0)) / static_cast<double>(arrivals.size() - 1));
  }
  if (gaps.empty()) return std::nullopt;
  return Fit{{"timing.publish_gap", rounded(Sample{gaps}.median())},
             costs_of(scenario).of(Cost::PublishGap),
             "how long the burst took to publish"};
}

}  // namespace

std::vector<Fit> fit_overheads(const Scenario& scenario, std::span<const RealRun> runs,
                               const std::atomic<bool>* interrupt) {
  std::vector<Fit> fits = OverheadFitter{scenario, runs, interrupt}.fit();
  if (std::optional<Fit> gap = fit_publish_gap(scenario, runs)) fits.push_back(std::move(*gap));
  return fits;
}

}  // namespace acksim::validation
