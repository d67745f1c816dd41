#pragma once

#include <string>

#include "validation/import/import.hpp"
#include "validation/import/settings/system.hpp"

namespace acksim::validation {

/// Fills in the scenario of `imported`, from settings, a trace (which may be null) or both.
void make_scenario(SystemFacts facts, const Measurements* trace, const ImportOptions& options,
                   Imported& imported);

}  // namespace acksim::validation
