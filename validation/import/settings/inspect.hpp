#pragma once

#include <functional>
#include <string>
#include <vector>

#include "models/reading/pasted.hpp"
#include "validation/import/settings/system.hpp"

// What Celery's workers and applications tell of themselves. Only keys that a scenario has are kept, so no
// secret is.
namespace acksim::validation {

/// `celery inspect conf` sorts every table, unless it is given --json.
enum class KeyOrder : std::uint8_t { AsWritten, Sorted };

// inspect.cpp
/// One worker's reply to `conf`, `stats`, `active_queues` or `registered`. False if it is none of them.
bool read_inspect_reply(const std::string& worker, const Value& reply, KeyOrder order, SystemFacts& facts);
/// The app.json of `acksim-lab capture`.
void read_captured_application(const Value& application, SystemFacts& facts);

// conf.cpp
bool is_celery_conf(const Value& reply);
Keys read_conf(const Value& conf, KeyOrder order, BrokerEvidence evidence, SystemFacts& facts);

// conf_tables.cpp: the settings that hold tables, without what changes nothing or may be private.
/// The entries of `table` that are modelled, or would have to be.
Keys what_matters(const reading::PastedTable& pasted, const Value& table);
Value kept_routes(const Value& routes, KeyOrder order);
Value kept_annotations(const Value& annotations, SystemFacts& facts);
Value kept_transport_options(const Value& options, SystemFacts& facts);
Value kept_schedule(const Value& schedule);
/// Each is a name, or a table with one.
Value::List kept_queues(const Value& queues, bool default_exchange_is_direct);
std::string declared_name(const Value& queue);

// registered.cpp
/// Lines such as "shop.mail [acks_late=True rate_limit=2/s]".
std::map<std::string, Keys> read_registered(const Value::List& lines);
/// What is known of a task, whether or not it takes that from the settings.
Keys attributes_of_task(const SystemFacts& facts, const std::string& task);

// routing.cpp
/// A scenario's table as the reader puts it into plain keys, and what the reader refuses on the way.
struct Translated {
  Value root;
  std::vector<InputError> errors;
};
Translated translate_celery(Value::Table worker, Value::Table tasks = {});

/// `a, b and c`, each in quotes, and no more than a few.
std::string some_names(const std::vector<std::string>& names);

}  // namespace acksim::validation
