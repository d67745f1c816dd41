// One worker's keys. Its flags outrank the settings, and its statistics show what came of both.
#include <algorithm>

#include <fmt/format.h>

#include "models/formats/quantity.hpp"
#include "models/formats/syntax.hpp"
#include "models/frameworks/celery/pasted_keys.hpp"
#include "models/frameworks/celery/settings.hpp"
#include "models/frameworks/celery/translation/command_line.hpp"
#include "models/frameworks/celery/translation/translation.hpp"
#include "validation/import/settings/fleet.hpp"
#include "validation/import/settings/inspect.hpp"

namespace acksim::validation {
namespace {

constexpr const char* kMultiplier = "worker_prefetch_multiplier";

std::optional<std::int64_t> whole_in(const Value* value) {
  const double number = value != nullptr ? parse_number(to_text(*value)).value_or(-1) : -1;
  return number >= 0 && number < 1e9 ? std::optional{static_cast<std::int64_t>(number)} : std::nullopt;
}

/// Without the flags whose values are variables, which are left open, and those that change nothing.
celery::CommandLine usable_flags(const WorkerCommand& command, FleetWorker& worker, SystemFacts& facts) {
  const Value::Place& place = command.line.place();
  celery::CommandLine line = *celery::command_line(command.line);
  if (line.problem) {
    worker.open.emplace("command", line.problem->at(place.origin()));
    return {};
  }
  for (const std::string& word : line.launcher) {
    if (word.starts_with("CELERY_BROKER_URL="))
      facts.name_broker(BrokerEvidence::Command, {word.substr(word.find('=') + 1), place});
  }
  std::erase_if(line.launcher, [](const std::string& word) { return !word.starts_with("REMAP_SIGTERM="); });
  line.launcher.emplace_back("celery");
  line.global_flags = 0;
  Value::List others;
  std::erase_if(line.flags, [&](const celery::Flag& flag) {
    const std::string key{celery::key_of_flag(flag.name)};
    if (key.empty()) {
      const reading::PastedKeys* pasted = celery::pasted_flags().find(flag.name);
      if (pasted != nullptr && pasted->names_broker)
        facts.name_broker(BrokerEvidence::Command, {flag.value, place});
      // The value of a flag that nobody knows may be a secret.
      const bool has_value = pasted != nullptr && !flag.value.empty();
      if (pasted == nullptr || !pasted->is_harmless(flag.value))
        others.emplace_back(has_value ? flag.name + '=' + flag.value : flag.name);
      return true;
    }
    try {
      std::ignore = celery::value_of_flag(flag, place);
      return false;
    } catch (const InputError& error) {
      worker.open.emplace(key, error.at(place.origin()));
      return true;
    }
  });
  std::ranges::sort(others, {}, &Value::text);
  if (!others.empty()) worker.keys.emplace("flags", Value::list(std::move(others)));
  return line;
}

/// As the scenario's reader would apply them.
void apply_command(const WorkerCommand* command, FleetWorker& worker, SystemFacts& facts) {
  Keys settings;
  for (const char* key : {"worker_pool", "worker_concurrency", "task_default_queue"}) {
    if (const Value* value = worker.settings ? stated_in(*worker.settings, key) : nullptr)
      settings.emplace(key, *value);
  }
  if (const Value* queues = worker.settings ? stated_in(*worker.settings, "task_queues") : nullptr) {
    Value::List names;
    std::ranges::transform(queues->items(), std::back_inserter(names), declared_name);
    settings.emplace("task_queues", Value::list(std::move(names)));
  }
  const celery::CommandLine line =
      command != nullptr ? usable_flags(*command, worker, facts) : celery::CommandLine{};
  const Translated translated =
      translate_celery({{"flags", line.spelled()}, {"settings", table_of(settings)}});
  const Value& keys = *celery::at(translated.root, {"workers", "w"});
  for (const auto& [key, value] : keys.find("settings")->entries()) {
    if (!settings.contains(key)) worker.overridden.emplace(key, value);
  }
  if (const Value* slots = celery::at(keys, {"settings", "worker_concurrency"}))
    worker.keys.emplace("concurrency", *slots);
  for (const char* key : {"concurrency", "pool", "pool_autoscale", "environment"}) {
    if (const Value* value = keys.find(key)) worker.keys.insert_or_assign(key, *value);
  }
  if (worker.settings) {
    worker.settings->erase("worker_concurrency");
    if (keys.find("pool") != nullptr) worker.settings->erase("worker_pool");  // Otherwise it is refused.
  }
  // Without -Q it consumes what the settings declare.
  const bool selects = std::ranges::any_of(
      line.flags, [](const celery::Flag& flag) { return flag.name == "-Q" || flag.name == "--queues"; });
  const bool is_certain = command != nullptr && (selects || worker.settings) &&
                          !worker.open.contains("queues") && !worker.open.contains("command");
  if (const Value* queues = keys.find("queues"); is_certain && queues != nullptr)
    std::ranges::transform(queues->items(), std::back_inserter(worker.queues), declared_name);
}

/// From the name of its class: "celery.concurrency.thread:TaskPool".
std::string pool_in_stats(const Value& pool) {
  const Value* written = pool.find("implementation");
  // Before Celery 5.3 only what a pool tells of itself shows its kind.
  if (written == nullptr)
    return pool.find("writes") != nullptr ? "prefork" : pool.find("threads") != nullptr ? "threads" : "";
  const Translated translated = translate_celery({{"settings", Value::table({{"worker_pool", *written}})}});
  const Value* name = celery::at(translated.root, {"workers", "w", "pool"});
  for (const char* green : {"gevent", "eventlet"}) {
    if (to_text(*written).starts_with(fmt::format("celery.concurrency.{}:", green))) return green;
  }
  if (name != nullptr && is_among(to_text(*name), syntax::words("prefork", "threads", "solo")))
    return to_text(*name);
  throw InputError{
      written->origin(),
      fmt::format("a worker uses the pool {}, which is not modelled", excerpt(to_text(*written))),
      "describe it as plain consumers: leave this file out, and give --prefetch"};
}

/// 0 and "N/A" are no limit.
void apply_pool_limit(const char* key, const Value& shown, FleetWorker& worker) {
  worker.open.erase(key);
  worker.overridden.erase(key);
  if (worker.settings) worker.settings->erase(key);
  const double limit = parse_number(to_text(shown)).value_or(0);
  if (limit <= 0 || limit >= 1e9) return;
  const auto whole = static_cast<std::int64_t>(limit);
  worker.overridden.emplace(key, static_cast<double>(whole) == limit ? Value{whole} : Value{limit});
}

/// The window is the multiplier times the concurrency, and one more for each countdown that the worker holds.
void apply_window(const Value& stats, bool has_command, FleetWorker& worker, SystemFacts& facts) {
  const std::optional<std::int64_t> shown = whole_in(stats.find("prefetch_count"));
  const Value* limits = stated_in(worker.keys, "pool_autoscale");
  const std::int64_t slots =
      whole_in(limits != nullptr ? limits->find("max") : stated_in(worker.keys, "concurrency")).value_or(0);
  if (!shown || slots == 0) return;
  const std::int64_t window =
      std::max<std::int64_t>(*shown - whole_in(stats.find("scheduled")).value_or(0), 0);
  const Value* stated = stated_in(worker.overridden, kMultiplier);
  if (stated == nullptr && worker.settings) stated = stated_in(*worker.settings, kMultiplier);
  const std::int64_t multiplier = whole_in(stated).value_or(celery::Settings{}.worker_prefetch_multiplier);
  const bool is_stated = has_command && worker.settings && !worker.open.contains(kMultiplier);
  if (window == multiplier * slots) {
    if (!worker.settings) worker.overridden.emplace(kMultiplier, multiplier);
    worker.open.erase(kMultiplier);
    return;
  }
  // Solo reports one slot, so only its window tells the concurrency that it was started with.
  const Value* pool = stated_in(worker.keys, "pool");
  if (pool != nullptr && *pool == Value{"solo"} && !has_command && multiplier > 0 && window > 0 &&
      window % multiplier == 0) {
    worker.keys.insert_or_assign("concurrency", window / multiplier);
  } else if (window % slots != 0 || (is_stated && window > multiplier * slots)) {
    facts.note(
        fmt::format("a worker had a prefetch count of {} where its settings give {}; countdowns raise it and "
                    "a reconnection lowers it, so the settings are kept. If a flag sets another multiplier, "
                    "give --prefetch-multiplier",
                    window, multiplier * slots));
  } else {
    worker.overridden.insert_or_assign(kMultiplier, window / slots);
    worker.open.erase(kMultiplier);
    if (window > multiplier * slots) {
      facts.note(fmt::format(
          "a prefetch count of {} is taken to mean a multiplier of {}; if countdowns had raised it, give "
          "--prefetch-multiplier",
          window, window / slots));
    }
  }
}

void apply_stats(const Value& stats, bool has_command, FleetWorker& worker, SystemFacts& facts) {
  const Value& pool = *stats.find("pool");
  if (const std::string name = pool_in_stats(pool); !name.empty()) {
    worker.keys.insert_or_assign("pool", name);
    worker.open.erase("pool");
    if (worker.settings) worker.settings->erase("worker_pool");
  }
  const Value* name = stated_in(worker.keys, "pool");
  const bool is_solo = name != nullptr && *name == Value{"solo"};
  const std::optional<std::int64_t> most = whole_in(celery::at(stats, {"autoscaler", "max"}));
  const std::optional<std::int64_t> slots = whole_in(pool.find("max-concurrency"));
  if (most) {
    worker.keys.erase("concurrency");
    worker.keys.insert_or_assign(
        "pool_autoscale",
        Value::table(
            {{"max", *most}, {"min", whole_in(celery::at(stats, {"autoscaler", "min"})).value_or(0)}}));
  } else if (slots && !(is_solo && has_command && worker.keys.contains("concurrency"))) {
    has_command = has_command && !is_solo;
    worker.keys.erase("pool_autoscale");
    worker.keys.insert_or_assign("concurrency", *slots);
  }
  if (most || slots) {
    worker.open.erase("concurrency");
    worker.open.erase("pool_autoscale");
  }
  if (const Value* limits = pool.find("timeouts");
      limits != nullptr && limits->is(Value::Kind::List) && limits->items().size() == 2) {
    apply_pool_limit("task_soft_time_limit", limits->items()[0], worker);
    apply_pool_limit("task_time_limit", limits->items()[1], worker);
  }
  if (const Value* tasks = pool.find("max-tasks-per-child"); celery::is_stated(tasks))
    apply_pool_limit("worker_max_tasks_per_child", *tasks, worker);
  apply_window(stats, has_command, worker, facts);
}

/// Code may declare a queue that the settings do not show.
void apply_active_queues(const Value::List& active, FleetWorker& worker) {
  worker.open.erase("queues");
  worker.queues.clear();
  const Value* stated = worker.settings ? stated_in(*worker.settings, "task_queues") : nullptr;
  Value::List declared = stated != nullptr ? stated->items() : Value::List{};
  const std::size_t before = declared.size();
  for (const Value& queue : active) {
    worker.queues.push_back(declared_name(queue));
    const Value* type = celery::exchange_type_of(queue);
    const auto is_usual = [](const Value::Entry& entry) {
      return is_among(entry.key, syntax::words("name", "exchange", "routing_key"));
    };
    const bool is_plain =
        !queue.is(Value::Kind::Table) ||
        (std::ranges::all_of(queue.entries(), is_usual) && (type == nullptr || *type == Value{"direct"}) &&
         celery::at(queue, {"exchange", "delivery_mode"}) == nullptr);
    if (!is_plain && std::ranges::count(declared, worker.queues.back(), declared_name) == 0)
      declared.push_back(queue);
  }
  if (declared.size() > before) worker.overridden.emplace("task_queues", Value::list(std::move(declared)));
}

}  // namespace

FleetWorker describe_worker(const WorkerFacts* replies, const WorkerCommand* command, SystemFacts& facts) {
  FleetWorker worker;
  if (replies != nullptr && replies->settings) {
    worker.settings = replies->settings;
  } else if (const Keys* usual = facts.usual_settings()) {
    worker.settings = *usual;
  }
  apply_command(command, worker, facts);
  if (replies != nullptr && replies->stats) {
    apply_stats(*replies->stats, command != nullptr && !worker.open.contains("command"), worker, facts);
    if (const auto unread = worker.open.find("command"); unread != worker.open.end()) {
      facts.note(fmt::format("line {} of the Procfile is left out: {}", unread->second.line(),
                             unread->second.cause()));
      worker.open.erase(unread);
    }
  }
  if (replies != nullptr && replies->active_queues) apply_active_queues(*replies->active_queues, worker);
  if (const Value* pool = stated_in(worker.keys, "pool"); pool != nullptr && *pool == Value{"prefork"})
    worker.keys.erase("pool");
  std::ranges::sort(worker.queues);
  return worker;
}

}  // namespace acksim::validation
