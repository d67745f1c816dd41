#pragma once

#include <vector>

#include "models/contract/kinds.hpp"
#include "models/frameworks/celery/policy.hpp"
#include "models/frameworks/celery/pools/traits.hpp"
#include "models/protocol/records.hpp"

namespace acksim::celery {

/// How often the main process sees to its pool, and how often it does while it drains.
inline constexpr Time kPoolTick = 5s;
inline constexpr Time kDrainLook = 500ms;

/// What the workers of one group have in common: their description, and what only Celery needs beside it.
struct App {
  const WorkerRules* rules = nullptr;
  const Settings* settings = nullptr;
  const Launch* launch = nullptr;
  const PoolTraits* pool = nullptr;
  Release release;
  bool has_remote_control = true;
  bool asks_to_share_window = false;

  [[nodiscard]] const TaskRules& rules_of(const Delivery& delivery) const {
    return rules->tasks[delivery.job().task];
  }

  /// How often it tries again after a refused connection. With retries turned off, kombu still makes one.
  [[nodiscard]] std::int64_t most_reconnects(bool is_first_connection) const {
    bool retries = settings->broker_connection_retry;
    if (is_first_connection && release.has_retry_on_startup)
      retries = settings->broker_connection_retry_on_startup.value_or(retries);
    return retries ? settings->broker_connection_max_retries : 1;
  }
};

}  // namespace acksim::celery
