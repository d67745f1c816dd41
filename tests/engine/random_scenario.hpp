#pragma once

#include <cstdint>

#include "models/settings/scenario.hpp"

namespace acksim::testing {

/// A small scenario that draws from every feature at once, on either broker.
Scenario random_scenario(std::uint64_t seed);

}  // namespace acksim::testing
