#pragma once

#include <filesystem>

#include "models/reading/section.hpp"

namespace acksim::reading {

/// The keys of a whole scenario.
const Section& scenario_section();

/// Reads and checks one cell. Sample files are looked for in `folder`.
void read_scenario(const Value& root, const std::filesystem::path& folder, Scenario& scenario);

}  // namespace acksim::reading
