#pragma once

#include <span>

#include "validation/import/source.hpp"

namespace acksim::validation {

/// Rates, runtimes and depths, as measurements that have one run and no attempts.
Measurements read_dashboards(std::span<const Source* const> sources, const ReadOptions& options);

/// Gives a trace the depths that dashboards show over the same time.
void add_depths(const Measurements& dashboards, Measurements& trace);

}  // namespace acksim::validation
