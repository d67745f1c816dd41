#pragma once

#include <string>

#include "models/formats/value.hpp"
#include "models/settings/scenario.hpp"

namespace acksim {

/// The table that reads back as this scenario, also one that a program has built or changed.
/// Defaults are left out, and sample files are written in.
Value to_value(const Scenario& scenario);

inline std::string to_toml(const Scenario& scenario) { return to_toml(to_value(scenario)); }

/// Every setting that applies, defaults included, under its key in a scenario file. Times are seconds and
/// "never", "no limit" and "unset" are NaN, which `as_json` makes null.
Value to_resolved_value(const Scenario& scenario);

}  // namespace acksim
