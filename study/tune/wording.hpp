#pragma once

#include <string>
#include <vector>

#include "study/tune/tune.hpp"

// What the table and the page both say of a tuning. Nothing here is wrapped.
namespace acksim::tune {

/// The headings come first. Empty where there is nothing to show.
using Rows = std::vector<std::vector<std::string>>;

/// "Looking for the least workers.w.count, then the least latency_p95, with latency_p95 < 2s."
std::string question_sentence(const Tuning& tuning);

/// Each metric of the answer, or else of the closest miss, beside its requirement.
Rows figure_rows(const Tuning& tuning);

std::string front_heading(const Tuning& tuning);

/// The points around the answer, with the keys and metrics that differ between them. The last column is a
/// remark.
Rows front_rows(const Tuning& tuning);

/// What the check confirmed, the notes, and what the search cost.
std::vector<std::string> closing_sentences(const Tuning& tuning);

}  // namespace acksim::tune
