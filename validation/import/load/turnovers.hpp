#pragma once

#include <optional>
#include <vector>

#include "validation/import/load/traced_run.hpp"

namespace acksim::validation {

/// What came between one execution and the next, where the worker held a message already.
struct Turnovers {
  /// The mean, from the end of the work. Unset if too few were seen.
  std::optional<Time> gap;
  /// By task: the share of its executions after which the slot stayed empty, as when the child is replaced.
  std::vector<double> stalls;
};

/// `is_throttled` is by task, for those whose messages may wait beside an empty slot anyway.
Turnovers study_turnovers(const TracedRun& traced, const std::vector<bool>& is_throttled);

}  // namespace acksim::validation
