// An override says what is to be in force, however the file spells that. So it takes the place of a flag, of
// another name for the same setting, and of an annotation, although these would outrank it in Celery.
#include <algorithm>

#include <fmt/format.h>

#include "models/formats/syntax.hpp"
#include "models/frameworks/celery/kind.hpp"
#include "models/frameworks/celery/translation/command_line.hpp"
#include "models/frameworks/celery/translation/names.hpp"
#include "models/frameworks/celery/translation/translation.hpp"

namespace acksim::celery {
namespace {

/// What a setting or one of the worker's own keys decides, as `key_of_flag` names it.
std::string subject_of(std::string_view key) {
  std::string name = setting_name(key).modern;
  if (name == std::string_view{"worker_concurrency"}) return "concurrency";
  if (name == "worker_pool") return "pool";
  return name;
}

/// The value of a flag moves to its key, since the override may change only a part of it.
void take_out_flags(Value& root, const std::string& group, const std::string& subject) {
  for (const std::string_view key : kCommandKeys) {
    const Value* found = root.find("workers")->find(group)->find(key);
    if (found == nullptr) continue;
    const Value::Place place = found->place();
    const std::shared_ptr<const CommandLine> written = command_line(*found);
    const auto decides = [&](const Flag& flag) { return key_of_flag(flag.name) == subject; };
    if (subject == "concurrency" && std::ranges::count(written->flags, "--autoscale", &Flag::name) > 0)
      throw InputError("Celery ignores the concurrency beside --autoscale",
                       "change pool_autoscale.max instead");
    if (std::ranges::none_of(written->flags, decides)) continue;
    for (const Flag& flag : written->flags) {
      const bool has_parts =
          decides(flag) && is_among(flag.name, syntax::words("-Q", "--queues", "--autoscale"));
      if (!has_parts || flag.value.find_first_of("$`{") != std::string::npos) continue;
      const Value value = value_of_flag(flag, place).value_or(Value{});
      put(root, {"workers", group, subject}, value);
      for (const Value& queue : subject == "queues" ? value.items() : Value::List{}) {
        if (at(root, {"queues", queue.text()}) == nullptr)
          put(root, {"queues", queue.text()}, Value::table({}, place));
      }
    }
    CommandLine line = *written;
    std::erase_if(line.flags, decides);
    put(root, {"workers", group, std::string{key}}, {line.spelled(), place});
  }
}

void make_way_in_worker(Value& root, const std::string& group, const std::string& key, bool is_setting) {
  const std::string subject = subject_of(key);
  take_out_flags(root, group, subject);
  if (is_setting && (subject == "concurrency" || subject == "pool")) drop(root, {"workers", group, subject});
  const Value* found = root.find("workers")->find(group)->find("settings");
  const Value settings = is_table(found) ? *found : Value{};
  if (is_setting && (is_in_capitals(key) || has_other_names(settings))) {
    if (const auto why = why_unread(key, settings)) throw InputError(why->cause(), why->fix());
  }
  for (const auto& [other, value] : settings.entries()) {
    const bool may_differ =
        is_in_capitals(key) || is_in_capitals(other) || subject == "concurrency" || subject == "pool";
    if ((is_setting && other == key) || !may_differ || subject_of(other) != subject) continue;
    // The broker's address tells which names Celery reads, and so has to stay.
    if (subject == "broker_url") continue;
    drop(root, {"workers", group, "settings", other});
    if (is_setting && !why_unread(other, settings)) put(root, {"workers", group, "settings", key}, value);
  }
}

Value without_option(const Value& annotations, const std::string& option) {
  if (annotations.is(Value::Kind::List)) {
    Value::List maps = annotations.items();
    for (Value& map : maps) map = without_option(map, option);
    return Value::list(std::move(maps), annotations.place());
  }
  if (!is_table(&annotations)) return annotations;
  Value::Table entries = annotations.entries();
  for (Value::Entry& entry : entries) drop(entry.value, {option});
  return Value::table(std::move(entries), annotations.place());
}

/// Moves one option out of the annotations, into each task that they give it to.
void write_out_annotations(Value& root, const std::string& option) {
  const Value before = root;
  for (const auto& [group, worker] : before.find("workers")->entries()) {
    const Value* settings = worker.find("settings");
    if (!is_table(settings)) continue;
    for (const auto& [key, annotations] : settings->entries()) {
      if (!key.ends_with("task_annotations") && !key.ends_with("_ANNOTATIONS")) continue;
      if (why_unread(key, *settings)) continue;
      for (const Value::Entry& task : before.find("tasks")->entries()) {
        for (const auto& [name, value] : annotations_for(annotations, task)) {
          if (name == option) put(root, {"tasks", task.key, "options", option}, value);
        }
      }
      put(root, {"workers", group, "settings", key}, without_option(annotations, option));
    }
  }
}

void make_way_in_task(Value& root, const std::string& task, const std::string& option) {
  write_out_annotations(root, option);
  if (option != "max_retries" && option != "default_retry_delay") return;
  write_out_annotations(root, "retry_kwargs");
  drop(root, {"tasks", task, "options", "retry_kwargs", option == "max_retries" ? option : "countdown"});
}

}  // namespace

void Kind::make_way(Value& root, std::span<const std::string> path, const Value& value) const {
  const bool is_worker = path.size() > 2 && path[0] == "workers";
  if (!is_worker && (path.size() < 3 || path[0] != "tasks")) return;
  const Value* table = root.find(path[0]);
  if (!is_table(table) || !is_table(root.find("workers"))) return;
  const PathStep step = first_step(*table, path.subspan(1));
  const std::span<const std::string> rest = path.subspan(1 + step.keys);
  if (step.value == nullptr || rest.empty() || (is_worker && !is_celery_worker(*step.value))) return;
  const std::string name = table->entries()[step.index].key;
  const auto make_way_for = [&](const std::string& key) {
    is_worker ? make_way_in_worker(root, name, key, true) : make_way_in_task(root, name, key);
  };
  try {
    if (rest[0] != (is_worker ? "settings" : "options")) {
      if (is_worker && is_among(rest[0], syntax::words("concurrency", "queues", "pool", "pool_autoscale")))
        make_way_in_worker(root, name, rest[0], false);
    } else if (rest.size() > 1) {
      make_way_for(rest[1]);
    } else if (is_table(&value)) {
      drop(root, {path[0], name, rest[0]});
      for (const Value::Entry& entry : value.entries()) {
        if (!is_worker || !why_unread(entry.key, value)) make_way_for(entry.key);
      }
    }
  } catch (const InputError& error) {
    throw InputError(value.origin(), fmt::format("{}: {}", spell_path(path), error.cause()), error.fix());
  }
}

}  // namespace acksim::celery
