#pragma once

#include <map>
#include <optional>

#include "study/theory/cohorts.hpp"

namespace acksim::theory {

/// What one published message brings to one queue, on average. Work is in seconds, before any slowdown.
struct Traffic {
  double first_publishes = 0;
  double entries = 0;  // Also by retries, requeues and dead-lettering.
  double executions = 0;
  Moments work;  // Summed over the executions.
};

/// The mean life of one message of a task. Where it can go round for ever, its traffic is infinite.
struct Journey {
  std::map<QueueId, Traffic> traffic;
  double succeeded = 0;
  double unstored = 0;  // Executions that run to their end, and then cannot store their result.

  [[nodiscard]] double executions() const;
};

/// Solves the traffic equations over a message's queue, executions, retries and returns. Failures with a
/// `during` are left out. Empty if those counters have too many combinations.
std::optional<Journey> journey_of(const Description& description, const topology::Routes& routes, TaskId task,
                                  double messages);

}  // namespace acksim::theory
