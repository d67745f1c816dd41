#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "models/frameworks/celery/pools/traits.hpp"
#include "models/protocol/names.hpp"
#include "models/settings/form.hpp"
#include "sim/time.hpp"

namespace acksim::celery {

inline constexpr form::Span kSeconds{.bare = 1s};

// Values with a syntax of Celery's own; see keys.cpp.
struct BackoffForm {};
struct ExceptionsForm {};
struct RateLimitForm {};
struct ResultBackendForm {};
struct ResultExpiryForm {};
struct EnvironmentForm {};
struct FlagsForm {};
struct PoolAutoscaleForm {};

/// The options of one task. An unset one follows the worker's `task_...` setting.
struct TaskOptions {
  std::int64_t max_retries = 3;  // May be kUnlimited.
  Time default_retry_delay = 180s;
  std::vector<std::string> autoretry_for;
  std::vector<std::string> dont_autoretry_for;
  double retry_backoff = 0;
  Time retry_backoff_max = 600s;
  bool retry_jitter = true;
  std::optional<double> rate_limit;  // Tasks a second; 0 is no limit.
  std::optional<bool> acks_late;
  std::optional<bool> reject_on_worker_lost;
  std::optional<bool> acks_on_failure_or_timeout;
  std::optional<bool> acks_on_failure;
  std::optional<bool> acks_on_timeout;
  std::optional<bool> ignore_result;
  std::optional<bool> store_errors_even_if_ignored;
  std::optional<Time> time_limit;
  std::optional<Time> soft_time_limit;

  static void declare(auto& key) {
    using S = TaskOptions;
    key("max_retries", &S::max_retries, form::Whole{.or_none = true},
        "How often a task may retry. Redeliveries do not count.");
    key("default_retry_delay", &S::default_retry_delay, kSeconds,
        "The delay of a retry that has no countdown of its own.");
    key("autoretry_for", &S::autoretry_for, ExceptionsForm{},
        "A `raise` failure retries if any exception but Celery's own is listed. `Exception` also catches "
        "`SoftTimeLimitExceeded` and `Reject`.");
    key("dont_autoretry_for", &S::dont_autoretry_for, ExceptionsForm{},
        "Exceptions that `autoretry_for` does not retry.");
    key("retry_backoff", &S::retry_backoff, BackoffForm{},
        "The delay of the first automatic retry, which doubles with each. 0 is no backoff.");
    key("retry_backoff_max", &S::retry_backoff_max, kSeconds, "Where the backoff stops growing.");
    key("retry_jitter", &S::retry_jitter, form::Flag{},
        "Draws the delay as whole seconds from 0 to the backoff.");
    const auto follow = [&](const char* name, auto member, auto shape, const char* help) {
      key(name, member, shape, help).unset("the worker's setting");
    };
    follow("rate_limit", &S::rate_limit, RateLimitForm{}, "Overrides `task_default_rate_limit`.");
    follow("acks_late", &S::acks_late, form::Flag{}, "Overrides `task_acks_late`.");
    follow("reject_on_worker_lost", &S::reject_on_worker_lost, form::Flag{},
           "Overrides `task_reject_on_worker_lost`.");
    follow("acks_on_failure_or_timeout", &S::acks_on_failure_or_timeout, form::Flag{},
           "Overrides `task_acks_on_failure_or_timeout`.");
    follow("acks_on_failure", &S::acks_on_failure, form::Flag{}, "Overrides `task_acks_on_failure`.");
    follow("acks_on_timeout", &S::acks_on_timeout, form::Flag{}, "Overrides `task_acks_on_timeout`.");
    follow("ignore_result", &S::ignore_result, form::Flag{}, "Overrides `task_ignore_result`.");
    follow("store_errors_even_if_ignored", &S::store_errors_even_if_ignored, form::Flag{},
           "Overrides `task_store_errors_even_if_ignored`.");
    const form::Span limit{.least = 1ms, .or_never = true, .bare = 1s};
    follow("time_limit", &S::time_limit, limit, "Overrides `task_time_limit`.");
    follow("soft_time_limit", &S::soft_time_limit, limit, "Overrides `task_soft_time_limit`.");
  }
};

struct Settings {
  bool task_acks_late = false;
  bool task_reject_on_worker_lost = false;
  bool task_acks_on_failure_or_timeout = true;
  std::optional<bool> task_acks_on_failure;
  std::optional<bool> task_acks_on_timeout;
  bool task_ignore_result = false;
  bool task_store_errors_even_if_ignored = false;
  std::string result_backend;  // Its scheme alone, since an address may hold a password. Empty if unstated.
  Time result_expires = 24h;
  Time task_time_limit = kNever;
  Time task_soft_time_limit = kNever;
  double task_default_rate_limit = 0;  // Tasks a second; 0 is no limit.
  bool worker_disable_rate_limits = false;
  std::int64_t worker_prefetch_multiplier = 4;
  bool worker_disable_prefetch = false;
  bool worker_enable_prefetch_count_reduction = true;
  std::int64_t worker_eta_task_limit = kUnlimited;
  std::int64_t worker_max_tasks_per_child = kUnlimited;
  std::int64_t worker_max_memory_per_child = kUnlimited;  // KiB; 0 is no limit too.
  Time worker_soft_shutdown_timeout = 0s;
  bool worker_enable_soft_shutdown_on_idle = false;
  bool worker_cancel_long_running_tasks_on_connection_loss = false;
  bool worker_deduplicate_successful_tasks = false;
  Time broker_heartbeat = 120s;
  bool broker_channel_error_retry = false;
  bool broker_connection_retry = true;
  std::optional<bool> broker_connection_retry_on_startup;
  std::int64_t broker_connection_max_retries = 100;
  bool worker_enable_remote_control = true;
  std::optional<bool> control_queue_exclusive;
  bool control_queue_durable = false;
  std::optional<bool> event_queue_exclusive;
  bool event_queue_durable = false;

  static void declare(auto& key) {
    using S = Settings;
    const form::Span limit{.or_never = true, .bare = 1s, .zero_is_never = true};
    const form::Whole count{.least = 1, .or_none = true};
    key("task_acks_late", &S::task_acks_late, form::Flag{}, "Acks after the task, not as it starts.");
    key("task_reject_on_worker_lost", &S::task_reject_on_worker_lost, form::Flag{},
        "With late acks, requeues a task whose child process died.");
    key("task_acks_on_failure_or_timeout", &S::task_acks_on_failure_or_timeout, form::Flag{},
        "With late acks, acks a task that failed. Otherwise it is rejected.");
    key("task_acks_on_failure", &S::task_acks_on_failure, form::Flag{},
        "From 5.7, the same for an exception, a soft limit or a lost child.")
        .unset("as `task_acks_on_failure_or_timeout`");
    key("task_acks_on_timeout", &S::task_acks_on_timeout, form::Flag{},
        "From 5.7, the same for a hard limit. Otherwise the task is requeued.")
        .unset("as `task_acks_on_failure_or_timeout`");
    key("task_ignore_result", &S::task_ignore_result, form::Flag{},
        "Stores no state, so nothing can be deduplicated.");
    key("task_store_errors_even_if_ignored", &S::task_store_errors_even_if_ignored, form::Flag{},
        "Still stores the states other than SUCCESS.");
    key("result_backend", &S::result_backend, ResultBackendForm{},
        "Only its kind is read. Workers cannot look up a result in `rpc://`.")
        .unset("one that all workers share");
    key("result_expires", &S::result_expires, ResultExpiryForm{},
        "How long a backend other than a database or a folder keeps a result.");
    key("task_time_limit", &S::task_time_limit, limit,
        "Kills and replaces the child of a task that runs this long. On gevent it raises in the task; other "
        "pools ignore it.");
    key("task_soft_time_limit", &S::task_soft_time_limit, limit,
        "Raises an exception in a task that runs this long. Only prefork has it.");
    key("task_default_rate_limit", &S::task_default_rate_limit, RateLimitForm{},
        "For each task, on each worker. 0 is no limit.");
    key("worker_disable_rate_limits", &S::worker_disable_rate_limits, form::Flag{},
        "Ignores every rate limit.");
    key("worker_prefetch_multiplier", &S::worker_prefetch_multiplier, form::Whole{.most = 65535},
        "The worker's prefetch is this times its concurrency. 0 is no limit.");
    key("worker_disable_prefetch", &S::worker_disable_prefetch, form::Flag{},
        "On Redis, fetches only for a free child. It does nothing on other brokers.");
    key("worker_enable_prefetch_count_reduction", &S::worker_enable_prefetch_count_reduction, form::Flag{},
        "After a reconnection, narrows the window while old tasks still run.");
    key("worker_eta_task_limit", &S::worker_eta_task_limit, count,
        "Caps the prefetch, which otherwise grows by one for each countdown.");
    key("worker_max_tasks_per_child", &S::worker_max_tasks_per_child, count,
        "Replaces a child after so many tasks.");
    key("worker_max_memory_per_child", &S::worker_max_memory_per_child, form::Whole{.or_none = true},
        "In KiB. Replaces a child after a task, if its size has ever been above this.");
    key("worker_soft_shutdown_timeout", &S::worker_soft_shutdown_timeout, kSeconds,
        "How long a cold shutdown first waits for running tasks.");
    key("worker_enable_soft_shutdown_on_idle", &S::worker_enable_soft_shutdown_on_idle, form::Flag{},
        "An idle worker also waits for `worker_soft_shutdown_timeout`.");
    key("worker_cancel_long_running_tasks_on_connection_loss",
        &S::worker_cancel_long_running_tasks_on_connection_loss, form::Flag{},
        "Terminates late-ack tasks when the connection is lost.");
    key("worker_deduplicate_successful_tasks", &S::worker_deduplicate_successful_tasks, form::Flag{},
        "With late acks, skips a redelivered task whose success is stored.");
    key("broker_heartbeat", &S::broker_heartbeat, kSeconds, "The AMQP heartbeat timeout. 0 turns it off.");
    key("broker_channel_error_retry", &S::broker_channel_error_retry, form::Flag{},
        "Reconnects when the broker closes the channel, instead of exiting.");
    key("broker_connection_retry", &S::broker_connection_retry, form::Flag{},
        "Reconnects when the connection is lost, instead of exiting.");
    key("broker_connection_retry_on_startup", &S::broker_connection_retry_on_startup, form::Flag{},
        "From 5.3, the same for its first connection. Without it the worker tries twice.")
        .unset("as `broker_connection_retry`");
    key("broker_connection_max_retries", &S::broker_connection_max_retries, form::Whole{.or_none = true},
        "How often it tries again after a refused connection, before it exits.");
    key("worker_enable_remote_control", &S::worker_enable_remote_control, form::Flag{},
        "Declares a control queue, as mingle does too.");
    key("control_queue_exclusive", &S::control_queue_exclusive, form::Flag{},
        "RabbitMQ 4.3 refuses a control queue that is neither exclusive nor durable.")
        .unset("true from 5.7");
    key("control_queue_durable", &S::control_queue_durable, form::Flag{},
        "Makes that queue durable instead of exclusive.");
    key("event_queue_exclusive", &S::event_queue_exclusive, form::Flag{}, "The same for the queue of gossip.")
        .unset("true from 5.7");
    key("event_queue_durable", &S::event_queue_durable, form::Flag{},
        "Makes that queue durable instead of exclusive.");
  }
};

/// A place in the catalog's list of pools.
enum class PoolIndex : std::uint8_t {};

/// What the worker's command line and environment say.
struct Launch {
  Version version{5, 6};
  bool without_heartbeat = false;
  bool without_gossip = false;
  bool without_mingle = false;
  bool term_means_quit = false;  // REMAP_SIGTERM=SIGQUIT
  PoolIndex pool{};
  std::optional<PoolAutoscale> pool_autoscale;
  bool beat = false;
};

}  // namespace acksim::celery
