#pragma once

#include <cstdint>
#include <optional>

#include "models/protocol/names.hpp"
#include "sim/time.hpp"

namespace acksim::celery {

/// The options of one task. An unset one follows the worker's `task_...` setting.
struct TaskOptions {
  std::int64_t max_retries = 3;  // May be kUnlimited.
  Time default_retry_delay = 180s;
  bool autoretry = false;  // `autoretry_for` lists something.
  double retry_backoff = 0;
  Time retry_backoff_max = 600s;
  bool retry_jitter = true;
  std::optional<double> rate_limit;  // Tasks a second; 0 is no limit.
  std::optional<bool> acks_late;
  std::optional<bool> reject_on_worker_lost;
  std::optional<bool> acks_on_failure_or_timeout;
  std::optional<Time> time_limit;
  std::optional<Time> soft_time_limit;
};

struct Settings {
  bool task_acks_late = false;
  bool task_reject_on_worker_lost = false;
  bool task_acks_on_failure_or_timeout = true;
  Time task_time_limit = kNever;
  Time task_soft_time_limit = kNever;
  double task_default_rate_limit = 0;  // Tasks a second; 0 is no limit.
  bool worker_disable_rate_limits = false;
  std::int64_t worker_prefetch_multiplier = 4;
  bool worker_disable_prefetch = false;
  bool worker_enable_prefetch_count_reduction = true;
  std::int64_t worker_eta_task_limit = kUnlimited;
  std::int64_t worker_max_tasks_per_child = kUnlimited;
  Time worker_soft_shutdown_timeout = 0s;
  bool worker_enable_soft_shutdown_on_idle = false;
  bool worker_cancel_long_running_tasks_on_connection_loss = false;
  bool worker_deduplicate_successful_tasks = false;
  Time broker_heartbeat = 120s;
  bool broker_channel_error_retry = false;
};

/// What the worker's command line and environment say.
struct Launch {
  Version version{5, 6};
  bool without_heartbeat = false;
  bool without_gossip = false;
  bool without_mingle = false;
  bool term_means_quit = false;  // REMAP_SIGTERM=SIGQUIT
};

}  // namespace acksim::celery
