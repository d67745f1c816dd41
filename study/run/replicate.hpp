#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "study/run/pairing.hpp"
#include "study/run/run.hpp"

namespace acksim {

/// What the replications of one cell are run with.
struct Replicating {
  const RunOptions* options = nullptr;
  std::size_t jobs = 1;
  const Baseline* baseline = nullptr;
  std::vector<double>* rows = nullptr;  // Receives the first rows, of a cell that is to be the baseline.
  std::function<void(double share)> progress;  // Of this cell.
};

/// A result with its names but no figures yet. Throws InputError if `[expect]` or a precision names no
/// metric.
CellResult blank_result(Cell cell, std::size_t index, const RunOptions& options, MetricSets& sets);

/// Runs the replications and fills in the figures. False if interrupted.
bool replicate(CellResult& result, const Replicating& with);

}  // namespace acksim
