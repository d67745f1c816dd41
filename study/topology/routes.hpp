#pragma once

#include <cstdint>
#include <vector>

#include "models/contract/description.hpp"

namespace acksim::topology {

/// Where messages can go, by the settings alone.
struct Routes {
  std::vector<std::vector<QueueId>> published;        // By task: the queues it is published to.
  std::vector<std::vector<QueueId>> reached;          // By task: those, and all that they dead-letter to.
  std::vector<std::vector<TaskId>> visitors;          // By queue: the tasks that reach it.
  std::vector<std::vector<std::uint32_t>> consumers;  // By queue: the groups that take from it.
  std::vector<std::vector<QueueId>> cycles;           // Of dead-letter routes, each in the order of travel.

  [[nodiscard]] bool is_consumed(QueueId queue) const { return !consumers[queue].empty(); }
};

/// In ascending order.
std::vector<std::uint32_t> distinct(std::vector<std::uint32_t> ids);

Routes trace_routes(const Description& description);

/// How many unacked messages one worker of the group can collect from the queues that get any; may be
/// kUnlimited.
std::int64_t fillable_window(const Description& description, const Routes& routes, std::uint32_t index);

/// Queues and groups that compete with one another: a connected component of who consumes what.
struct Subsystem {
  std::vector<QueueId> queues;
  std::vector<std::uint32_t> groups;
};

/// Every consumed queue is in exactly one subsystem.
std::vector<Subsystem> find_subsystems(const Scenario& scenario, const Routes& routes);

}  // namespace acksim::topology
