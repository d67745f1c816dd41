#pragma once

#include "validation/import/traces/metric_series.hpp"

namespace acksim::validation {

/// Without its name, a sum of counters is known by being whole and hardly ever falling.
bool is_counter(const MetricSeries& series);

/// Refuses series that would give a wrong load if they were added up and laid side by side.
void check_series(const AllSeries& all);

}  // namespace acksim::validation
