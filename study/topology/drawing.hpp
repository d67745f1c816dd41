#pragma once

#include <string>
#include <string_view>

#include "models/settings/scenario.hpp"

namespace acksim::topology {

/// Tasks, queues, workers and the routes between them as one Graphviz graph, with the hazards marked.
/// `name` follows the title, to tell one case from another.
std::string draw_dot(const Scenario& scenario, std::string_view name = "");

}  // namespace acksim::topology
