#pragma once

#include <string>

#include "models/settings/scenario.hpp"

namespace acksim::tune {

/// As YAML, the parts of a group's Deployment and of KEDA's ScaledObject that the scenario states. Empty for
/// a group that is not run as pods.
std::string manifests_for(const Scenario& scenario, std::uint32_t index);

}  // namespace acksim::tune
