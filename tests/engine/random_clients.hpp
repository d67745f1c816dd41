#pragma once

#include "models/settings/scenario.hpp"
#include "tests/engine/dice.hpp"

namespace acksim::testing {

/// Sometimes gives plain consumers what client libraries do: retries, delays, limits, polls and graceful
/// stops.
void draw_clients(Scenario& scenario, Dice& dice);

}  // namespace acksim::testing
