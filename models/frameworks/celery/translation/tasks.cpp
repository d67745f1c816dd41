// A task's options: `task_annotations`, `retry_kwargs`, and those that go into each of its messages.
#include <algorithm>

#include <fmt/format.h>

#include "models/formats/quantity.hpp"
#include "models/formats/syntax.hpp"
#include "models/frameworks/celery/settings.hpp"
#include "models/frameworks/celery/translation/translation.hpp"

namespace acksim::celery {
namespace {

using reading::Input;

/// Celery reads these from the decorator's arguments first.
constexpr auto kOptionsOfAutoretry = syntax::words("autoretry_for", "dont_autoretry_for", "retry_kwargs",
                                                   "retry_backoff", "retry_backoff_max", "retry_jitter");

void check_annotations(const Input& tasks, const Input& annotations) {
  reading::for_one_or_each(annotations, [&](const Input& map) {
    if (!is_table(&*map))
      map.fail("an annotation that is code cannot be read",
               "remove it, and state what it sets under tasks.NAME.options");
    for (const Value::Entry& entry : map->entries()) {
      const Input options = map.entry(entry);
      options.expect(Value::Kind::Table, "a table of options");
      for (const auto& [key, value] : entry.value.entries()) {
        if (is_table(&value) && key != "retry_kwargs")
          options.fail_at({key}, "this is no option", "put a name with dots in quotes");
      }
      refuse_unclear_name(tasks, options, entry.key);
    }
  });
}

bool is_explicit_retry(const Value& failure) {
  const Value* kind = failure.find("kind");
  return kind != nullptr && same_letters(to_text(*kind), "retry");
}

/// They are the arguments of the retries that `autoretry_for` makes, and of no others.
void apply_retry_kwargs(const Input& arguments, Value& task) {
  arguments.expect_keys(syntax::words("max_retries", "countdown", "queue"));
  if (!is_stated(at(task, {"options", "autoretry_for"})))
    return arguments.note("Celery uses it only with autoretry_for, so it changes nothing here");
  const Value* listed = task.find("failures");
  Value::List failures = listed != nullptr && listed->is(Value::Kind::List) ? listed->items() : Value::List{};
  const bool retries_itself = std::ranges::any_of(failures, is_explicit_retry);
  const auto set = [&](const char* argument, Keys path, const Value& otherwise) {
    const Value* value = arguments->find(argument);
    if (!is_stated(value)) return;
    const Value* own = at(task, path);
    if (retries_itself && *value != (own != nullptr ? *own : otherwise)) {
      arguments.fail_at({argument},
                        "a task whose own retries and automatic ones differ in this is not modelled",
                        fmt::format("give {} the same value", spell_path(path)));
    }
    put(task, path, *value);
  };
  set("max_retries", {"options", "max_retries"}, TaskOptions{}.max_retries);
  set("queue", {"retry_queue"}, "");

  const Value* countdown = arguments->find("countdown");
  if (!is_stated(countdown)) return;
  const Value* delay = at(task, {"options", "default_retry_delay"});
  for (Value& failure : failures) {
    if (is_explicit_retry(failure) && failure.find("countdown") == nullptr)
      put(failure, {"countdown"},
          delay != nullptr ? as_time(*delay) : Value{TaskOptions{}.default_retry_delay});
  }
  if (retries_itself) put(task, {"failures"}, Value::list(std::move(failures), listed->place()));
  put(task, {"options", "default_retry_delay"}, *countdown);
}

/// The task's own keys are the arguments of `apply_async`, and so outrank everything. Each step after that
/// fills what is still unset.
Value translate_task(const Input& tasks, const Value::Entry& entry, const Application& app) {
  Value task = entry.value;
  if (const auto annotations = app.find("task_annotations")) {
    for (const auto& [key, value] : annotations_for(**annotations, entry)) put(task, {"options", key}, value);
  }
  const Value::Entry annotated{entry.key, task};
  const Input input = tasks.entry(annotated);
  apply_beat_schedule(input, app, task);
  if (const auto options = input.find("options")) {
    for (const char* key : {"queue", "priority", "expires"}) {
      const Value* option = (*options)->find(key);
      if (is_stated(option) && task.find(key) == nullptr)
        put(task, {key}, key == std::string_view{"expires"} ? as_time(*option) : *option);
    }
    if (const auto arguments = options->find("retry_kwargs"); arguments && is_stated(&**arguments))
      apply_retry_kwargs(*arguments, task);
  }
  if (task.find("priority") == nullptr) {
    if (const auto priority = app.find("task_default_priority")) put(task, {"priority"}, **priority);
  }
  apply_route(input, app, task);
  return task;
}

}  // namespace

std::string real_name(const Value::Entry& task) {
  const Value* name = at(task.value, {"options", "name"});
  return is_stated(name) ? to_text(*name) : task.key;
}

void refuse_unclear_name(const Input& tasks, const Input& place, std::string_view name) {
  const Value::Entry* alike = nullptr;
  for (const Value::Entry& task : tasks->entries()) {
    if (real_name(task) == name) return;
    if (name.ends_with('.' + task.key) && at(task.value, {"options", "name"}) == nullptr) alike = &task;
  }
  if (alike == nullptr) return;
  place.fail(fmt::format("it may or may not be meant for the task {}", excerpt(alike->key)),
             fmt::format("give that task its whole name, as in options.name = {}", excerpt(name)));
}

Value::Table annotations_for(const Value& annotations, const Value::Entry& task) {
  const Value::List maps = annotations.is(Value::Kind::List) ? annotations.items() : Value::List{annotations};
  Value::Table options;
  for (const std::string& key : {real_name(task), std::string{"*"}}) {
    const auto map = std::ranges::find_if(maps, [&](const Value& each) { return is_table(each.find(key)); });
    if (map != maps.end()) std::ranges::copy(map->find(key)->entries(), std::back_inserter(options));
  }
  std::erase_if(options, [&](const Value::Entry& option) {
    return is_among(option.key, kOptionsOfAutoretry) && at(task.value, {"options", option.key}) != nullptr;
  });
  return options;
}

Value translate_tasks(const Input& tasks, const Application& app, QueueNames& routed) {
  reading::Context& context = tasks.context();
  context.attempt([&] { routed = check_routes(tasks, app); });
  context.attempt([&] { check_beat_schedule(tasks, app); });
  context.attempt([&] {
    if (const auto annotations = app.find("task_annotations")) check_annotations(tasks, *annotations);
  });
  Value::Table entries = tasks->entries();
  for (Value::Entry& entry : entries) {
    const Value* options = entry.value.find("options");
    if (!is_table(&entry.value) || (options != nullptr && !is_table(options))) continue;
    const Value written = entry.value;
    context.attempt([&] { entry.value = translate_task(tasks, entry, app); });
    for (const char* key : {"queue", "retry_queue"}) {
      if (const Value* queue = entry.value.find(key); queue != nullptr && written.find(key) == nullptr)
        routed.insert(to_text(*queue));
    }
  }
  return Value::table(std::move(entries), tasks->place());
}

}  // namespace acksim::celery
