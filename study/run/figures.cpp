#include "study/run/figures.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "study/text/words.hpp"

namespace acksim {
namespace {

/// A percentile of a growing backlog says how long the run was, and no more. A task whose messages all
/// started far sooner than the slowest of the run was not in that backlog.
bool is_growing(const CellResult& cell, std::size_t metric) {
  if (!cell.endings.is_unsteady() || !is_delay(cell, metric)) return false;
  const std::size_t wait_max = metric - metric % MetricLayout::kPerTask + MetricLayout::of(Metric::WaitMax);
  return !std::isnan(cell.estimates[metric].mean) &&
         4 * cell.estimates[wait_max].mean >= cell[Metric::WaitMax].mean;
}

/// Anything rarer is put down to chance in a short run.
bool often_piles_up(const CellResult& cell) { return 5 * cell.endings.backlog_grows >= cell.replications; }

}  // namespace

std::string describe(const Estimate& estimate, Unit unit) {
  const double above = estimate.high - estimate.mean;
  const double below = estimate.mean - estimate.low;
  if (estimate.mean == 0 || std::isnan(above)) return text::quantity(estimate.mean, unit);
  if (above <= estimate.mean && std::abs(above - below) <= 0.25 * above + 1e-9 * estimate.mean) {
    return text::with_margin(estimate.mean, std::max(above, below), unit);
  }
  // An interval this wide has no third digit worth reading.
  const auto roughly = [&](double value) {
    const double step = value > 0 ? std::pow(10.0, std::floor(std::log10(value)) - 1) : 1;
    return text::quantity(std::round(value / step) * step, unit);
  };
  return fmt::format("{} ({} to {})", text::quantity(estimate.mean, unit), roughly(estimate.low),
                     roughly(estimate.high));
}

bool is_delay(const CellResult& cell, std::size_t metric) {
  return metric < MetricLayout::kPerTask * (1 + cell.cell.scenario.tasks.size()) &&
         metric % MetricLayout::kPerTask > MetricLayout::of(Metric::LatencySamples) &&
         cell.metrics->names[metric].unit == Unit::Seconds;
}

std::string mean_of(const CellResult& cell, std::size_t metric) {
  return text::quantity(cell.estimates[metric].mean, cell.metrics->names[metric].unit) +
         (is_growing(cell, metric) ? " and growing" : "");
}

std::string figure_of(const CellResult& cell, std::size_t metric) {
  if (is_growing(cell, metric)) return mean_of(cell, metric);
  return describe(cell.estimates[metric], cell.metrics->names[metric].unit);
}

std::string difference_of(const CellResult& cell, std::size_t metric) {
  if (cell.differences.empty()) return "baseline";
  const Estimate& difference = cell.differences[metric];
  const Unit unit = cell.metrics->names[metric].unit;
  if (is_growing(cell, metric) || (cell.baseline_unsteady && is_delay(cell, metric)))
    return "no steady value";
  const bool never_differed = unit == Unit::Count && difference.mean == 0;
  const double margin = never_differed && difference.high == unseen_bound(cell.replications)
                            ? 0
                            : difference.high - difference.mean;
  return (difference.mean > 0 ? "+" : "") + text::with_margin(difference.mean, margin, unit);
}

std::string ending_of(const CellResult& cell) {
  const Endings& endings = cell.endings;
  const auto in_runs = [&](std::string_view what, std::int64_t runs) {
    return runs == cell.replications ? std::string{what}
                                     : fmt::format("{} in {}", what, text::counted(runs, "run"));
  };
  const Stop stop = endings.stop();
  const std::int64_t stopped = endings.stops.at(static_cast<std::size_t>(stop));
  if (stop > Stop::Loop) return in_runs(stop == Stop::Backlog ? "runaway backlog" : "cut short", stopped);
  if (endings.looping > 0) return in_runs("endless loop", endings.looping);
  if (endings.refused > 0) return in_runs("consumer refused", endings.refused);
  if (stop == Stop::Stuck) return in_runs("stuck", stopped);
  if (often_piles_up(cell)) return in_runs("backlog grows", endings.backlog_grows);
  return "normal";
}

bool ends_normally(const CellResult& cell) {
  const Endings& endings = cell.endings;
  return endings.stop() <= Stop::Until && endings.looping + endings.refused == 0 && !often_piles_up(cell);
}

}  // namespace acksim
