#pragma once

#include <string>

#include "study/run/cell_result.hpp"

// One figure of one cell, as a table for people shows it.
namespace acksim {

/// "212 ± 4 ms"; a lopsided interval is "0.02 (0.002 to 0.07)". A count that was never seen is a plain 0.
std::string describe(const Estimate& estimate, Unit unit);

/// Whether the metric is a latency or a wait, of all messages or of one task.
bool is_delay(const CellResult& cell, std::size_t metric);

/// Without its margin, with it, and as the difference from the baseline.
std::string mean_of(const CellResult& cell, std::size_t metric);
std::string figure_of(const CellResult& cell, std::size_t metric);
std::string difference_of(const CellResult& cell, std::size_t metric);

/// "normal", "stuck in 3 runs", "backlog grows", ...
std::string ending_of(const CellResult& cell);
bool ends_normally(const CellResult& cell);

}  // namespace acksim
