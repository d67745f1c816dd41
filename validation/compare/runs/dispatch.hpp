#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "validation/compare/runs/observed_run.hpp"

// How a run handed its work out. Most of these figures follow from the rules, whichever way its races went.
namespace acksim::validation {

/// Fills in `gaps`, `split`, `overtaking`, `slots`, `parked` and each message's `order`.
void summarize_dispatch(ObservedRun& run);

/// For each row, the row that its worker started before it; kNone for a worker's first.
std::vector<std::uint32_t> predecessors(std::span<const Attempt> rows);

}  // namespace acksim::validation
