#pragma once

#include <span>
#include <vector>

#include "study/topology/supply.hpp"

// How many messages the tasks and workflows of a scenario publish in their turn.
namespace acksim::topology {

/// What becomes of one message of a task, on average.
struct Prospects {
  double succeeded = 1;
  double executions = 1;
  double unstored = 0;  // Executions that fail only when they store their result.

  /// What follows a task is published before its result is stored.
  [[nodiscard]] double led_on() const { return succeeded + unstored; }
};

struct FanOut {
  /// By task: its own arrivals, and what others publish of it, as if that came together with its root.
  std::vector<Supply> supplies;
  std::vector<bool> is_endless;  // By task: one that publishes itself without end leads to it.
};

/// `prospects` is by task. If it is empty, every message succeeds at once.
FanOut fan_out(const Scenario& scenario, std::span<const Prospects> prospects = {});

/// Leaves only the messages that arrive by themselves, and takes away their keys and locks.
void cut_ties(Scenario& scenario);

}  // namespace acksim::topology
