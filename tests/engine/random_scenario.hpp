#pragma once

#include <cstdint>

#include "models/settings/scenario.hpp"
#include "tests/engine/dice.hpp"

namespace acksim::testing {

/// A small scenario of queues, tasks, workers and faults, on either broker. Its facts are fingerprinted.
Scenario random_scenario(std::uint64_t seed);

/// The same, with every other feature drawn into it.
Scenario random_mix(std::uint64_t seed);

// random_pools.cpp
void draw_pools(Scenario& scenario, Dice& dice);

// random_ties.cpp
void draw_ties(Scenario& scenario, Dice& dice);
/// It lists the scheduled times, and so comes after all that changes the workers.
void draw_schedules(Scenario& scenario, Dice& dice);

// random_sqs.cpp
/// For one that is on Redis.
void move_to_sqs(Scenario& scenario, Dice& dice);

}  // namespace acksim::testing
