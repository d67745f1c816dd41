#pragma once

#include "models/settings/scenario.hpp"

namespace acksim {

/// Whether Kubernetes replaces or scales the group's workers, so that one can start beside one that drains.
bool has_pods(const Scenario& scenario, std::uint32_t group);

/// Adds to `workers` the spares that are still missing there, such as "w+1": one for each pod that can be
/// draining while the group is at its full size.
void add_spare_workers(Scenario& scenario);

}  // namespace acksim
