#include "models/scenario/pasted.hpp"

#include <algorithm>
#include <array>
#include <unordered_map>

#include <fmt/format.h>

#include "models/scenario/quantity.hpp"
#include "models/scenario/section.hpp"
#include "models/scenario/suggest.hpp"
#include "models/scenario/syntax.hpp"

namespace acksim::reading {
namespace {

using form::Pasted;

constexpr std::string_view kRemove = "remove it; the prediction is then for a system without it";
constexpr std::string_view kRoute =
    "say where messages go with tasks.NAME.queue, and who takes them with workers.NAME.queues";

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

    {Pasted::Options,
     "name bind base typing shared lazy serializer compression ignore_result store_errors_even_if_ignored "
     "track_started send_events trail throws backend resultrepr_maxsize pydantic*",
     "*"},
    {Pasted::Options, "queue exchange routing_key", "none", kRoute},
    {Pasted::Options, "priority expires countdown", "none",
     "move it out of options, into the task's own table"},
    {Pasted::Options, "retry_kwargs", "{} none", "use options.max_retries and options.default_retry_delay"},
    {Pasted::Options, "dont_autoretry_for", "[] none",
     R"(exceptions have no types here: make those failures kind = "reject")"},

    {Pasted::Settings,
     "accept_content enable_utc imports include timezone beat_* result_* cache_* cassandra_* s3_* "
     "azureblockblob_* gcs_* couchbase_* arangodb_* mongodb_* cosmosdbsql_* dynamodb_* redis_* "
     "elasticsearch_* database_* security_* control_* event_* override_backends deprecated_settings",
     "*"},
    {Pasted::Settings,
     "broker_url broker_read_url broker_write_url broker_transport broker_host broker_port broker_user "
     "broker_password broker_vhost broker_use_ssl broker_login_method broker_pool_limit "
     "broker_failover_strategy broker_connection_timeout broker_connection_retry_on_startup "
     "broker_native_delayed_delivery_queue_type",
     "*"},
    {Pasted::Settings,
     "task_serializer task_compression task_protocol task_track_started task_send_sent_event "
     "task_ignore_result task_store_errors_even_if_ignored task_store_eager_result task_eager_propagates "
     "task_remote_tracebacks task_create_missing_queues task_inherit_parent_priority "
     "task_default_delivery_mode task_default_queue task_default_exchange task_default_routing_key "
     "task_publish_retry task_publish_retry_policy task_allow_error_cb_on_chord_header task_repr_maxlevels",
     "*"},
    {Pasted::Settings,
     "worker_send_task_events worker_enable_remote_control worker_hijack_root_logger worker_log_color "
     "worker_log_format worker_task_log_format worker_redirect_stdouts worker_redirect_stdouts_level "
     "worker_lost_wait worker_state_db worker_direct worker_pool_restarts worker_pool_putlocks "
     "worker_proc_alive_timeout worker_autoscaler worker_timer_precision",
     "*"},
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
    {Pasted::Settings, "worker_detect_quorum_queues broker_connection_retry", "true", kRemove},
    {Pasted::Settings, "broker_connection_max_retries", "100 0 none", kRemove},
    {Pasted::Settings, "broker_heartbeat_checkrate", "2 3 2.0 3.0", kRemove},
    {Pasted::Settings, "worker_consumer worker_timer worker_agent", "none celery.worker.consumer:Consumer",
     kRemove},

    {Pasted::Transport,
     "body_encoding sep global_keyprefix unacked_key unacked_index_key unacked_mutex_key "
     "unacked_mutex_expire fanout_prefix fanout_patterns socket_* max_connections health_check_interval "
     "retry_on_timeout client_name master_name sentinel_kwargs min_other_sentinels confirm_publish "
     "max_retries interval_start interval_step interval_max retry_policy connect_retries_timeout "
     "client_properties read_timeout write_timeout",
     "*"},
    {Pasted::Transport, "ack_emulation", "true", kRemove},
    {Pasted::Transport, "unacked_restore_limit deadletter_queue", "none", kRemove},
    {Pasted::Transport, "polling_interval", "1 1.0 none", kRemove},

    {Pasted::Flags,
     "-A --app -b --broker --result-backend -n --hostname -l --loglevel -f --logfile --pidfile -S "
     "--statedb -I --include --uid --gid --umask --workdir --executable -s --schedule --scheduler -E "
     "--events --task-events -D --detach -B --beat -q --quiet -C --no-color",
     "*"},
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

    {Pasted::Environment,
     "C_FORCE_ROOT CELERY_BROKER_URL CELERY_BROKER_READ_URL CELERY_BROKER_WRITE_URL CELERY_RESULT_BACKEND "
     "CELERY_CONFIG_MODULE CELERY_SKIP_CHECKS CELERY_LOG_* DJANGO_* PYTHON* KOMBU_LOG_* PATH HOME TZ LANG "
     "LC_*",
     "*"},
});

const PastedKeys* find_pasted(Pasted table, std::string_view key) {
  // Built once, since a sweep reads the same pasted keys for every cell.
  static const auto kIndex = [] {
    std::unordered_multimap<std::string_view, const PastedKeys*> index;
    for (const PastedKeys& keys : kPastedKeys) {
      for (const std::string_view name : split_words(keys.names)) index.emplace(name, &keys);
    }
    return index;
  }();
  const auto find = [&](std::string_view name) -> const PastedKeys* {
    const auto [first, last] = kIndex.equal_range(name);
    const auto found =
        std::find_if(first, last, [&](const auto& entry) { return entry.second->table == table; });
    return found != last ? found->second : nullptr;
  };
  constexpr std::size_t kLongestPrefix = 16;
  const PastedKeys* keys = find(key);
  for (std::size_t length = 1; keys == nullptr && length <= std::min(key.size(), kLongestPrefix); ++length) {
    keys = find(std::string{key.substr(0, length)} + '*');
  }
  return keys;
}

bool is_harmless(const PastedKeys& keys, std::string_view value) {
  return keys.harmless == "*" || std::ranges::any_of(split_words(keys.harmless), [&](std::string_view word) {
           return same_letters(word, value);
         });
}

/// The section that takes these real keys: this one, or one below it.
const Section* section_taking(Pasted table, const Section& section) {
  if (section.pasted() == table) return &section;
  for (const Field& field : section.fields()) {
    if (const Section* found = field.section != nullptr ? section_taking(table, *field.section) : nullptr)
      return found;
  }
  return nullptr;
}

/// A pasted address says which broker the real workers use. It may hold a password, so it is never shown.
void check_broker_url(const Input& input, std::string_view url) {
  const bool is_redis = input.scenario().broker.kind == BrokerKind::Redis;
  const bool names_redis = url.starts_with("redis") || url.starts_with("sentinel");
  const bool names_amqp = url.substr(0, url.find(':')).find("amqp") != std::string_view::npos;
  if (url.find("://") == std::string_view::npos || (is_redis ? names_redis : names_amqp)) return;
  if (!names_redis && !names_amqp) input.fail("only RabbitMQ and Redis are modelled", "remove it");
  input.fail(
      "it names another broker than the scenario's",
      fmt::format(R"(use kind = "{}" under [broker], or remove it)", names_redis ? "redis" : "rabbitmq"));
}

}  // namespace

std::span<const PastedKeys> pasted_keys() { return kPastedKeys; }

std::vector<std::string_view> split_words(std::string_view text) {
  std::vector<std::string_view> words;
  for (text = trimmed(text); !text.empty(); text = trimmed(text.substr(words.back().size()))) {
    words.push_back(text.substr(0, text.find(' ')));
  }
  return words;
}

bool is_modelled(Pasted table, std::string_view key) {
  return std::ranges::any_of(section_taking(table, scenario_section())->fields(), [&](const Field& field) {
    return field.key == key && field.original.empty() && field.section == nullptr;
  });
}

bool is_real(Pasted table, std::string_view key) {
  return is_modelled(table, key) || find_pasted(table, key) != nullptr;
}

bool changes_outcomes(Pasted table, std::string_view key, const Value& value) {
  if (is_modelled(table, key)) return true;
  const PastedKeys* keys = find_pasted(table, key);
  return keys != nullptr && !is_harmless(*keys, to_text(value));
}

void check_pasted(Pasted table, const Input& input, std::string_view key, std::string_view value,
                  std::vector<std::string_view> modelled) {
  if (const PastedKeys* keys = find_pasted(table, key)) {
    if (is_among(key, syntax::words("broker_url", "CELERY_BROKER_URL", "--broker", "-b")))
      check_broker_url(input, value);
    if (is_harmless(*keys, value)) return;
    input.fail(
        fmt::format("{} would change the outcome, and is not modelled{}", key,
                    keys->fix.starts_with("use") || keys->fix.starts_with("move") ? " under this name" : ""),
        keys->fix);
  }
  for (const PastedKeys& keys : kPastedKeys) {
    if (keys.table != table) continue;
    for (const std::string_view name : split_words(keys.names)) {
      if (!name.ends_with('*')) modelled.push_back(name);
    }
  }
  if (table == Pasted::Flags)
    input.fail(fmt::format("unknown flag {}", excerpt(key)), suggest(key, modelled));
  input.unknown(modelled);
}

bool takes_a_value(std::string_view flag) {
  return !flag.starts_with("--without-") &&
         !is_among(flag, syntax::words("-E", "--events", "--task-events", "-D", "--detach", "-B", "--beat",
                                       "-q", "--quiet", "-C", "--no-color"));
}

}  // namespace acksim::reading
