#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "models/world/scenario.hpp"

namespace acksim::checker {

/// One decision, made for every task, worker or queue that it concerns.
struct Change {
  std::vector<std::string> settings;  // "PATH=VALUE"
  std::string price;                  // What it asks of its user, beyond what a run can show. May be empty.
  bool is_last_resort = false;
};

/// The changes that might help and that the scenario does not have already, the gentlest first.
/// `executions` is the most that a healthy message needs, with the faults of the check.
std::vector<Change> possible_changes(const Scenario& scenario, std::int64_t executions);

}  // namespace acksim::checker
