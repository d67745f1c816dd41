#pragma once

#include <cstdint>
#include <span>

#include "models/contract/description.hpp"

namespace acksim::topology {

/// The scenario with only these tasks and groups, both in ascending order, and the queues and resources that
/// they can touch. Each group has a fixed number of workers: its most, up to `most_of_group`. There are no
/// faults or deploys. A workflow stays if all its steps do, and a call or a link if what it publishes does.
Scenario part_of(const Description& description, std::span<const TaskId> tasks,
                 std::span<const std::uint32_t> groups, std::int64_t most_of_group = kUnlimited);

}  // namespace acksim::topology
