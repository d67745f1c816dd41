// The replies of `celery inspect`.
#include <algorithm>
#include <cmath>

#include <boost/algorithm/string/case_conv.hpp>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "models/brokers/rabbitmq/kind.hpp"
#include "models/formats/quantity.hpp"
#include "models/formats/syntax.hpp"
#include "models/frameworks/celery/pasted_keys.hpp"
#include "models/scenario/real_keys.hpp"
#include "validation/import/system.hpp"

namespace acksim::validation {
namespace {

using Json = nlohmann::json;

/// For these, None is not the default.
constexpr auto kMeaningfulNones =
    syntax::words("broker_heartbeat", "broker_connection_max_retries", "result_expires", "max_retries");

Value numbers_of(const Json& object) {
  Keys numbers;
  for (const auto& [key, json] : object.items()) {
    if (json.is_number() || json.is_null()) numbers.emplace(key, setting_from(json));
  }
  return table_of(numbers);
}

void keep_what_matters(const reading::PastedTable& table, const Json& object, Keys& keys) {
  if (!object.is_object()) return;
  for (const auto& [key, json] : object.items()) {
    if (json.is_null() && !is_among(key, kMeaningfulNones)) continue;
    Value value =
        key == "task_publish_retry_policy" && json.is_object() ? numbers_of(json) : setting_from(json);
    if (key == "result_backend") value = celery::backend_scheme(to_text(value));
    if (reading::changes_outcomes(table, key, value)) keys.insert_or_assign(key, value);
  }
}

void note_once(SystemFacts& facts, std::string note) {
  if (std::ranges::count(facts.notes, note) == 0) facts.notes.push_back(std::move(note));
}

/// It may be the application's own, or that of a later Celery.
void note_unknown_settings(const Json& conf, SystemFacts& facts) {
  for (const auto& [key, value] : conf.items()) {
    const bool looks_real = key.starts_with("task_") || key.starts_with("worker_");
    if (looks_real && key != "worker_concurrency" && !reading::is_real(celery::pasted_settings(), key))
      note_once(facts, fmt::format("acksim knows no Celery setting {}, so it is left out", excerpt(key)));
  }
}

/// Today's name for a setting that is written as in Django ("CELERY_TASK_ACKS_LATE") or as before Celery 4.
std::string modern_name(const std::string& written) {
  std::string name = boost::to_lower_copy(written);
  if (name == written) return name;
  for (const std::string_view prefix : {"celeryd_", "celery_"}) {
    if (name.starts_with(prefix)) name.erase(0, prefix.size());
  }
  for (const std::string& candidate : {name, "task_" + name, "worker_" + name}) {
    if (reading::is_real(celery::pasted_settings(), candidate) || candidate == "worker_concurrency")
      return candidate;
  }
  return name;
}

/// Django's settings often hold a number as the text that the environment gave.
std::optional<std::int64_t> count_of(const Json& json) {
  const double count = parse_number(to_text(setting_from(json))).value_or(0);
  return count >= 1 && count < 1e18 ? std::optional{static_cast<std::int64_t>(count)} : std::nullopt;
}

void read_broker_kind(const std::string& transport, SystemFacts& facts) {
  if (transport.starts_with("redis") || transport.starts_with("sentinel")) {
    facts.broker.insert_or_assign("kind", "redis");
  } else if (transport.find("amqp") == std::string::npos && transport != "librabbitmq") {
    throw InputError{
        fmt::format("the broker is {}, and only RabbitMQ and Redis are modelled", excerpt(transport)),
        "import the measurements alone"};
  }
}

/// From its name, or that of its class: "celery.concurrency.thread:TaskPool".
std::string pool_named(const std::string& pool) {
  constexpr std::string_view kPackage = "celery.concurrency.";
  std::string name = pool.starts_with(kPackage) ? pool.substr(kPackage.size()) : pool;
  name = name.substr(0, name.find_first_of(":."));
  if (name == "processes") return "prefork";
  if (name == "thread") return "threads";
  if (name == "prefork" || name == "threads" || name == "gevent" || name == "eventlet" || name == "solo")
    return name;
  throw InputError{fmt::format("a worker uses the pool {}, which is not modelled", excerpt(pool)),
                   "describe it as plain consumers: leave this file out, and give --prefetch"};
}

void read_stats(const Json& stats, WorkerFacts& worker) {
  worker.pool = pool_named(stats["pool"].value("implementation", "prefork"));
  worker.concurrency = count_of(stats["pool"].at("max-concurrency"));
  worker.window = count_of(stats.value("prefetch_count", Json{}));
  if (const Json limits = stats.value("autoscaler", Json{}); limits.is_object())
    worker.pool_autoscale =
        Keys{{"max", setting_from(limits.at("max"))}, {"min", setting_from(limits.at("min"))}};
}

/// A kombu Queue, as `inspect` prints it. A definitions export knows better, since policies count too.
std::string read_declared_queue(const Json& queue, SystemFacts& facts) {
  const auto name = queue.at("name").get<std::string>();
  if (facts.has_definitions || facts.queues.contains(name)) return name;
  QueueFacts& known = facts.queues[name];
  keep_what_matters(rabbitmq::pasted_arguments(), queue.value("queue_arguments", Json{}), known.arguments);
  for (const auto& [own, argument] :
       {std::pair{"max_priority", "x-max-priority"}, {"max_length", "x-max-length"}}) {
    if (queue.value(own, Json{}).is_number()) known.arguments.emplace(argument, setting_from(queue[own]));
  }
  if (const Json ttl = queue.value("message_ttl", Json{});
      ttl.is_number() && std::isfinite(ttl.get<double>()))
    known.arguments.emplace("x-message-ttl", from_seconds(ttl.get<double>()));
  if (queue.value(Json::json_pointer{"/queue_arguments/x-queue-type"}, Json{}) == "quorum") {
    known.keys.emplace("type", "quorum");
    if (queue.value(Json::json_pointer{"/exchange/type"}, Json{}) == "topic")
      known.keys.emplace("exchange_type", "topic");
  }
  return name;
}

/// The settings that a scenario keeps with its queues and tasks. They are taken out of `conf`.
void read_topology(Json& conf, SystemFacts& facts) {
  const auto take = [&](const char* key) {
    Json value = conf.value(key, Json{});
    conf.erase(key);
    return value;
  };
  if (const Json name = take("task_default_queue"); name.is_string()) facts.default_queue = name;
  const Json queues = take("task_queues");
  facts.declared_queues.clear();
  for (const auto& [key, entry] : queues.items()) {
    Json queue = entry.is_object() ? entry : Json::object();
    if (queues.is_object()) queue["name"] = key;
    if (queue.contains("name")) facts.declared_queues.push_back(read_declared_queue(queue, facts));
  }

  const Json routes = take("task_routes");
  facts.routes.clear();
  for (const auto& [task, route] : routes.items()) {
    const Json queue = route.is_object() ? route.value("queue", Json{}) : route;
    if (routes.is_object() && queue.is_string()) facts.routes.emplace_back(task, queue);
  }
  const Json annotations = take("task_annotations");
  for (const Json& annotation : annotations.is_array() ? annotations : Json::array({annotations})) {
    if (!annotation.is_object()) continue;
    for (const auto& [task, options] : annotation.items()) {
      keep_what_matters(celery::pasted_options(), options, facts.task_options[task]);
    }
  }

  const Json type = take("task_default_queue_type");
  const Json priority = take("task_queue_max_priority");
  const Json exchange = take("task_default_exchange_type");
  if (facts.has_definitions) return;
  if (facts.declared_queues.empty()) {
    QueueFacts& queue = facts.queues[facts.default_queue];
    if (type == "quorum") queue.keys.emplace("type", "quorum");
    if (type == "quorum" && exchange == "topic") queue.keys.emplace("exchange_type", "topic");
  }
  for (auto& [name, queue] : facts.queues) {
    if (priority.is_number()) queue.arguments.emplace("x-max-priority", setting_from(priority));
  }
}

void read_conf(const Json& written, WorkerFacts& worker, SystemFacts& facts) {
  Json conf = Json::object();
  for (const auto& [key, value] : written.items()) conf[modern_name(key)] = value;
  read_topology(conf, facts);

  if (const Json url = conf.value("broker_url", Json{}); url.is_string()) {
    const auto& address = url.get_ref<const std::string&>();
    if (const std::size_t colon = address.find("://"); colon != std::string::npos)
      read_broker_kind(address.substr(0, colon), facts);
  }
  // The command line overrides these, and `inspect stats` tells the outcome.
  if (worker.pool.empty() && conf.value("worker_pool", Json{}).is_string())
    worker.pool = pool_named(conf["worker_pool"]);
  conf.erase("worker_pool");
  if (!worker.concurrency) worker.concurrency = count_of(conf.value("worker_concurrency", Json{}));

  worker.settings.emplace();
  keep_what_matters(celery::pasted_settings(), conf, *worker.settings);
  note_unknown_settings(conf, facts);
  if (conf.value("worker_deduplicate_successful_tasks", Json{}) == true &&
      !worker.settings->contains("result_backend"))
    note_once(facts, "no result_backend is stated, so deduplication assumes one that all workers share");
  Keys transport;
  keep_what_matters(celery::pasted_transport_options(), conf.value("broker_transport_options", Json{}),
                    transport);
  if (!transport.empty()) worker.settings->emplace("broker_transport_options", table_of(transport));
}

}  // namespace

bool is_celery_conf(const Json& reply) {
  if (!reply.is_object()) return false;
  const auto items = reply.items();
  return std::any_of(items.begin(), items.end(), [](const auto& item) {
    const std::string name = modern_name(item.key());
    return name == "include" || name == "deprecated_settings" || name == "broker_url" ||
           reading::is_modelled(celery::pasted_settings(), name);
  });
}

bool read_inspect_reply(const std::string& worker, const Json& reply, SystemFacts& facts) {
  if (reply.is_array()) {
    if (!std::ranges::all_of(reply, [](const Json& queue) { return queue.contains("routing_key"); }))
      return false;
    facts.workers[worker].queues.clear();
    for (const Json& queue : reply) facts.workers[worker].queues.push_back(read_declared_queue(queue, facts));
  } else if (reply.contains("pool") && reply.contains("broker")) {
    read_broker_kind(reply["broker"].value("transport", "amqp"), facts);
    read_stats(reply, facts.workers[worker]);
  } else if (is_celery_conf(reply)) {
    read_conf(reply, facts.workers[worker], facts);
  } else {
    return false;
  }
  return true;
}

}  // namespace acksim::validation
