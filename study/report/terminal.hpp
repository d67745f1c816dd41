#pragma once

#include <atomic>
#include <span>
#include <string>

#include "study/run/cell_result.hpp"

namespace acksim::report {

/// What `run --timeline` prints: each cell's notable run on one scale, within the page's width. Of a long
/// run it draws the beginning, and says so.
std::string draw_timelines(std::span<const CellResult> cells, const std::atomic<bool>* interrupt = nullptr);

}  // namespace acksim::report
