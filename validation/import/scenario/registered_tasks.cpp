#include "validation/import/scenario/registered_tasks.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "models/frameworks/celery/translation/translation.hpp"
#include "study/text/words.hpp"
#include "validation/import/settings/inspect.hpp"

namespace acksim::validation {
namespace {

/// `inspect registered` shows only the attributes that it is asked for, and these two are never None.
bool shows_options(const SystemFacts& facts, const std::string& task) {
  const Keys attributes = attributes_of_task(facts, task);
  return attributes.contains("acks_late") && attributes.contains("max_retries");
}

void note_unknown_options(const Measurements* trace, SystemFacts& facts) {
  const std::set<std::string> known = known_tasks(facts);
  const auto is_shown = [&](const std::string& task) { return shows_options(facts, task); };
  if (std::ranges::none_of(known, is_shown)) {
    facts.note(
        fmt::format("options in a task's decorator, such as acks_late or a time limit, are {} these files; "
                    "use `acksim-lab capture`, or add them under the task's `options`",
                    known.empty() ? "in none of" : "only partly in"));
  } else if (trace != nullptr) {
    std::vector<std::string> others = trace->tasks;
    std::erase_if(
        others, [&](const std::string& task) { return known.contains(task) || task.starts_with("celery."); });
    if (!others.empty()) facts.note(fmt::format("no file has the options of {}", some_names(others)));
  }
}

/// As when only some of them run a new release of the application.
void note_differing_options(SystemFacts& facts) {
  std::map<std::string, const WorkerFacts*> first;
  std::set<std::string> tasks;
  for (const auto& [name, worker] : facts.workers) {
    for (const auto& [task, attributes] : worker.registered) {
      const WorkerFacts& other = *first.emplace(task, &worker).first->second;
      if (other.registered.at(task) != attributes && other.settings == worker.settings) tasks.insert(task);
    }
  }
  if (!tasks.empty()) {
    facts.note(fmt::format("the workers differ in the options of {}; those of the first by name hold for all",
                           some_names({tasks.begin(), tasks.end()})));
  }
}

Value with_own_options(Value task, const Keys& options) {
  for (const auto& [key, value] : options) celery::put(task, {"options", key}, value);
  // A replay states each retry as the task's own, which then needs the limit of the automatic ones.
  const Value* limit = celery::at(task, {"options", "retry_kwargs", "max_retries"});
  if (limit != nullptr && options.contains("autoretry_for") && task.find("failures") != nullptr)
    celery::put(task, {"options", "max_retries"}, Value{*limit});
  return task;
}

}  // namespace

RegisteredTasks registered_tasks(SystemFacts& facts, const Measurements* trace, const Answers& answers) {
  note_unknown_options(trace, facts);
  note_differing_options(facts);
  RegisteredTasks tasks{.all_options_are_known = !facts.tasks.empty()};
  std::vector<std::string> absent;
  for (const std::string& name : known_tasks(facts)) {
    if (trace != nullptr && std::ranges::count(trace->tasks, name) > 0) continue;
    if (trace != nullptr && answers.duration.empty()) {
      absent.push_back(name);
      if (const Keys options = options_of_task(facts, name); !options.empty())
        tasks.absent.emplace(name, table_of(options));
      continue;
    }
    Value::Table keys{{"queue", queue_of_task(facts, name)}};
    if (!answers.duration.empty())
      keys.insert(keys.end(), {{"count", 1}, {"duration", parse_value(answers.duration, "--duration")}});
    tasks.unmeasured.emplace(name, Value::table(std::move(keys)));
  }
  if (!absent.empty()) {
    facts.note(fmt::format(
        "the trace shows no message of {}, so the scenario has none{}", some_names(absent),
        tasks.absent.empty() ? "" : "; task_annotations keeps the options for when you add them"));
  }
  if (!tasks.unmeasured.empty()) {
    const std::string counted = text::counted(tasks.unmeasured.size(), "task");
    facts.note(
        answers.duration.empty()
            ? fmt::format("no file shows the load of {}: give each its duration and its count or arrivals, "
                          "import a trace too, or add --duration TIME for one message of each",
                          counted)
            : fmt::format("no file shows the load of {}, so each has one message of {}, as --duration says",
                          counted, answers.duration));
  } else if (!answers.duration.empty() && known_tasks(facts).empty()) {
    throw InputError{
        "--duration is for the tasks that an application lists, and no file lists any",
        "import what `acksim-lab capture` collects, or the output of `celery inspect registered`"};
  }
  return tasks;
}

void annotate_absent_tasks(const RegisteredTasks& tasks, Keys& settings) {
  const Value* stated = stated_in(settings, "task_annotations");
  Value::List maps = stated == nullptr               ? Value::List{}
                     : stated->is(Value::Kind::List) ? stated->items()
                                                     : Value::List{*stated};
  // What code sets is among the options already.
  if (tasks.all_options_are_known)
    std::erase_if(maps, [](const Value& map) { return !celery::is_table(&map); });
  // For each name Celery takes the first table that has it.
  Keys merged;
  for (const Value& map : maps) {
    if (!celery::is_table(&map)) return;
    for (const auto& [task, options] : map.entries()) merged.emplace(task, options);
  }
  for (const auto& [task, options] : tasks.absent) {
    for (const auto& [key, value] : options.entries()) celery::put(merged[task], {key}, value);
  }
  settings.erase("task_annotations");
  if (!merged.empty()) settings.emplace("task_annotations", table_of(merged));
}

Value with_registered_tasks(const Value& scenario, const RegisteredTasks& tasks, const SystemFacts& facts) {
  Keys all = tasks.unmeasured;
  if (const Value* measured = scenario.find("tasks")) {
    for (const auto& [name, task] : measured->entries()) all.insert_or_assign(name, task);
  }
  for (auto& [name, task] : all) {
    const Value* real_name = celery::at(task, {"options", "name"});
    task = with_own_options(task, options_of_task(facts, real_name != nullptr ? to_text(*real_name) : name));
  }
  return all.empty() ? scenario : with_value(scenario, Path{"tasks"}, table_of(all));
}

}  // namespace acksim::validation
