#pragma once

#include <string_view>

namespace acksim::celery {

/// What the reader and the description need to know of a pool.
struct PoolTraits {
  std::string_view name;      // As Celery's `--pool` takes it.
  bool has_children = false;  // Tasks run in processes that can die alone.
  bool blocks_loop = false;   // A running task keeps the worker from serving its connection.
};

}  // namespace acksim::celery
