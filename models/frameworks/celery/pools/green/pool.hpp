#pragma once

#include "models/frameworks/celery/pools/in_process.hpp"

// A greenlet for each task.
namespace acksim::celery::green {

struct Gevent : InProcessPool {
  using InProcessPool::InProcessPool;
  static constexpr PoolTraits kTraits{.name = "gevent",
                                      .is_green = true,
                                      .has_hard_limit = true,
                                      .can_cancel = true,
                                      .counts_only_busy_slots = true};
};

struct Eventlet : InProcessPool {
  using InProcessPool::InProcessPool;
  static constexpr PoolTraits kTraits{.name = "eventlet", .is_green = true, .can_cancel = true};
};

}  // namespace acksim::celery::green
