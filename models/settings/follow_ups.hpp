#pragma once

#include <algorithm>

#include "models/settings/scenario.hpp"

namespace acksim::workload {

/// Whether any task publishes another, or is part of a workflow.
inline bool has_follow_ups(const Scenario& scenario) {
  return !scenario.workflows.empty() || std::ranges::any_of(scenario.tasks, &Task::publishes_others);
}

}  // namespace acksim::workload
