// Routes, annotations, queues and schedules stay in Celery's own terms, for the scenario's reader to apply.
#include <algorithm>

#include <fmt/format.h>

#include "models/brokers/rabbitmq/kind.hpp"
#include "models/formats/syntax.hpp"
#include "models/frameworks/celery/pasted_keys.hpp"
#include "models/frameworks/celery/translation/translation.hpp"
#include "models/scenario/real_keys.hpp"
#include "validation/import/settings/inspect.hpp"

namespace acksim::validation {
namespace {

/// For these, None is not the default.
constexpr auto kMeaningfulNones =
    syntax::words("broker_heartbeat", "broker_connection_max_retries", "result_expires", "max_retries");

Value only_keys(const Value& table, std::span<const std::string_view> keys) {
  Value::Table kept;
  for (const std::string_view key : keys) {
    if (const Value* value = table.find(key); celery::is_stated(value))
      kept.push_back({std::string{key}, plain_setting(*value)});
  }
  return Value::table(std::move(kept));
}

/// "<function route at 0x7ff7>" would make each worker's settings, and each import, another.
Value name_of_code(const Value& code) {
  const std::string text = to_text(plain_setting(code));
  const std::size_t address = text.find(" at 0x");
  return address == std::string::npos ? text : text.substr(0, address) + '>';
}

/// A kombu Queue stands for its name.
Value with_queue_by_name(Value options) {
  if (const Value* name = celery::at(options, {"queue", "name"}))
    celery::put(options, {"queue"}, Value{*name});
  return options;
}

Value kept_route(const Value& route) {
  if (!route.is(Value::Kind::Table)) return plain_setting(route);
  Value kept = only_keys(with_queue_by_name(route),
                         syntax::words("queue", "priority", "routing_key", "delivery_mode"));
  if (const Value* exchange = route.find("exchange"); celery::is_stated(exchange))
    celery::put(kept, {"exchange"},
                plain_setting(exchange->find("name") != nullptr ? *exchange->find("name") : *exchange));
  // Celery masks whatever has "key" in its name. Without an exchange, the queue alone decides.
  if (const Value* key = kept.find("routing_key"); key != nullptr && *key == Value{celery::kMasked}) {
    if (kept.find("queue") == nullptr || kept.find("exchange") != nullptr) return celery::kMasked;
    celery::drop(kept, {"routing_key"});
  }
  return kept;
}

/// Whether one name could fit both patterns.
bool may_overlap(std::string_view one, std::string_view other) {
  constexpr std::string_view kWild = "*?[]";
  const auto head = [&](std::string_view pattern) { return pattern.substr(0, pattern.find_first_of(kWild)); };
  const auto tail = [&](std::string_view pattern) { return pattern.substr(pattern.find_last_of(kWild) + 1); };
  return (head(one).starts_with(head(other)) || head(other).starts_with(head(one))) &&
         (tail(one).ends_with(tail(other)) || tail(other).ends_with(tail(one)));
}

/// The first pattern that fits decides. Where their order is lost, the narrower of two that disagree is
/// masked and put first, so that its tasks are asked for.
void mask_rival_patterns(Value::Table& routes) {
  const auto patterns = std::ranges::stable_partition(
      routes, [](const Value::Entry& route) { return route.key.find('*') == std::string::npos; });
  std::ranges::stable_sort(patterns, std::greater{},
                           [](const Value::Entry& route) { return route.key.size(); });
  for (auto route = patterns.begin(); route != patterns.end(); ++route) {
    if (std::any_of(route + 1, patterns.end(), [&](const Value::Entry& other) {
          return may_overlap(route->key, other.key) && route->value != other.value;
        }))
      route->value = celery::kMasked;
  }
}

Value kept_router(const Value& router, KeyOrder order) {
  if (router.is(Value::Kind::List)) {
    Value::List pairs;
    for (const Value& pair : router.items()) {
      const bool is_pair = pair.is(Value::Kind::List) && pair.items().size() == 2;
      pairs.push_back(is_pair ? Value::list({plain_setting(pair.items()[0]), kept_route(pair.items()[1])})
                              : plain_setting(pair));
    }
    return Value::list(std::move(pairs));
  }
  if (!router.is(Value::Kind::Table)) return name_of_code(router);
  Value::Table routes = router.entries();
  for (Value::Entry& route : routes) route.value = kept_route(route.value);
  if (order == KeyOrder::Sorted) mask_rival_patterns(routes);
  return Value::table(std::move(routes));
}

Value kept_annotation(const Value& annotation, SystemFacts& facts) {
  if (!annotation.is(Value::Kind::Table)) return name_of_code(annotation);
  Value::Table tasks;
  for (const auto& [task, options] : annotation.entries()) {
    if (!options.is(Value::Kind::Table)) continue;
    std::vector<std::string> others;
    for (const Value::Entry& option : options.entries()) {
      if (!reading::is_real(celery::pasted_options(), option.key)) others.push_back(option.key);
    }
    if (!others.empty()) {
      facts.note(fmt::format("task_annotations also sets {}, which acksim knows as no option and leaves out",
                             some_names(others)));
    }
    tasks.push_back({task, table_of(what_matters(celery::pasted_options(), options))});
  }
  return Value::table(std::move(tasks));
}

/// A setting that takes one of a kind, or a list of them.
template <class Keep>
Value each_kept(const Value& setting, Keep keep) {
  if (!setting.is(Value::Kind::List)) return keep(setting);
  Value::List items;
  for (const Value& item : setting.items()) items.push_back(keep(item));
  return Value::list(std::move(items));
}

Value kept_queue(const std::string& name, const Value& queue, bool default_exchange_is_direct) {
  Value::Table kept{{"name", name}};
  const Value plain =
      only_keys(queue, syntax::words("exchange_type", "routing_key", "binding_key", "exclusive",
                                     "auto_delete", "no_ack", "alias", "bindings", "expires", "message_ttl",
                                     "max_length", "max_length_bytes", "max_priority"));
  std::ranges::copy_if(plain.entries(), std::back_inserter(kept), [&](const Value::Entry& entry) {
    const bool is_usual_key = entry.key.ends_with("_key") && entry.value == Value{name};
    return entry.value != Value{false} && !is_usual_key;
  });
  if (const Value* exchange = queue.find("exchange"); celery::is_stated(exchange)) {
    const bool is_table = exchange->is(Value::Kind::Table);
    const Value named = is_table ? only_keys(*exchange, syntax::words("name", "type", "delivery_mode"))
                                 : plain_setting(*exchange);
    const bool is_its_own = named == Value::table({{"name", name}, {"type", "direct"}});
    const bool is_default = named.find("name") != nullptr && *named.find("name") == Value{""};
    if (!is_default && !(is_its_own && default_exchange_is_direct)) kept.push_back({"exchange", named});
  }
  if (const Value* arguments = queue.find("queue_arguments"); celery::is_table(arguments)) {
    Keys those = what_matters(rabbitmq::pasted_arguments(), *arguments);
    if (const Value* type = arguments->find("x-queue-type"))
      those.emplace("x-queue-type", plain_setting(*type));
    if (!those.empty()) kept.push_back({"queue_arguments", table_of(those)});
  }
  if (const Value* priority = celery::at(queue, {"consumer_arguments", "x-priority"}))
    kept.push_back({"consumer_arguments", Value::table({{"x-priority", plain_setting(*priority)}})});
  if (const Value* durable = queue.find("durable"); durable != nullptr && *durable == Value{false})
    kept.push_back({"durable", false});
  return kept.size() == 1 ? Value{name} : Value::table(std::move(kept));
}

/// Without their addresses and credentials.
Value kept_predefined_queues(const Value& queues, SystemFacts& facts) {
  Value::Table entries = queues.entries();
  for (auto& [name, queue] : entries) {
    Value kept = only_keys(queue, syntax::words("backoff_tasks"));
    if (const Value* policy = queue.find("backoff_policy"); celery::is_stated(policy)) {
      celery::put(kept, {"backoff_policy"}, *policy);
    } else if (policy != nullptr && !kept.entries().empty()) {
      facts.note(
          fmt::format("`celery inspect conf` drops the steps of the backoff_policy of {}; add them, or use "
                      "`acksim-lab capture`",
                      excerpt(name)));
    }
    queue = kept;
  }
  return Value::table(std::move(entries));
}

}  // namespace

Keys what_matters(const reading::PastedTable& pasted, const Value& table) {
  Keys keys;
  if (!table.is(Value::Kind::Table)) return keys;
  for (const auto& [key, written] : table.entries()) {
    if (written == Value{"none"} && !is_among(key, kMeaningfulNones)) continue;
    Value value = plain_setting(written);
    if (key == "queue" && written.find("name") != nullptr) value = plain_setting(*written.find("name"));
    if (key == "retry_kwargs") {
      value = only_keys(written, syntax::words("countdown", "queue"));
      if (const Value* limit = written.find("max_retries"))
        celery::put(value, {"max_retries"}, plain_setting(*limit));
    }
    if (reading::changes_outcomes(pasted, key, value)) keys.insert_or_assign(key, value);
  }
  return keys;
}

Value kept_routes(const Value& routes, KeyOrder order) {
  return each_kept(routes, [&](const Value& router) { return kept_router(router, order); });
}

Value kept_annotations(const Value& annotations, SystemFacts& facts) {
  return each_kept(annotations, [&](const Value& annotation) { return kept_annotation(annotation, facts); });
}

Value kept_transport_options(const Value& options, SystemFacts& facts) {
  Keys kept = what_matters(celery::pasted_transport_options(), options);
  if (!options.is(Value::Kind::Table)) return table_of(kept);
  std::vector<std::string> others;
  for (const Value::Entry& option : options.entries()) {
    if (!reading::is_real(celery::pasted_transport_options(), option.key)) others.push_back(option.key);
  }
  if (!others.empty())
    facts.note(
        fmt::format("acksim knows no such transport option, so these are left out: {}", some_names(others)));
  if (const Value* attributes = options.find("sqs-creation-attributes"); celery::is_table(attributes)) {
    facts.sqs_creation_attributes = kept_sqs_attributes(*attributes);
    kept.erase("sqs-creation-attributes");
  }
  if (const Value* queues = options.find("predefined_queues");
      celery::is_table(queues) && kept.contains("predefined_queues"))
    kept.insert_or_assign("predefined_queues", kept_predefined_queues(*queues, facts));
  return table_of(kept);
}

Value kept_schedule(const Value& schedule) {
  if (!schedule.is(Value::Kind::Table)) return plain_setting(schedule);
  Value::Table entries;
  for (const auto& [name, entry] : schedule.entries()) {
    Value kept = only_keys(entry, syntax::words("task", "schedule"));
    if (const Value* relative = entry.find("relative"); relative != nullptr && *relative == Value{true})
      celery::put(kept, {"relative"}, true);
    if (const Value* written = entry.find("options")) {
      const Value options =
          only_keys(with_queue_by_name(*written),
                    syntax::words("queue", "priority", "expires", "countdown", "ignore_result", "exchange",
                                  "routing_key", "time_limit", "soft_time_limit", "delivery_mode"));
      if (!options.entries().empty()) celery::put(kept, {"options"}, options);
    }
    entries.push_back({name, kept});
  }
  return Value::table(std::move(entries));
}

Value::List kept_queues(const Value& queues, bool default_exchange_is_direct) {
  Value::List kept;
  if (queues.is(Value::Kind::Table)) {
    for (const auto& [name, queue] : queues.entries())
      kept.push_back(kept_queue(name, queue, default_exchange_is_direct));
  } else if (queues.is(Value::Kind::List)) {
    for (const Value& queue : queues.items())
      kept.push_back(kept_queue(declared_name(queue), queue, default_exchange_is_direct));
  } else if (celery::is_stated(&queues)) {
    // As Python prints a set.
    throw InputError{"task_queues is printed as text, which cannot be read",
                     "make it a list in your settings, or use `acksim-lab capture`"};
  }
  return kept;
}

std::string declared_name(const Value& queue) {
  return to_text(plain_setting(queue.find("name") != nullptr ? *queue.find("name") : queue));
}

}  // namespace acksim::validation
