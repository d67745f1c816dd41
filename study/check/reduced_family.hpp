#pragma once

#include <cstdint>
#include <vector>

#include "models/settings/scenario.hpp"
#include "models/workload/lineage.hpp"

// Cuts down a task or a workflow that publishes others, together with all that it leads to.
namespace acksim::check {

inline constexpr std::int64_t kMostOfOneCall = 2;

/// The tasks that this end of the lineage leads to, with itself if it is one, in ascending order.
std::vector<TaskId> family_of(const Scenario& scenario, const workload::Lineage& lineage, std::uint32_t root);

/// Leaves one message or run of `root`, and no other arrivals. Every call is made, and none leads back to
/// what it came from. A call publishes at most `kMostOfOneCall` messages, and a group has as many.
void keep_one_family(Scenario& scenario, std::uint32_t root);

}  // namespace acksim::check
