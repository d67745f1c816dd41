#pragma once

#include "validation/compare/judging/comparison.hpp"

namespace acksim::validation {

/// Fills in the figures, checks and curves.
void add_results(Validation& validation, const Evidence& evidence, const Comparison& comparison);

}  // namespace acksim::validation
