#pragma once

#include <span>

#include "study/tune/ledger.hpp"

// What is shown beside the answer, once the search is over.
namespace acksim::tune {

/// Runs the most promising setting of the two levels before the answer's, and the answer's other values at
/// some dearer levels.
void extend_front(Ledger& ledger, std::span<const Settings> levels, std::size_t level, const Trial& answer);

/// Runs those that lasted longest before an early stop: so many overall, and as many of evenly spaced levels.
void seek_closest_miss(Ledger& ledger, std::span<const Settings> levels, std::size_t candidates);

/// Fills in the front, the closest miss and the effort. `answer` may be null.
void sum_up(Ledger& ledger, const Trial* answer, Tuning& tuning);

}  // namespace acksim::tune
