#pragma once

#include <cstdint>
#include <optional>

#include "models/protocol/form.hpp"
#include "models/protocol/names.hpp"
#include "sim/time.hpp"

namespace acksim::celery {

inline constexpr form::Span kSeconds{.bare = 1s};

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

  static void declare(auto& key) {
    using S = TaskOptions;
    key("max_retries", &S::max_retries, form::Whole{.or_none = true},
        "How often a task may retry. Redeliveries do not count.");
    key("default_retry_delay", &S::default_retry_delay, kSeconds,
        "The countdown of a retry that states none.");
    key("autoretry_for", &S::autoretry, form::Exceptions{},
        "With any exception listed, a `raise` failure retries.");
    key("retry_backoff", &S::retry_backoff, form::Backoff{},
        "The delay of the first automatic retry, which doubles with each. 0 is no backoff.");
    key("retry_backoff_max", &S::retry_backoff_max, kSeconds, "Where the backoff stops growing.");
    key("retry_jitter", &S::retry_jitter, form::Flag{},
        "Draws the delay as whole seconds from 0 to the backoff.");
    const auto follow = [&](const char* name, auto member, auto shape, const char* help) {
      key(name, member, shape, help).unset("the worker's setting");
    };
    follow("rate_limit", &S::rate_limit, form::RateLimit{}, "Overrides `task_default_rate_limit`.");
    follow("acks_late", &S::acks_late, form::Flag{}, "Overrides `task_acks_late`.");
    follow("reject_on_worker_lost", &S::reject_on_worker_lost, form::Flag{},
           "Overrides `task_reject_on_worker_lost`.");
    follow("acks_on_failure_or_timeout", &S::acks_on_failure_or_timeout, form::Flag{},
           "Overrides `task_acks_on_failure_or_timeout`.");
    const form::Span limit{.least = 1ms, .or_never = true, .bare = 1s};
    follow("time_limit", &S::time_limit, limit, "Overrides `task_time_limit`.");
    follow("soft_time_limit", &S::soft_time_limit, limit, "Overrides `task_soft_time_limit`.");
    key.accept(form::Pasted::Options);
  }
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

  static void declare(auto& key) {
    using S = Settings;
    const form::Span limit{.or_never = true, .bare = 1s, .zero_is_never = true};
    const form::Whole count{.least = 1, .or_none = true};
    key("task_acks_late", &S::task_acks_late, form::Flag{}, "Acks after the task, not as it starts.");
    key("task_reject_on_worker_lost", &S::task_reject_on_worker_lost, form::Flag{},
        "With late acks, requeues a task whose child process died.");
    key("task_acks_on_failure_or_timeout", &S::task_acks_on_failure_or_timeout, form::Flag{},
        "With late acks, acks a task that failed. Otherwise it is rejected.");
    key("task_time_limit", &S::task_time_limit, limit,
        "Kills and replaces the child of a task that runs this long.");
    key("task_soft_time_limit", &S::task_soft_time_limit, limit,
        "Raises an exception in a task that runs this long.");
    key("task_default_rate_limit", &S::task_default_rate_limit, form::RateLimit{},
        "For each task, on each worker. 0 is no limit.");
    key("worker_disable_rate_limits", &S::worker_disable_rate_limits, form::Flag{},
        "Ignores every rate limit.");
    key("worker_prefetch_multiplier", &S::worker_prefetch_multiplier, form::Whole{.most = 65535},
        "The window is this times the concurrency. 0 is no limit.");
    key("worker_disable_prefetch", &S::worker_disable_prefetch, form::Flag{},
        "On Redis, fetches only for a free child. It does nothing on RabbitMQ.");
    key("worker_enable_prefetch_count_reduction", &S::worker_enable_prefetch_count_reduction, form::Flag{},
        "After a reconnection, narrows the window while old tasks still run.");
    key("worker_eta_task_limit", &S::worker_eta_task_limit, count,
        "Caps the window that grows for countdowns.");
    key("worker_max_tasks_per_child", &S::worker_max_tasks_per_child, count,
        "Replaces a child after so many tasks.");
    key("worker_soft_shutdown_timeout", &S::worker_soft_shutdown_timeout, kSeconds,
        "How long a cold shutdown first waits for running tasks.");
    key("worker_enable_soft_shutdown_on_idle", &S::worker_enable_soft_shutdown_on_idle, form::Flag{},
        "An idle worker waits for that too.");
    key("worker_cancel_long_running_tasks_on_connection_loss",
        &S::worker_cancel_long_running_tasks_on_connection_loss, form::Flag{},
        "Terminates late-ack tasks when the connection is lost.");
    key("worker_deduplicate_successful_tasks", &S::worker_deduplicate_successful_tasks, form::Flag{},
        "With late acks, skips a redelivered task whose success is stored.");
    key("broker_heartbeat", &S::broker_heartbeat, kSeconds, "The AMQP heartbeat timeout. 0 turns it off.");
    key("broker_channel_error_retry", &S::broker_channel_error_retry, form::Flag{},
        "Reconnects when the broker closes the channel, instead of exiting.");
  }
};

/// What the worker's command line and environment say.
struct Launch {
  Version version{5, 6};
  bool without_heartbeat = false;
  bool without_gossip = false;
  bool without_mingle = false;
  bool term_means_quit = false;  // REMAP_SIGTERM=SIGQUIT

  static void declare(auto& key) {
    using S = Launch;
    key("version", &S::version, form::Release{5, 0},
        "Celery's. It picks the rules that differ between releases.");
    key("flags", form::Flags{},
        "Of `celery worker`. These matter: `--without-heartbeat`, `--without-gossip`, `--without-mingle`.");
    key("environment", form::Environment{},
        "Its variables. `REMAP_SIGTERM = \"SIGQUIT\"` makes TERM a cold shutdown.");
  }
};

}  // namespace acksim::celery
