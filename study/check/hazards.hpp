#pragma once

#include <vector>

#include "study/check/check.hpp"

namespace acksim::check {

/// The flaws of the topology that threaten a checked property of a watched task.
std::vector<topology::Hazard> hazards_of(const Scenario& scenario, const CheckOptions& options);

}  // namespace acksim::check
