#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "models/settings/scenario.hpp"
#include "study/check/judge.hpp"

namespace acksim::check {

/// One decision, made for every task, worker or queue that it concerns.
struct Change {
  std::vector<std::string> settings;  // "PATH=VALUE"
  std::string price;                  // What it asks of its user, beyond what a run can show. May be empty.
  bool is_last_resort = false;
};

/// What changes are wanted for.
struct Needs {
  std::set<std::string> tasks;  // Only these, and the workers and queues that they reach, may be changed.
  std::set<Flaw> flaws;
  std::int64_t executions = 0;  // The most that a healthy message needs, with the faults of the check.
};

/// The changes that might help and that the scenario does not have already, the gentlest first.
std::vector<Change> possible_changes(const Scenario& scenario, const Needs& needs);

/// Those after which messages are stored safely, and their publishers wait for the broker.
std::vector<Change> changes_against_outages(const Scenario& scenario, const Needs& needs);

}  // namespace acksim::check
