#pragma once

#include <string>

// Both are made from the settings' declarations.
namespace acksim {

/// The JSON Schema of a scenario file, for editors.
std::string scenario_schema();

/// The text of docs/scenario-reference.md.
std::string scenario_reference();

}  // namespace acksim
