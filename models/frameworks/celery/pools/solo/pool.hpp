#pragma once

#include "models/frameworks/celery/pools/in_process.hpp"

namespace acksim::celery::solo {

/// One task at a time, called by the event loop as it reads the message.
struct Pool : InProcessPool {
  using InProcessPool::InProcessPool;
  static constexpr PoolTraits kTraits{.name = "solo", .blocks_loop = true};
};

}  // namespace acksim::celery::solo
