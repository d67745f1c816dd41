#pragma once

#include "models/frameworks/celery/pools/in_process.hpp"

namespace acksim::celery::threads {

/// Threads beside the event loop, which they have no means to wake.
struct Pool : InProcessPool {
  using InProcessPool::InProcessPool;
  static constexpr PoolTraits kTraits{.name = "threads"};
};

}  // namespace acksim::celery::threads
