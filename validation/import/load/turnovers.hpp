#pragma once

#include <optional>
#include <vector>

#include "validation/import/load/traced_run.hpp"

namespace acksim::validation {

inline constexpr Time kLongestHandOver = 80ms;  // Forking a child takes longer.

/// The small delays of the traced machines. Each is unset if too few were seen.
struct Turnovers {
  /// The mean, from the end of the work to the next start, where the worker held a message already.
  std::optional<Time> gap;
  /// The median, from a publish to its start, where no slot had to come free.
  std::optional<Time> transit;
};

/// When this one of the run's attempts had nothing left to wait for but a slot; kNever if that does not show.
/// `is_throttled` is by task, for those whose messages may wait beside an empty slot anyway.
Time ready_since(const TracedRun& traced, std::size_t attempt, const std::vector<bool>& is_throttled);

Turnovers study_turnovers(const TracedRun& traced, const std::vector<bool>& is_throttled);

}  // namespace acksim::validation
