// Where a task's messages go. The scenario's reader has Celery's rules for that, so it is asked.
#include <algorithm>

#include "models/catalog/kinds.hpp"
#include "models/frameworks/celery/translation/translation.hpp"
#include "validation/import/settings/inspect.hpp"

namespace acksim::validation {

Translated translate_celery(Value::Table worker, Value::Table tasks) {
  worker.push_back({"kind", "celery"});
  Value root = Value::table({{"workers", Value::table({{"w", Value::table(std::move(worker))}})},
                             {"tasks", Value::table(std::move(tasks))}});
  Scenario unread;
  const std::filesystem::path folder;
  reading::Context context{.scenario = unread, .folder = folder, .brokers = catalog::broker_kinds()};
  for (const FrameworkKind* framework : catalog::framework_kinds()) framework->translate(root, context);
  return {root, std::move(context.errors)};
}

const Value* setting_of(const SystemFacts& facts, std::string_view key) {
  const Keys* settings = facts.usual_settings();
  return settings != nullptr ? stated_in(*settings, key) : nullptr;
}

std::optional<std::string> route_of_task(const SystemFacts& facts, const std::string& task) {
  const Keys attributes = attributes_of_task(facts, task);
  if (const Value* queue = stated_in(attributes, "queue")) return to_text(*queue);
  if (attributes.contains("exchange") || attributes.contains("routing_key")) return std::nullopt;
  if (facts.usual_settings() == nullptr)
    return facts.queues.size() == 1 ? facts.queues.begin()->first : facts.default_queue;

  Value keys = Value::table({{"options", Value::table({{"name", task}})}});
  if (const Value* annotations = setting_of(facts, "task_annotations")) {
    for (const auto& [key, value] : celery::annotations_for(*annotations, {task, {}})) {
      if (key == "queue") celery::put(keys, {"options", key}, value);
    }
  }
  Value::Table settings;
  for (const char* key : {"task_routes", "task_default_queue", "task_queues"}) {
    if (const Value* setting = setting_of(facts, key)) settings.push_back({key, *setting});
  }
  const Translated translated =
      translate_celery({{"settings", Value::table(std::move(settings))}}, {{"task", keys}});
  const auto is_about_routes = [](const InputError& error) {
    return error.cause().find("task_routes") != std::string::npos;
  };
  if (std::ranges::any_of(translated.errors, is_about_routes)) return std::nullopt;
  const Value* queue = celery::at(translated.root, {"tasks", "task", "queue"});
  if (queue == nullptr) queue = setting_of(facts, "task_default_queue");
  return queue != nullptr ? to_text(*queue) : facts.default_queue;
}

std::string queue_of_task(const SystemFacts& facts, const std::string& task) {
  if (const auto answered = facts.answered_queues.find(task); answered != facts.answered_queues.end())
    return answered->second;
  return route_of_task(facts, task).value_or(facts.default_queue);
}

}  // namespace acksim::validation
