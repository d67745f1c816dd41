#pragma once

#include "models/settings/scenario.hpp"
#include "tests/engine/dice.hpp"

namespace acksim::testing {

/// Sometimes puts a group on Kubernetes, and gives tasks dependencies. It adds the spare workers, so no draw
/// after it may change the fleet.
void draw_production(Scenario& scenario, Dice& dice);

/// Lets RabbitMQ or Redis fail, once or twice.
void draw_outages(Scenario& scenario, Dice& dice);

}  // namespace acksim::testing
