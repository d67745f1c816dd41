#include "models/frameworks/celery/pasted_keys.hpp"

#include <algorithm>
#include <array>

#include "models/formats/quantity.hpp"
#include "models/frameworks/celery/policy.hpp"
#include "models/settings/follow_ups.hpp"

namespace acksim::celery {
namespace {

using reading::Condition, reading::Input, reading::kRemoveIt, reading::PastedKeys, reading::PastedTable;

/// Whether a task that the group takes can retry, and passes the test.
bool has_retrying_task(const Description& description, std::uint32_t group, auto test) {
  return std::ranges::any_of(description.scenario.tasks, [&](const Task& task) {
    const auto& options = task.models.get<TaskOptions>();
    const bool asks =
        std::ranges::count(task.failures, workload::FailureKind::Retry, &workload::Failure::kind) > 0;
    return options.max_retries > 0 && (asks || !options.autoretry_for.empty()) &&
           description.scenario.groups[group].takes(task) && test(task);
  });
}

bool retry_meets_cut(const Description& description, std::uint32_t group) {
  if (description.scenario.has_broker_fault()) return publishes_from_tasks(description, group);
  return std::ranges::any_of(description.scenario.faults,
                             [](const Fault& fault) { return fault.disconnect.has_value(); }) &&
         has_retrying_task(description, group, [](const Task&) { return true; });
}

bool is_default_publish_policy(const Value& policy) {
  const auto has = [&](std::string_view key, double number) {
    const Value* value = policy.find(key);
    return value != nullptr && value->is_number() && value->number() == number;
  };
  return has("max_retries", 3) && has("interval_start", 0) && has("interval_step", 0.2) &&
         has("interval_max", 1);
}

bool groups_differ_in(const Input& entry) {
  return std::ranges::any_of(entry.root()->find("workers")->entries(), [&](const Value::Entry& worker) {
    const Value* options = setting_of(worker.value, "broker_transport_options");
    const Value* other = options != nullptr ? options->find(entry.key()) : nullptr;
    return other == nullptr || *other != *entry;
  });
}

constexpr Condition kRetryMeetsCut{
    "a task retries and a fault cuts a connection, or it publishes and the broker fails",
    [](const Input& entry, const Description& description, std::uint32_t group) {
      return !is_default_publish_policy(*entry) && retry_meets_cut(description, group);
    }};

// Since then task_publish_retry_policy overrides these keys.
constexpr Condition kRetryMeetsCutBefore53{
    "a task retries and a fault cuts a connection, before Celery 5.3",
    [](const Input&, const Description& description, std::uint32_t group) {
      return description.scenario.groups[group].models.get<Launch>().version < Version{5, 3} &&
             retry_meets_cut(description, group);
    }};

constexpr Condition kRetryMeetsFullQueue{
    "a task retries and its queue refuses publishes when full",
    [](const Input&, const Description& description, std::uint32_t group) {
      const auto can_refuse = [&](QueueId id) {
        return description.queues[id].max_length != kUnlimited &&
               description.queues[id].overflow != Overflow::DropHead;
      };
      return has_retrying_task(description, group,
                               [&](const Task& task) { return std::ranges::any_of(task.queue, can_refuse); });
    }};

constexpr Condition kGroupsDiffer{"workers on Redis differ in it",
                                  [](const Input& entry, const Description& description, std::uint32_t) {
                                    return description.broker.pops_singly() && groups_differ_in(entry);
                                  }};

constexpr Condition kDeduplication{
    "worker_deduplicate_successful_tasks is set",
    [](const Input&, const Description& description, std::uint32_t group) {
      return description.scenario.groups[group].models.get<Settings>().worker_deduplicate_successful_tasks;
    }};

constexpr Condition kChordHasErrorLink{
    "a chord has a link_error", [](const Input&, const Description& description, std::uint32_t) {
      return std::ranges::any_of(description.scenario.workflows, [](const workload::Workflow& workflow) {
        return workflow.has_chord() && !workflow.link_error.empty();
      });
    }};

constexpr Condition kChordPolls{"a task polls for a chord",
                                [](const Input&, const Description& description, std::uint32_t) {
                                  return std::ranges::any_of(description.scenario.tasks, &Task::polls_chords);
                                }};

constexpr Condition kParentHasPriority{"tasks have priorities and publish others",
                                       [](const Input&, const Description& description, std::uint32_t) {
                                         return workload::has_follow_ups(description.scenario) &&
                                                std::ranges::any_of(
                                                    description.scenario.tasks,
                                                    [](const Task& task) { return !task.priority.empty(); });
                                       }};

constexpr Condition kBackendFails{"a task has a failure of kind backend_error",
                                  [](const Input&, const Description& description, std::uint32_t) {
                                    return std::ranges::any_of(
                                        description.scenario.tasks, [](const Task& task) {
                                          return task.has_failure(workload::FailureKind::BackendError);
                                        });
                                  }};

constexpr PastedKeys local(std::string_view names) {
  return {.names = names, .harmless = "*", .is_local = true};
}

constexpr PastedKeys broker_address(std::string_view names) {
  return {.names = names, .harmless = "*", .is_local = true, .names_broker = true};
}

constexpr auto kPastedOptions = std::to_array<PastedKeys>({
    {"typing serializer compression track_started send_events trail resultrepr_maxsize", "*"},
    local("name bind shared lazy throws pydantic*"),
    {"base",
     "none Task celery.Task celery.app.task.Task celery.app.task:Task DjangoTask "
     "celery.contrib.django.task.DjangoTask",
     "remove it, and state here the options that the class sets", nullptr, true},
    {"backend", "none", "a success is looked up in result_backend alone: remove it", &kDeduplication, true},
    {"exchange routing_key", "none", "bindings are not modelled: use queue"},
    {"countdown", "none", "move it out of options, into the task's own table"},
});

constexpr auto kPastedSettings = std::to_array<PastedKeys>({
    local("imports include beat_* result_* cache_* cassandra_* s3_* azureblockblob_* gcs_* couchbase_* "
          "arangodb_* mongodb_* cosmosdbsql_* dynamodb_* redis_* elasticsearch_* database_* security_* "
          "override_backends deprecated_settings worker_state_db worker_autoscaler"),
    broker_address("broker_url broker_read_url broker_write_url broker_transport"),
    local("broker_host broker_port broker_user "
          "broker_password broker_vhost broker_use_ssl broker_login_method broker_failover_strategy "
          "control_exchange event_exchange event_queue_prefix task_default_exchange "
          "task_default_routing_key"),
    {"accept_content enable_utc timezone control_queue_ttl control_queue_expires event_queue_ttl "
     "event_queue_expires event_serializer broker_pool_limit broker_pool_acquire_timeout "
     "broker_native_delayed_delivery_queue_type",
     "*"},
    {"task_serializer task_compression task_protocol task_track_started task_send_sent_event "
     "task_store_eager_result task_eager_propagates task_remote_tracebacks task_repr_maxlevels",
     "*"},
    {"task_inherit_parent_priority", "false none", "remove it, and state each task's priority",
     &kParentHasPriority},
    {"task_allow_error_cb_on_chord_header", "false none",
     "remove it, and give the header's task a link_error of its own", &kChordHasErrorLink},
    {"result_backend_always_retry", "false none", "remove it, or that failure", &kBackendFails},
    {"result_chord_retry_interval", "1 1.0",
     R"(state it as options.default_retry_delay of [tasks."celery.chord_unlock"])", &kChordPolls},
    // The prefork pool on an event loop has no use for worker_lost_wait, worker_pool_putlocks and
    // worker_timer_precision.
    {"worker_send_task_events worker_hijack_root_logger worker_log_color worker_log_format "
     "worker_task_log_format worker_redirect_stdouts worker_redirect_stdouts_level worker_lost_wait "
     "worker_direct worker_pool_restarts worker_pool_putlocks worker_proc_alive_timeout "
     "worker_timer_precision",
     "*"},
    // These three, and confirm_publish, are translated into the `publisher` of each queue. How long a child
    // tries, though, depends on whether it has published before.
    {"task_default_delivery_mode", "1 2 transient persistent none", "write 1 or 2"},
    {"task_publish_retry", "true", kRemoveIt, &kRetryMeetsCut},
    {"task_publish_retry_policy", "default", kRemoveIt, &kRetryMeetsCut},
    {"broker_connection_timeout", "4 4.0", kRemoveIt, &kRetryMeetsCutBefore53},
    {"task_always_eager", "false", "an eager task never reaches a broker: remove it"},
    {"max_retries task_max_retries default_retry_delay", "",
     "use tasks.NAME.options.max_retries or default_retry_delay"},
    {"worker_pool_start_method", "fork none", kRemoveIt},
    {"task_retry_on_worker_lost", "none false", "tasks.NAME.quarantine_after is much like it"},
    {"worker_detect_quorum_queues", "true", kRemoveIt},
    {"broker_heartbeat_checkrate", "2 3 2.0 3.0", kRemoveIt},
    {"worker_consumer worker_timer worker_agent", "none celery.worker.consumer:Consumer", kRemoveIt, nullptr,
     true},
});

constexpr auto kPastedTransportOptions = std::to_array<PastedKeys>({
    {"body_encoding unacked_mutex_expire fanout_prefix fanout_patterns socket_* max_connections "
     "health_check_interval retry_on_timeout client_name client_properties read_timeout write_timeout",
     "*"},
    local("master_name sentinel_kwargs min_other_sentinels unacked_mutex_key retry_policy"),
    {"sep global_keyprefix unacked_key unacked_index_key", "none", "give all workers the same",
     &kGroupsDiffer, true},
    {"confirm_publish", "false none", kRemoveIt, &kRetryMeetsFullQueue},
    {"max_retries interval_start interval_step interval_max connect_retries_timeout", "none", kRemoveIt,
     &kRetryMeetsCutBefore53},
    {"ack_emulation", "true", kRemoveIt},
    local("region queue_name_prefix is_secure port endpoint_url sts_* client-config queue_tags "
          "fetch_message_attributes sqs_base64_encoding"),
    {"supports_fanout", "false none", kRemoveIt},
    {"sqs-creation-attributes", "none", "state them as the attributes of each queue"},
    {"unacked_restore_limit deadletter_queue", "none", kRemoveIt},
    {"polling_interval", "1 1.0 none", kRemoveIt},
});

constexpr auto kPastedFlags = std::to_array<PastedKeys>({
    {"-l --loglevel -E --events --task-events", "*"},
    broker_address("-b --broker"),
    local("-A --app --result-backend -n --hostname -f --logfile --pidfile -S --statedb -I "
          "--include --uid --gid --umask --workdir --executable -s --schedule --scheduler -D --detach -q "
          "--quiet -C --no-color --config --loader --skip-checks --schedule-filename"),
    {"-O --optimization", "fair default", kRemoveIt},
    {"--heartbeat-interval", "2 2.0", kRemoveIt},
    {"--purge --discard", "", kRemoveIt},
});

constexpr auto kPastedEnvironment = std::to_array<PastedKeys>({
    {"C_FORCE_ROOT CELERY_SKIP_CHECKS KOMBU_LOG_* TZ LANG LC_*", "*"},
    broker_address("CELERY_BROKER_URL CELERY_BROKER_READ_URL CELERY_BROKER_WRITE_URL"),
    local("CELERY_RESULT_BACKEND "
          "CELERY_CONFIG_MODULE CELERY_LOG_* DJANGO_* PYTHON* PATH HOME"),

});

}  // namespace

bool publishes_from_tasks(const Description& description, std::uint32_t group) {
  return workload::has_follow_ups(description.scenario) ||
         has_retrying_task(description, group, [](const Task&) { return true; });
}

const PastedTable& pasted_options() {
  static const PastedTable kTable{"options", kPastedOptions};
  return kTable;
}

const PastedTable& pasted_settings() {
  static const PastedTable kTable{"settings", kPastedSettings};
  return kTable;
}

const PastedTable& pasted_transport_options() {
  static const PastedTable kTable{"broker_transport_options", kPastedTransportOptions};
  return kTable;
}

const PastedTable& pasted_flags() {
  static const PastedTable kTable{"flags", kPastedFlags};
  return kTable;
}

const PastedTable& pasted_environment() {
  static const PastedTable kTable{"environment", kPastedEnvironment};
  return kTable;
}

std::string backend_scheme(std::string_view address) {
  if (address.empty() || same_letters(address, "none")) return "disabled";
  const std::size_t colon = address.find("://");
  return std::string{colon == std::string_view::npos ? address : address.substr(0, colon + 3)};
}

const Value* setting_of(const Value& worker, std::string_view key) {
  const Value* settings = worker.find("settings");
  return settings != nullptr ? settings->find(key) : nullptr;
}

}  // namespace acksim::celery
