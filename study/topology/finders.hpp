#pragma once

#include <vector>

#include "study/topology/hazards.hpp"
#include "study/topology/routes.hpp"

// The parts of `find_hazards`. Each adds to `found`.
namespace acksim::topology {

void find_unbounded_cycles(const Description& description, const Routes& routes, std::vector<Hazard>& found);

void find_outlasted_timeouts(const Description& description, const Routes& routes,
                             std::vector<Hazard>& found);

}  // namespace acksim::topology
