#include <algorithm>
#include <array>

#include <boost/algorithm/string/case_conv.hpp>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "models/scenario/csv.hpp"
#include "models/scenario/limits.hpp"
#include "models/scenario/pasted.hpp"
#include "models/scenario/quantity.hpp"
#include "models/world/scenario.hpp"
#include "validation/import/system.hpp"

namespace acksim::validation {
namespace {

using Json = nlohmann::json;

/// Stands in for the scenario reader, to list the keys that a struct declares.
class KeyLister {
 public:
  KeyLister& operator()(std::string_view name, auto&&... /*rest*/) {
    names_.push_back(name);
    return *this;
  }
  KeyLister& unset(auto&&... /*rest*/) { return *this; }
  KeyLister& only(auto&&... /*rest*/) { return *this; }
  KeyLister& alias_of(auto&&... /*rest*/) { return *this; }
  KeyLister& accept(auto&&... /*rest*/) { return *this; }

  template <class Settings>
  static bool declares(std::string_view key) {
    KeyLister lister;
    Settings::declare(lister);
    return std::ranges::count(lister.names_, key) > 0;
  }

 private:
  std::vector<std::string_view> names_;
};

/// The values of a real key that change nothing, if the key is real and not modelled.
std::optional<std::vector<std::string_view>> harmless_values(form::Pasted table, std::string_view key) {
  for (const reading::PastedKeys& keys : reading::pasted_keys()) {
    const auto matches = [&](std::string_view name) {
      return name.ends_with('*') ? key.starts_with(name.substr(0, name.size() - 1)) : key == name;
    };
    if (keys.table == table && std::ranges::any_of(reading::split_words(keys.names), matches))
      return reading::split_words(keys.harmless);
  }
  return std::nullopt;
}

template <class Settings>
bool matters(form::Pasted table, std::string_view key, const Value& value) {
  if (KeyLister::declares<Settings>(key)) return true;
  const auto harmless = harmless_values(table, key);
  return harmless && std::ranges::none_of(*harmless, [&](std::string_view word) {
           return word == "*" || same_letters(word, to_text(value));
         });
}

template <class Settings>
void keep_what_matters(form::Pasted table, const Json& object, Keys& keys) {
  if (!object.is_object()) return;
  for (const auto& [key, json] : object.items()) {
    const Value value = setting_from(json);
    if (!json.is_null() && matters<Settings>(table, key, value)) keys.insert_or_assign(key, value);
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
    const bool is_real = KeyLister::declares<celery::Settings>(candidate) ||
                         harmless_values(form::Pasted::Settings, candidate);
    if (is_real || candidate == "worker_concurrency") return candidate;
  }
  return name;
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

void check_pool(const std::string& pool) {
  if (pool.find("prefork") != std::string::npos || pool == "processes") return;
  throw InputError{fmt::format("a worker uses the pool {}, and only prefork is modelled", excerpt(pool)),
                   "describe it as plain consumers: leave this file out, and give --prefetch"};
}

/// A kombu Queue, as `inspect` prints it. A definitions export knows better, since policies count too.
std::string read_declared_queue(const Json& queue, SystemFacts& facts) {
  const auto name = queue.at("name").get<std::string>();
  if (facts.has_definitions || facts.queues.contains(name)) return name;
  QueueFacts& known = facts.queues[name];
  keep_what_matters<rabbitmq::QueueArguments>(form::Pasted::Arguments, queue.value("queue_arguments", Json{}),
                                              known.arguments);
  for (const auto& [own, argument] :
       {std::pair{"max_priority", "x-max-priority"}, {"max_length", "x-max-length"}}) {
    if (queue.value(own, Json{}).is_number()) known.arguments.emplace(argument, setting_from(queue[own]));
  }
  if (const Json ttl = queue.value("message_ttl", Json{}); ttl.is_number())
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
      keep_what_matters<celery::TaskOptions>(form::Pasted::Options, options, facts.task_options[task]);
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
  if (conf.value("worker_pool", Json{}).is_string()) check_pool(conf["worker_pool"]);
  // The command line overrides this, and `inspect stats` tells the outcome.
  if (const Json slots = conf.value("worker_concurrency", Json{});
      slots.is_number_integer() && slots > 0 && !worker.concurrency)
    worker.concurrency = slots;

  worker.settings.emplace();
  keep_what_matters<celery::Settings>(form::Pasted::Settings, conf, *worker.settings);
  Keys transport;
  keep_what_matters<redis::TransportOptions>(form::Pasted::Transport,
                                             conf.value("broker_transport_options", Json{}), transport);
  if (!transport.empty()) worker.settings->emplace("broker_transport_options", table_of(transport));
}

bool is_conf(const Json& reply) {
  if (!reply.is_object()) return false;
  const auto items = reply.items();
  return std::any_of(items.begin(), items.end(), [](const auto& item) {
    const std::string name = modern_name(item.key());
    return name == "include" || name == "deprecated_settings" || name == "broker_url" ||
           KeyLister::declares<celery::Settings>(name);
  });
}

/// Copying a tree of JSON recurses, so one that is too deep is refused while it is parsed.
Json parse_settings(const Source& source, std::size_t begin, std::size_t end) {
  const auto refuse = [&](std::size_t offset, const char* cause) {
    return InputError{
        {source.name(), line_at(source.text, offset)}, cause, "give the file as it was exported"};
  };
  try {
    return Json::parse(std::string_view{source.text}.substr(begin, end - begin),
                       [&](int depth, Json::parse_event_t, Json&) {
                         if (depth > static_cast<int>(limits::kNesting))
                           throw refuse(begin, "this is nested too deeply to be settings");
                         return true;
                       });
  } catch (const Json::parse_error& error) {
    // The library's own message quotes the text, which may be a password.
    throw refuse(begin + error.byte, "this is not valid JSON");
  }
}

/// `celery inspect` prints each worker's JSON under a line "->  w1@host: OK".
bool read_replies(const Source& source, SystemFacts& facts) {
  constexpr std::string_view kOk = ": OK";
  const std::string_view text = source.text;
  for (std::size_t arrow = text.find("->"); arrow != std::string_view::npos;) {
    const std::size_t next = text.find("\n->", arrow);
    const std::string_view reply = text.substr(arrow, next - arrow);
    const std::size_t name_end = reply.find(kOk);
    const std::size_t last = reply.rfind('}');
    if (name_end == std::string_view::npos || last == std::string_view::npos || last < name_end) return false;
    const Json json = parse_settings(source, arrow + name_end + kOk.size(), arrow + last + 1);
    if (!read_inspect_reply(std::string{trimmed(reply.substr(2, name_end - 2))}, json, facts)) return false;
    arrow = next == std::string_view::npos ? next : next + 1;
  }
  return true;
}

bool read_any_settings(const Source& source, const std::string& vhost, SystemFacts& facts) {
  if (source.text.find("->") < source.json_begins) return read_replies(source, facts);
  const Json json = parse_settings(source, source.json_begins, source.text.size());
  if (!json.is_object() || json.empty()) return false;
  if (json.value("queues", Json{}).is_array()) {
    read_definitions(json, vhost, facts);
    return true;
  }
  if (is_conf(json)) return read_inspect_reply("w", json, facts);
  const auto replies = json.items();
  return std::all_of(replies.begin(), replies.end(), [&](const auto& reply) {
    return read_inspect_reply(reply.key(), reply.value(), facts);
  });
}

}  // namespace

Value table_of(const Keys& keys) {
  Value::Table entries;
  for (const auto& [key, value] : keys) entries.push_back({key, value});
  return Value::table(std::move(entries));
}

Value setting_from(const Json& json) {
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number_integer()) return json.get<std::int64_t>();
  if (json.is_number()) return json.get<double>();
  if (json.is_string()) return json.get<std::string>();
  if (json.is_null()) return "none";
  if (json.is_object()) return json.empty() ? Value{} : Value{"..."};
  Value::List items;
  for (const Json& item : json) items.push_back(setting_from(item));
  return Value::list(std::move(items));
}

std::string release_of(std::string_view version) {
  return std::string{version.substr(0, version.find_first_not_of("0123456789", version.find('.') + 1))};
}

bool argument_matters(std::string_view key, const Value& value) {
  return matters<rabbitmq::QueueArguments>(form::Pasted::Arguments, key, value);
}

bool read_inspect_reply(const std::string& worker, const Json& reply, SystemFacts& facts) {
  if (reply.is_array()) {
    if (!std::ranges::all_of(reply, [](const Json& queue) { return queue.contains("routing_key"); }))
      return false;
    facts.workers[worker].queues.clear();
    for (const Json& queue : reply) facts.workers[worker].queues.push_back(read_declared_queue(queue, facts));
  } else if (reply.contains("pool") && reply.contains("broker")) {
    check_pool(reply["pool"].value("implementation", "prefork"));
    read_broker_kind(reply["broker"].value("transport", "amqp"), facts);
    facts.workers[worker].concurrency = reply["pool"].at("max-concurrency");
  } else if (is_conf(reply)) {
    read_conf(reply, facts.workers[worker], facts);
  } else {
    return false;
  }
  return true;
}

void read_settings(const Source& source, const std::string& vhost, SystemFacts& facts) {
  if (source.text.size() > limits::kFileBytes) {
    throw InputError{
        {source.name()},
        fmt::format("settings of more than {} MiB are past the limit", limits::kFileBytes >> 20U),
        "export one vhost"};
  }
  try {
    if (read_any_settings(source, vhost, facts)) return;
  } catch (const InputError& error) {
    throw error.file() == source.name() ? error : error.at({source.name()});
  } catch (const Json::exception&) {
    throw InputError{{source.name()},
                     "a member is missing, or is not of the type that RabbitMQ or Celery writes",
                     "give the file as it was exported"};
  }
  throw InputError{{source.name()},
                   "this JSON is neither Celery's events, Flower's tasks, a definitions export nor a reply "
                   "of `celery inspect`",
                   "see `acksim import --help` for what can be read"};
}

}  // namespace acksim::validation
