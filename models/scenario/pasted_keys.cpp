// The real keys that are not modelled, and when each would change an outcome.
#include <array>

#include "models/scenario/pasted.hpp"

namespace acksim::reading {
namespace {

using form::Pasted;

constexpr std::string_view kRemove = "remove it; the prediction is then for a system without it";
constexpr std::string_view kRoute =
    "say where messages go with tasks.NAME.queue, and who takes them with workers.NAME.queues";

constexpr PastedKeys local(Pasted table, std::string_view names) {
  return {.table = table, .names = names, .harmless = "*", .is_local = true};
}

constexpr auto kPastedKeys = std::to_array<PastedKeys>({
    {Pasted::Arguments,
     "x-queue-mode x-queue-version x-queue-master-locator x-queue-leader-locator "
     "x-quorum-initial-group-size x-quorum-target-group-size x-max-in-memory-length x-max-in-memory-bytes "
     "x-ha-policy",
     "*"},
    {Pasted::Arguments, "x-dead-letter-strategy", "at-most-once", kRemove},
    {Pasted::Arguments, "x-max-length-bytes", "", "messages have no size here: state it as x-max-length"},
    {Pasted::Arguments, "x-expires x-max-age x-stream-* x-delayed-retry-* x-consumer-disconnected-timeout",
     "", kRemove},

    {Pasted::Options, "typing serializer compression track_started send_events trail resultrepr_maxsize",
     "*"},
    local(Pasted::Options, "name bind shared lazy throws pydantic*"),
    {Pasted::Options, "base",
     "none Task celery.Task celery.app.task.Task celery.app.task:Task DjangoTask "
     "celery.contrib.django.task.DjangoTask",
     "remove it, and state here the options that the class sets", Matters::Always, true},
    {Pasted::Options, "backend", "none", "a success is looked up in result_backend alone: remove it",
     Matters::Deduplication, true},
    {Pasted::Options, "queue exchange routing_key", "none", kRoute},
    {Pasted::Options, "priority expires countdown", "none",
     "move it out of options, into the task's own table"},
    {Pasted::Options, "retry_kwargs", "{} none", "use options.max_retries and options.default_retry_delay"},

    local(Pasted::Settings,
          "imports include beat_* result_* cache_* cassandra_* s3_* azureblockblob_* gcs_* couchbase_* "
          "arangodb_* mongodb_* cosmosdbsql_* dynamodb_* redis_* elasticsearch_* database_* security_* "
          "override_backends deprecated_settings worker_state_db worker_autoscaler"),
    local(Pasted::Settings,
          "broker_url broker_read_url broker_write_url broker_transport broker_host broker_port broker_user "
          "broker_password broker_vhost broker_use_ssl broker_login_method broker_failover_strategy "
          "control_exchange event_exchange event_queue_prefix task_default_queue task_default_exchange "
          "task_default_routing_key"),
    {Pasted::Settings,
     "accept_content enable_utc timezone control_queue_ttl control_queue_expires event_queue_ttl "
     "event_queue_expires event_serializer broker_pool_limit broker_pool_acquire_timeout "
     "broker_native_delayed_delivery_queue_type",
     "*"},
    {Pasted::Settings,
     "task_serializer task_compression task_protocol task_track_started task_send_sent_event "
     "task_store_eager_result task_eager_propagates task_remote_tracebacks task_create_missing_queues "
     "task_inherit_parent_priority task_default_delivery_mode task_allow_error_cb_on_chord_header "
     "task_repr_maxlevels",
     "*"},
    // The prefork pool on an event loop has no use for worker_lost_wait, worker_pool_putlocks and
    // worker_timer_precision.
    {Pasted::Settings,
     "worker_send_task_events worker_hijack_root_logger worker_log_color worker_log_format "
     "worker_task_log_format worker_redirect_stdouts worker_redirect_stdouts_level worker_lost_wait "
     "worker_direct worker_pool_restarts worker_pool_putlocks worker_proc_alive_timeout "
     "worker_timer_precision",
     "*"},
    // How long a child then tries depends on whether it has published before.
    {Pasted::Settings, "task_publish_retry", "true", kRemove, Matters::RetryMeetsCut},
    {Pasted::Settings, "task_publish_retry_policy", "default", kRemove, Matters::RetryMeetsCut},
    {Pasted::Settings, "broker_connection_timeout", "4 4.0", kRemove, Matters::RetryMeetsCutBefore53},
    {Pasted::Settings, "task_always_eager", "false", "an eager task never reaches a broker: remove it"},
    {Pasted::Settings, "task_routes task_queues", "none {} []", kRoute},
    {Pasted::Settings, "task_annotations", "none {} []", "write them under tasks.NAME.options"},
    {Pasted::Settings, "max_retries task_max_retries default_retry_delay", "",
     "use tasks.NAME.options.max_retries or default_retry_delay"},
    {Pasted::Settings, "task_default_priority", "none", "use tasks.NAME.priority"},
    {Pasted::Settings, "task_queue_max_priority", "none", "use queues.NAME.arguments.x-max-priority"},
    {Pasted::Settings, "task_default_queue_type task_create_missing_queue_type", "classic",
     "use queues.NAME.type"},
    {Pasted::Settings, "task_default_exchange_type task_create_missing_queue_exchange_type", "direct none",
     "use queues.NAME.exchange_type"},
    {Pasted::Settings, "worker_pool", "prefork processes",
     "remove it; the prediction is then for the prefork pool"},
    {Pasted::Settings, "worker_pool_start_method", "fork none", kRemove},
    {Pasted::Settings, "task_retry_on_worker_lost", "none false",
     "tasks.NAME.quarantine_after is much like it"},
    {Pasted::Settings, "worker_max_memory_per_child", "none", "estimate it as worker_max_tasks_per_child"},
    {Pasted::Settings, "worker_detect_quorum_queues", "true", kRemove},
    {Pasted::Settings, "broker_heartbeat_checkrate", "2 3 2.0 3.0", kRemove},
    {Pasted::Settings, "worker_consumer worker_timer worker_agent", "none celery.worker.consumer:Consumer",
     kRemove, Matters::Always, true},

    {Pasted::Transport,
     "body_encoding unacked_mutex_expire fanout_prefix fanout_patterns socket_* max_connections "
     "health_check_interval retry_on_timeout client_name client_properties read_timeout write_timeout",
     "*"},
    local(Pasted::Transport,
          "master_name sentinel_kwargs min_other_sentinels unacked_mutex_key retry_policy"),
    {Pasted::Transport, "sep global_keyprefix unacked_key unacked_index_key", "none",
     "give all workers the same", Matters::GroupsDiffer, true},
    {Pasted::Transport, "confirm_publish", "false none", kRemove, Matters::RetryMeetsFullQueue},
    {Pasted::Transport, "max_retries interval_start interval_step interval_max connect_retries_timeout",
     "none", kRemove, Matters::RetryMeetsCutBefore53},
    {Pasted::Transport, "ack_emulation", "true", kRemove},
    {Pasted::Transport, "unacked_restore_limit deadletter_queue", "none", kRemove},
    {Pasted::Transport, "polling_interval", "1 1.0 none", kRemove},

    {Pasted::Flags, "-l --loglevel -E --events --task-events", "*"},
    local(Pasted::Flags,
          "-A --app -b --broker --result-backend -n --hostname -f --logfile --pidfile -S --statedb -I "
          "--include --uid --gid --umask --workdir --executable -s --schedule --scheduler -D --detach -q "
          "--quiet -C --no-color"),
    {Pasted::Flags, "-B --beat", "",
     "each such worker publishes the whole schedule while it is up: remove it, and state those messages as "
     "tasks with arrivals"},
    {Pasted::Flags, "-O --optimization", "fair default", kRemove},
    {Pasted::Flags, "-P --pool", "prefork processes",
     "remove it; the prediction is then for the prefork pool"},
    {Pasted::Flags, "--heartbeat-interval", "2 2.0", kRemove},
    {Pasted::Flags, "-c --concurrency", "", "use the worker's concurrency"},
    {Pasted::Flags, "-Q --queues -X --exclude-queues", "", "use the worker's queues"},
    {Pasted::Flags, "--prefetch-multiplier", "", "use settings.worker_prefetch_multiplier"},
    {Pasted::Flags, "--disable-prefetch", "", "use settings.worker_disable_prefetch"},
    {Pasted::Flags, "--time-limit", "", "use settings.task_time_limit"},
    {Pasted::Flags, "--soft-time-limit", "", "use settings.task_soft_time_limit"},
    {Pasted::Flags, "--max-tasks-per-child", "", "use settings.worker_max_tasks_per_child"},
    {Pasted::Flags, "--max-memory-per-child", "", "estimate it as settings.worker_max_tasks_per_child"},
    {Pasted::Flags, "--autoscale", "", "a pool has one size here: use the worker's concurrency"},
    {Pasted::Flags, "--purge --discard", "", kRemove},

    {Pasted::Environment, "C_FORCE_ROOT CELERY_SKIP_CHECKS KOMBU_LOG_* TZ LANG LC_*", "*"},
    local(Pasted::Environment,
          "CELERY_BROKER_URL CELERY_BROKER_READ_URL CELERY_BROKER_WRITE_URL CELERY_RESULT_BACKEND "
          "CELERY_CONFIG_MODULE CELERY_LOG_* DJANGO_* PYTHON* PATH HOME"),
});

}  // namespace

std::span<const PastedKeys> pasted_keys() { return kPastedKeys; }

std::string_view words_for(Matters matters) {
  switch (matters) {
    case Matters::Always: break;
    case Matters::RetryMeetsCut: return "a task retries and a fault cuts a connection";
    case Matters::RetryMeetsCutBefore53:
      return "a task retries and a fault cuts a connection, before Celery 5.3";
    case Matters::RetryMeetsFullQueue: return "a task retries and its queue refuses publishes when full";
    case Matters::GroupsDiffer: return "workers on Redis differ in it";
    case Matters::Deduplication: return "worker_deduplicate_successful_tasks is set";
  }
  return {};
}

}  // namespace acksim::reading
