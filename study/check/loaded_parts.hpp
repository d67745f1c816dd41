#pragma once

#include <vector>

#include "study/check/reduced_scenario.hpp"

namespace acksim::check {

/// Tasks that share workers, queues or resources, with their whole fleet and their real rate of arrivals.
struct LoadedPart {
  ReducedScenario reduced;
  Time from{};                // Where in the original workload it begins.
  bool is_shortened = false;  // It has only a busy stretch of a long workload.
};

/// The independent parts of the scenario that have a watched task. Their arrivals end by `until`, and each
/// run goes on until nothing is left to do.
std::vector<LoadedPart> loaded_parts(const Scenario& scenario, const CheckOptions& options);

}  // namespace acksim::check
