#pragma once

#include <optional>
#include <vector>

#include "validation/import/load/traced_run.hpp"

namespace acksim::validation {

/// What shows of prefork's forks: a slot that stays empty though its worker holds a message.
struct Stalls {
  /// By task: the share of its executions after which the child was replaced.
  std::vector<double> replaced;
  /// The usual wait for a worker's first further child. Unset if no message waited for one.
  std::optional<Time> growth;
};

/// `is_throttled` is by task, for those whose messages may wait beside an empty slot anyway.
Stalls find_stalls(const TracedRun& traced, const std::vector<bool>& is_throttled);

}  // namespace acksim::validation
