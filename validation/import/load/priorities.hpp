#pragma once

#include <vector>

#include "validation/import/load/traced_run.hpp"

namespace acksim::validation {

/// No event shows the priority that a caller gave. But a worker receives the messages of one queue in their
/// order, so those that keep overtaking others have a higher one.
///
/// By message number: its level, from 0 for the least urgent. Empty if nothing overtakes.
std::vector<std::uint8_t> find_priority_levels(const TracedRun& traced);

}  // namespace acksim::validation
