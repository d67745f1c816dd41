#pragma once

#include "validation/compare/runs/observed_run.hpp"

namespace acksim::validation {

/// How unlike a simulation a real run is: 0 for the same, and about 1 for each respect in which it is wholly
/// different. It ranks simulations and causes, and decides no verdict.
double unlikeness(const ObservedRun& real, const ObservedRun& simulated, const Coverage& coverage);

}  // namespace acksim::validation
