#include "models/frameworks/celery/translation/translation.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "models/formats/quantity.hpp"
#include "models/formats/syntax.hpp"
#include "models/frameworks/celery/kind.hpp"
#include "models/frameworks/celery/pasted_keys.hpp"
#include "models/frameworks/celery/translation/command_line.hpp"
#include "models/frameworks/celery/translation/names.hpp"

namespace acksim::celery {
namespace {

using reading::Input;

constexpr auto kSettingsOfApplication = syntax::words(
    "task_routes", "task_queues", "task_annotations", "task_default_queue", "task_default_priority",
    "task_queue_max_priority", "task_default_queue_type", "task_default_exchange_type",
    "task_create_missing_queue_type", "task_create_missing_queue_exchange_type", "beat_schedule");

bool has_setting_to_translate(const Value& settings) {
  return has_other_names(settings) || std::ranges::any_of(settings.entries(), [](const Value::Entry& entry) {
           return is_among(entry.key, kSettingsOfApplication) || entry.key == "worker_pool" ||
                  entry.key.ends_with("_url") || entry.key == "task_default_delivery_mode" ||
                  entry.key.starts_with("task_publish_retry") ||
                  (is_table(&entry.value) && entry.value.find("confirm_publish") != nullptr);
         });
}

bool has_flag_to_translate(const Value& flags) {
  const auto line = command_line(flags);
  return !line->launcher.empty() || std::ranges::any_of(line->flags, [](const Flag& flag) {
    return !flag.name.starts_with("--without-");
  });
}

/// Sweeps read every cell, so a scenario in plain keys has to be told apart quickly.
bool needs_translation(const Value& root) {
  const Value* workers = root.find("workers");
  if (!is_table(workers)) return false;
  bool has_celery = false;
  for (const auto& [name, worker] : workers->entries()) {
    if (!is_celery_worker(worker)) continue;
    has_celery = true;
    const Value* flags = worker.find("flags");
    const Value* settings = worker.find("settings");
    if (worker.find("kind") == nullptr || worker.find("command") != nullptr ||
        worker.find("environment") != nullptr || (flags != nullptr && has_flag_to_translate(*flags)) ||
        (is_table(settings) && has_setting_to_translate(*settings)))
      return true;
  }
  if (!has_celery) return false;
  const Value* tasks = root.find("tasks");
  const auto has_option_to_translate = [](const Value::Entry& task) {
    const Value* options = task.value.find("options");
    return is_table(options) && std::ranges::any_of(options->entries(), [](const Value::Entry& entry) {
             return is_among(entry.key, syntax::words("queue", "priority", "expires", "retry_kwargs"));
           });
  };
  return root.find("queues") == nullptr ||
         (is_table(tasks) && std::ranges::any_of(tasks->entries(), has_option_to_translate));
}

/// Those of the variables before the word "celery" that Celery reads.
void take_variables(const Input& input, Value& worker) {
  if (const Value* environment = worker.find("environment"); environment != nullptr && !is_table(environment))
    return;
  for (const std::string_view key : kCommandKeys) {
    const Value* written = input->find(key);
    if (written == nullptr) continue;
    for (const auto line = command_line(*written); const std::string& word : line->launcher) {
      const std::string name = word.substr(0, word.find('='));
      if (name != word && (name == "REMAP_SIGTERM" || pasted_environment().find(name) != nullptr))
        put(worker, {"environment", name}, {word.substr(name.size() + 1), written->place()});
    }
  }
}

/// `worker_pool` also takes a class: "celery.concurrency.thread:TaskPool".
void take_worker_pool(const Input& input, Value& worker, bool has_flag) {
  const Value* setting = at(worker, {"settings", "worker_pool"});
  if (!is_stated(setting) || has_flag) return;
  std::string pool = to_text(*setting);
  if (constexpr std::string_view kModule = "celery.concurrency."; pool.starts_with(kModule))
    pool = pool.substr(kModule.size(), pool.find(':') - kModule.size());
  if (pool == "processes") pool = "prefork";
  if (pool == "thread") pool = "threads";
  const Value* own = worker.find("pool");
  if (own != nullptr && !same_letters(to_text(*own), pool))
    input.fail_at({"pool"}, "it contradicts worker_pool", "keep one of the two");
  if (own == nullptr && (pool == "gevent" || pool == "eventlet")) {
    input.fail_at(
        {"settings", "worker_pool"},
        fmt::format("Celery patches Python for {} only if its command line names that pool, and one without "
                    "patches is not modelled",
                    pool),
        fmt::format(R"(add --pool={0} to the command, or pool = "{0}" if your application patches it)",
                    pool));
  }
  put(worker, {"pool"}, {pool, setting->place()});
}

/// Flags outrank settings. Those for queues wait for `translate_queues`.
Value translate_worker(const Input& input) {
  Value worker = *input;
  if (worker.find("kind") == nullptr) put(worker, {"kind"}, {std::string{"celery"}, worker.place()});
  if (const auto settings = input.find("settings")) {
    if (!is_table(&**settings)) return worker;
    if (has_other_names(**settings)) put(worker, {"settings"}, with_modern_names(*settings));
  }
  take_variables(input, worker);
  std::set<std::string_view> given;
  for_each_flag(input, [&](const Flag& flag, const Input& place) {
    const std::string key{key_of_flag(flag.name)};
    if (key.empty() || key == "queues") return;
    const std::optional<Value> value = place.parsed([&] { return value_of_flag(flag, place->place()); });
    if (!value) {
      if (key == "worker_prefetch_multiplier")
        place.note("Celery takes --prefetch-multiplier=0 as if it were not there");
      return;
    }
    given.insert(key_of_flag(flag.name));
    if (key.starts_with("task_") || key.starts_with("worker_")) return put(worker, {"settings", key}, *value);
    if (const auto own = input.find(key); own && **own != *value)
      own->note(fmt::format("{} on the command line outranks it", flag.name));
    put(worker, {key}, *value);
  });
  if (given.contains("concurrency") || given.contains("pool_autoscale"))
    drop(worker, {"settings", "worker_concurrency"});
  if (given.contains("pool_autoscale")) drop(worker, {"concurrency"});
  input.context().attempt([&] { take_worker_pool(input, worker, given.contains("pool")); });

  const Value* pool = worker.find("pool");
  if (input.has("command") && worker.find("concurrency") == nullptr &&
      worker.find("pool_autoscale") == nullptr &&
      !is_stated(at(worker, {"settings", "worker_concurrency"})) &&
      (pool == nullptr || to_text(*pool) != "solo"))
    input.note(
        "Celery takes the number of cores as its concurrency, which acksim does not know; it takes 1 until "
        "you state concurrency");
  return worker;
}

/// An address among the settings, flags or variables says which broker it is, if the scenario does not.
void imply_broker(const Application& app, Value& root) {
  const auto imply = [&](const reading::PastedTable& table, std::string_view key, const std::string& address,
                         const Input& place) {
    const reading::PastedKeys* keys = table.find(key);
    const Value* broker = root.find("broker");
    if (keys == nullptr || !keys->names_broker ||
        (broker != nullptr && (!is_table(broker) || broker->find("kind") != nullptr)))
      return;
    if (const BrokerKind* named = reading::broker_at(address, place.context().brokers))
      put(root, {"broker", "kind"}, {std::string{named->key()}, place->place()});
  };
  for (const Input& worker : app.workers()) {
    for_each_flag(worker, [&](const Flag& flag, const Input& place) {
      imply(pasted_flags(), flag.name, flag.value, place);
    });
    for (const reading::PastedTable* table : {&pasted_environment(), &pasted_settings()}) {
      const std::optional<Input> keys = worker.find(table->name());
      if (!keys || !is_table(&**keys)) continue;
      for (const Value::Entry& entry : (*keys)->entries()) {
        if (entry.value.is(Value::Kind::Text))
          imply(*table, entry.key, entry.value.text(), keys->entry(entry));
      }
    }
  }
}

}  // namespace

bool is_stated(const Value* value) {
  if (value == nullptr) return false;
  if (value->is(Value::Kind::List)) return !value->items().empty();
  if (value->is(Value::Kind::Table)) return !value->entries().empty();
  return !value->is(Value::Kind::Text) || !same_letters(value->text(), "none");
}

bool is_celery_worker(const Value& worker) {
  if (const Value* kind = worker.find("kind"))
    return kind->is(Value::Kind::Text) && same_letters(kind->text(), "celery");
  return worker.find("command") != nullptr || worker.find("flags") != nullptr;
}

Application::Application(const Input& root) : table_(root.find("workers")) {
  if (!table_) return;
  for (const Value::Entry& worker : (*table_)->entries()) {
    if (!is_celery_worker(worker.value)) continue;
    if (const auto settings = workers_.emplace_back(table_->entry(worker)).find("settings"))
      settings_.push_back(*settings);
  }
}

std::vector<Input> Application::all(std::string_view key) const {
  std::vector<Input> found;
  for (const Input& settings : settings_) {
    if (const auto setting = settings.find(key); setting && is_stated(&**setting)) found.push_back(*setting);
  }
  return found;
}

std::optional<Input> Application::find(std::string_view key) const {
  const std::vector<Input> found = all(key);
  for (const Input& other : found) {
    if (*other != *found.front()) {
      other.fail(
          fmt::format("it differs from {}, and both hold for the whole application", found.front().path()),
          "give all workers the same, or state it for one alone");
    }
  }
  return found.empty() ? std::nullopt : std::optional{found.front()};
}

std::optional<Input> Application::find(std::string_view key, const Input& worker) const {
  for (const Input& setting : all(key)) {
    if (&setting.parent().parent() == &worker) return setting;
  }
  return find(key);
}

void Kind::translate(Value& root, reading::Context& context) const {
  if (!needs_translation(root)) return;
  // Each step reads what the one before has left.
  const auto step = [&](auto act) {
    const Value before = root;  // NOLINT(performance-unnecessary-copy-initialization): the step changes root.
    context.attempt([&] { act(Input{before, context}); });
  };
  step([&](const Input& input) {
    const Input workers = input.require("workers", "{}");
    Value::Table entries = workers->entries();
    for (Value::Entry& entry : entries) {
      if (is_celery_worker(entry.value)) entry.value = translate_worker(workers.entry(entry));
    }
    put(root, {"workers"}, Value::table(std::move(entries), workers->place()));
  });
  QueueNames routed;
  step([&](const Input& input) {
    const Application app{input};
    imply_broker(app, root);
    if (const auto tasks = input.find("tasks"); tasks && is_table(&**tasks))
      put(root, {"tasks"}, translate_tasks(*tasks, app, routed));
  });
  step([&](const Input& input) { translate_queues(input, Application{input}, routed, root); });
}

}  // namespace acksim::celery
