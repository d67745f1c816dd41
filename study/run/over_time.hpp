#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "study/metrics/metric.hpp"

namespace acksim {

inline constexpr Time kUsualWindow = 5min;

/// Has the scenario's runs measured stretch by stretch, if it states a window, if a series is wanted, or if
/// one of these names needs it. A name may have wildcards. Throws InputError for a bad bound in one.
void ask_over_time(Scenario& scenario, std::span<const std::string> names, bool wants_series = false);

/// The stretch of a report's charts for a run that ends then: the scenario's own window if the page has room
/// for it, and else the shortest round one.
Time window_for_charts(const Scenario& scenario, Time end);

/// A copy that is measured in those stretches. Nothing if it has stretches already, or no known end.
std::optional<Scenario> with_stretches_for_charts(const Scenario& scenario);

/// The mean of each stretch over replications.
class SeriesTally {
 public:
  /// One run's `RunResult::series`.
  void add(std::span<const double> series);

  /// A run that had ended by some stretch adds 0 to its counts, and is left out of its other figures.
  [[nodiscard]] std::vector<double> means(std::span<const MetricName> row) const;

 private:
  std::vector<double> sums_;
  std::vector<std::uint32_t> samples_;
  double runs_ = 0;
};

}  // namespace acksim
