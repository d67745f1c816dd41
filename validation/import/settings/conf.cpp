// A worker's or an application's settings, under whichever names it has them.
#include <algorithm>

#include <boost/algorithm/string/case_conv.hpp>
#include <fmt/format.h>

#include "models/formats/quantity.hpp"
#include "models/formats/syntax.hpp"
#include "models/frameworks/celery/pasted_keys.hpp"
#include "models/frameworks/celery/translation/names.hpp"
#include "models/frameworks/celery/translation/translation.hpp"
#include "models/scenario/real_keys.hpp"
#include "validation/import/settings/inspect.hpp"

namespace acksim::validation {
namespace {

using celery::Spelling;

bool is_celery_setting(std::string_view name) {
  const reading::PastedKeys* pasted = celery::pasted_settings().find(name);
  return is_among(name, celery::declared_settings()) || (pasted != nullptr && !pasted->harmless.empty());
}

bool can_change_outcomes(std::string_view name) {
  const reading::PastedKeys* pasted = celery::pasted_settings().find(name);
  return is_among(name, celery::declared_settings()) || (pasted != nullptr && pasted->harmless != "*");
}

/// Django's settings are all there, so only those that seem to be meant for Celery are pointed out.
bool seems_meant_for_celery(const std::string& key) {
  const std::string name = boost::to_lower_copy(key);
  const auto begins = [&](std::string_view prefix) { return name.starts_with(prefix); };
  return std::ranges::any_of(syntax::words("celery", "task_", "worker_", "broker_"), begins) ||
         can_change_outcomes("task_" + name) || can_change_outcomes("worker_" + name) ||
         reading::is_modelled(celery::pasted_transport_options(), name) ||
         reading::is_modelled(celery::pasted_options(), name);
}

/// An application may give Celery another namespace than "CELERY", which its broker's address then shows.
Value in_usual_namespace(const Value& conf) {
  constexpr std::string_view kAddress = "BROKER_URL";
  Value::Table entries = conf.entries();
  const auto is_read = [](const Value::Entry& entry) {
    return celery::setting_name(entry.key).modern == "broker_url";
  };
  const auto address =
      std::ranges::find_if(entries, [&](const Value::Entry& entry) { return entry.key.ends_with(kAddress); });
  if (address == entries.end() || std::ranges::any_of(entries, is_read)) return conf;
  const std::string prefix = address->key.substr(0, address->key.size() - kAddress.size());
  // Only a prefix that heads another setting too is a namespace, and not another client's address.
  const auto is_further_setting = [&](const Value::Entry& entry) {
    return entry.key.starts_with(prefix) &&
           can_change_outcomes(boost::to_lower_copy(entry.key.substr(prefix.size())));
  };
  if (std::ranges::none_of(entries, is_further_setting)) return conf;
  for (Value::Entry& entry : entries) {
    if (entry.key.starts_with(prefix)) entry.key.replace(0, prefix.size(), "CELERY_");
  }
  return Value::table(std::move(entries));
}

/// Those that Celery reads, by today's names.
Keys settings_in_force(const Value& conf, SystemFacts& facts) {
  // These tell the reader which names are in use; it would search all the others for each key.
  Value::Table markers = conf.entries();
  std::erase_if(markers, [](const Value::Entry& entry) { return !entry.key.ends_with("BROKER_URL"); });
  const Value spelled = Value::table(std::move(markers));

  Keys settings;
  std::vector<std::string> unknown;
  std::map<std::string, std::vector<std::string>> ignored;  // By the reason.
  std::map<Spelling, std::string> spellings;
  for (const auto& [key, value] : conf.entries()) {
    const auto [name, spelling] = celery::setting_name(key);
    if (spelling == Spelling::Unknown || !is_celery_setting(name)) {
      if (seems_meant_for_celery(key)) unknown.push_back(key);
    } else if (const auto why = celery::why_unread(key, spelled)) {
      ignored[why->cause()].push_back(key);
    } else {
      if (can_change_outcomes(name)) spellings.emplace(spelling, key);
      // Celery looks under Django's name first, then under today's, and last under the old one.
      if (spelling == Spelling::Django || !settings.contains(name) ||
          (key == name && conf.find("CELERY_" + boost::to_upper_copy(name)) == nullptr))
        settings.insert_or_assign(name, value);
    }
  }
  if (spellings.contains(Spelling::Old) && spellings.contains(Spelling::Django)) {
    throw InputError{fmt::format("Celery reads either {} or {}, and this file does not show which",
                                 spellings[Spelling::Old], spellings[Spelling::Django]),
                     "remove the names that your application ignores, or use `acksim-lab capture`"};
  }
  if (!unknown.empty()) {
    facts.note(
        fmt::format("Celery up to 5.7 has no such setting, so these are left out: {}", some_names(unknown)));
  }
  for (const auto& [reason, keys] : ignored)
    facts.note(fmt::format("{}, so these do nothing and are left out: {}", reason, some_names(keys)));
  return settings;
}

Value numbers_among(const Value& table) {
  Keys numbers;
  for (const auto& [key, value] : table.entries()) {
    if (value.is_number() || value == Value{"none"}) numbers.emplace(key, value);
  }
  return table_of(numbers);
}

/// Nothing for a setting that holds no table.
std::optional<Value> kept_table(const std::string& key, const Keys& all, KeyOrder order, SystemFacts& facts) {
  const Value& value = all.at(key);
  if (key == "task_routes") return kept_routes(value, order);
  if (key == "task_annotations") return kept_annotations(value, facts);
  if (key == "beat_schedule") return kept_schedule(value);
  if (key == "broker_transport_options") return kept_transport_options(value, facts);
  if (key != "task_queues") return std::nullopt;
  const Value* exchange = stated_in(all, "task_default_exchange_type");
  return Value::list(kept_queues(value, exchange == nullptr || *exchange == Value{"direct"}));
}

void note_what_conf_leaves_open(const Keys& all, SystemFacts& facts) {
  if (const Value* deduplicates = stated_in(all, "worker_deduplicate_successful_tasks");
      deduplicates != nullptr && *deduplicates == Value{true} && !all.contains("result_backend"))
    facts.note("no result_backend is stated, so deduplication assumes one that all workers share");
  if (const Value* scheduler = stated_in(all, "beat_scheduler");
      scheduler != nullptr && !to_text(*scheduler).starts_with("celery.beat"))
    facts.note("beat_scheduler may keep more entries than beat_schedule shows; add any that the load lacks");
}

}  // namespace

bool is_celery_conf(const Value& reply) {
  return reply.is(Value::Kind::Table) && std::ranges::any_of(reply.entries(), [](const Value::Entry& entry) {
           const auto [name, spelling] = celery::setting_name(entry.key);
           return name == "deprecated_settings" || name == "broker_url" ||
                  (spelling != Spelling::Unknown && name.find('_') != std::string::npos &&
                   is_among(name, celery::declared_settings()));
         });
}

Keys read_conf(const Value& conf, KeyOrder order, BrokerEvidence evidence, SystemFacts& facts) {
  const Keys all = settings_in_force(in_usual_namespace(conf), facts);
  for (const char* key : {"broker_url", "broker_read_url"}) {
    if (const Value* address = stated_in(all, key)) facts.name_broker(evidence, *address);
  }
  if (const Value* transport = stated_in(all, "broker_transport"))
    facts.name_broker(evidence, {to_text(*transport) + "://", transport->place()});
  note_what_conf_leaves_open(all, facts);

  Keys tables;
  Keys plain;
  for (const auto& [key, value] : all) {
    if (const std::optional<Value> table = kept_table(key, all, order, facts)) {
      if (celery::is_stated(&*table)) tables.emplace(key, *table);
    } else if (key == "task_publish_retry_policy" && value.is(Value::Kind::Table)) {
      tables.emplace(key, numbers_among(value));
    } else if (key == "result_backend") {
      plain.emplace(key, celery::backend_scheme(to_text(value)));
    } else {
      // Django's settings often hold a number as the text that the environment gave.
      const bool may_be_number = value.is(Value::Kind::Text) && key != "task_default_queue";
      const std::optional<std::int64_t> number = may_be_number ? parse_whole(value.text()) : std::nullopt;
      plain.emplace(key, number ? Value{*number} : value);
    }
  }
  tables.merge(what_matters(celery::pasted_settings(), table_of(plain)));
  if (const Value* mode = stated_in(plain, "task_default_delivery_mode");
      mode != nullptr && is_among(to_text(*mode), syntax::words("1", "transient")))
    tables.emplace("task_default_delivery_mode", *mode);
  if (const Value* slots = stated_in(plain, "worker_concurrency"); slots != nullptr && *slots != Value{0})
    tables.emplace("worker_concurrency", plain_setting(*slots));
  return tables;
}

}  // namespace acksim::validation
