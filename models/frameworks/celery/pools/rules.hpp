#pragma once

#include "models/contract/kinds.hpp"
#include "models/frameworks/celery/pools/traits.hpp"

// What the choice of a pool means outside a run.
namespace acksim::celery {

/// Makes the group's concurrency the most tasks that a worker runs at one time.
void finish_pool(const reading::Input& worker, const PoolTraits& pool, WorkerGroup& group);

/// Refuses what is not modelled on this pool.
void check_pool(const reading::Input& worker, const PoolTraits& pool, const Description& description,
                std::uint32_t group);

/// Amends rules that are otherwise complete.
void describe_pool(const PoolTraits& pool, const BrokerRules& broker, const WorkerGroup& group,
                   WorkerRules& rules);

}  // namespace acksim::celery
