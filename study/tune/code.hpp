#pragma once

#include <span>
#include <string>

#include "models/scenario/document.hpp"

namespace acksim::tune {

/// Code that puts the varied settings in force, with the concurrency, window and acks that they were found
/// with.
std::string code_for(const Scenario& scenario, std::span<const Parameter> varied);

/// "workers.w.count=12, workers.w.prefetch=1"
std::string as_assignments(std::span<const Parameter> parameters);

}  // namespace acksim::tune
