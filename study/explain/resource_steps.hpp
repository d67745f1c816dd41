#pragma once

#include <string>
#include <utility>

#include "models/protocol/fact.hpp"
#include "models/settings/scenario.hpp"

namespace acksim::explain {

/// The sentence for a fact about an execution and a resource, and the setting behind it.
std::pair<std::string, std::string> tell_of_resource(const Fact& fact, const Scenario& scenario);

}  // namespace acksim::explain
