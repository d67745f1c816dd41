#pragma once

#include <span>
#include <vector>

#include "study/check/reduced_scenario.hpp"

namespace acksim::check {

/// Reduced scenarios that differ only in their names need one search between them. For the first of each
/// such set this gives the whole set, and for the others nothing.
std::vector<std::vector<std::size_t>> twins_among(std::span<const ReducedScenario> reductions,
                                                  const CheckOptions& options);

}  // namespace acksim::check
