#pragma once

#include <filesystem>

#include "models/reading/section.hpp"

namespace acksim::reading {

/// The keys of a whole scenario.
const Section& scenario_section();

/// Reads and checks one cell. Sample files are looked for in `folder`.
void read_scenario(const Value& root, const std::filesystem::path& folder, Scenario& scenario);

/// A cell's table with command lines, old names and the like put into the declared keys. What is wrong is
/// left for `read_scenario` to tell.
Value translated(Value root, std::vector<std::string>* notes = nullptr);

}  // namespace acksim::reading
