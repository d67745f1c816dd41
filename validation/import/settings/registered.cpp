// A task's options, from `celery inspect registered ATTRIBUTE...` and from a captured application.
#include <algorithm>

#include <fmt/format.h>

#include "models/formats/quantity.hpp"
#include "models/formats/syntax.hpp"
#include "models/frameworks/celery/pasted_keys.hpp"
#include "models/frameworks/celery/settings.hpp"
#include "models/frameworks/celery/translation/translation.hpp"
#include "validation/import/settings/inspect.hpp"

namespace acksim::validation {
namespace {

/// As Python's `str` writes it.
Value python_value(std::string_view text) {
  if (text == "True" || text == "False") return text == "True";
  if (text == "None") return "none";
  if (const auto whole = parse_whole(text)) return *whole;
  if (const auto number = parse_number(text)) return *number;
  if (text.size() < 2 || text.find_first_of("([{'") != 0) return text;
  const std::string_view inside = text.substr(1, text.size() - 2);
  if (text.front() == '\'') return inside;
  Value::List items;
  Keys entries;
  for (const std::string_view part : split_values(inside)) {
    const std::string_view item = trimmed(part);
    const std::size_t colon = text.front() == '{' ? item.find("': ") : std::string_view::npos;
    const std::string_view written = colon == std::string_view::npos ? item : item.substr(colon + 3);
    if (written.empty()) continue;
    const Value value = written.find_first_of("([{") == 0 ? Value{"..."} : python_value(written);
    if (colon == std::string_view::npos) {
      items.push_back(value);
    } else {
      entries.emplace(item.substr(1, colon - 1), value);
    }
  }
  return items.empty() && text.front() == '{' ? table_of(entries) : Value::list(std::move(items));
}

/// "a=1 b=(x, y)". A word that has no name before an equals sign goes on with the value before it.
Value attributes_in(std::string_view text) {
  constexpr std::string_view kNameLetters = "abcdefghijklmnopqrstuvwxyz_0123456789";
  std::map<std::string, std::string> written;
  std::string* last = nullptr;
  for (const std::string_view word : reading::split_words(text)) {
    const std::size_t end = word.find_first_not_of(kNameLetters);
    if (end != 0 && end != std::string_view::npos && word[end] == '=') {
      last = &(written[std::string{word.substr(0, end)}] = word.substr(end + 1));
    } else if (last != nullptr) {
      last->append(" ").append(word);
    }
  }
  Value::Table attributes;
  for (const auto& [name, value] : written)
    attributes.push_back({name, name == "queue" ? Value{value} : python_value(value)});
  return Value::table(std::move(attributes));
}

/// What an attribute is if the decorator says nothing. Celery copies some from the settings.
Value inherited_attribute(const std::string& name, const Keys& settings) {
  const celery::TaskOptions defaults;
  if (name == "max_retries") return defaults.max_retries;
  if (name == "default_retry_delay") return seconds(defaults.default_retry_delay);
  const bool is_flag =
      is_among(name, syntax::words("acks_late", "reject_on_worker_lost", "ignore_result",
                                   "store_errors_even_if_ignored", "acks_on_failure_or_timeout",
                                   "acks_on_failure", "acks_on_timeout"));
  if (!is_flag && name != "rate_limit" && name != "priority") return "none";
  if (const Value* setting = stated_in(settings, (is_flag ? "task_" : "task_default_") + name))
    return *setting;
  if (name == "acks_on_failure" || name == "acks_on_timeout")
    return inherited_attribute("acks_on_failure_or_timeout", settings);
  return is_flag ? Value{name == "acks_on_failure_or_timeout"} : Value{"none"};
}

bool same_attribute(const Value& one, const Value& other) {
  return one.is_number() && other.is_number() ? one.number() == other.number() : one == other;
}

const WorkerFacts* first_to_register(const SystemFacts& facts, const std::string& task) {
  for (const auto& [name, worker] : facts.workers) {
    if (worker.registered.contains(task)) return &worker;
  }
  return nullptr;
}

}  // namespace

std::map<std::string, Keys> read_registered(const Value::List& lines) {
  std::map<std::string, Keys> tasks;
  for (const Value& item : lines) {
    const std::string_view line = trimmed(item.text());
    const std::size_t open = line.ends_with(']') ? line.find(" [") : std::string_view::npos;
    const std::string name{line.substr(0, open)};
    if (name.starts_with("celery.")) continue;
    Keys& attributes = tasks[name];
    if (open != std::string_view::npos)
      attributes = what_matters(celery::pasted_options(),
                                attributes_in(line.substr(open + 2, line.size() - open - 3)));
  }
  // The reply leaves out an attribute that is None.
  if (std::ranges::any_of(tasks, [](const auto& task) { return task.second.contains("max_retries"); })) {
    for (auto& [name, attributes] : tasks) attributes.emplace("max_retries", "none");
  }
  return tasks;
}

std::set<std::string> known_tasks(const SystemFacts& facts) {
  std::set<std::string> names;
  for (const auto& [name, task] : facts.tasks) names.insert(name);
  for (const auto& [worker_name, worker] : facts.workers) {
    for (const auto& [name, attributes] : worker.registered) names.insert(name);
  }
  return names;
}

Keys attributes_of_task(const SystemFacts& facts, const std::string& task) {
  const WorkerFacts* worker = first_to_register(facts, task);
  Keys attributes = worker != nullptr ? worker->registered.at(task) : Keys{};
  if (const auto captured = facts.tasks.find(task); captured != facts.tasks.end())
    attributes.insert(captured->second.attributes.begin(), captured->second.attributes.end());
  return attributes;
}

Keys options_of_task(const SystemFacts& facts, const std::string& task) {
  static const Keys kNoSettings;
  const WorkerFacts* worker = first_to_register(facts, task);
  const Keys* settings = worker != nullptr && worker->settings ? &*worker->settings : facts.usual_settings();
  if (settings == nullptr) settings = &kNoSettings;
  const Value* annotations = stated_in(*settings, "task_annotations");
  const Value annotated = Value::table(
      annotations != nullptr ? celery::annotations_for(*annotations, {task, {}}) : Value::Table{});
  const auto captured = facts.tasks.find(task);

  Keys options = attributes_of_task(facts, task);
  std::erase_if(options, [&](const auto& option) {
    const auto& [name, value] = option;
    if (name == "exchange" || name == "routing_key") return true;  // They decide its queue, and no more.
    if (const Value* given = annotated.find(name); given != nullptr && same_attribute(*given, value))
      return true;
    if (captured != facts.tasks.end() && captured->second.own.contains(name)) return false;
    return (!celery::is_stated(&value) && name != "max_retries") ||
           same_attribute(value, inherited_attribute(name, *settings));
  });
  return options;
}

}  // namespace acksim::validation
