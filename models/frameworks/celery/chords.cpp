// What a scenario's workflows ask of Celery's result backend, and the task that Celery adds for them.
#include <algorithm>

#include "models/frameworks/celery/kind.hpp"
#include "models/frameworks/celery/pasted_keys.hpp"

namespace acksim::celery {
namespace {

using reading::Input;

constexpr std::string_view kUnlockTask = "celery.chord_unlock";
constexpr Time kUnlockInterval = 1s;
constexpr Time kUnlockDuration = 2ms;

void check_backend(const Input& worker, const std::string& backend, std::optional<ChordJoin> of_others) {
  const auto refuse = [&](std::string_view cause) {
    worker.fail_at({"settings", "result_backend"}, cause,
                   R"(use "redis://" or a database such as "db+postgresql://", the same for all workers)");
  };
  const std::optional<ChordJoin> join = chord_join_of(backend);
  if (!is_shared_backend(backend))
    refuse("Celery cannot run a chord without a result backend that workers share");
  if (!join) refuse("this backend has a counter of its own for chords, which is not modelled");
  if (of_others && of_others != join) refuse("the workers of a chord need the same result backend");
}

/// Tasks are sorted by name, so those after a new one move up.
Task& insert_task(Scenario& scenario, std::string_view name) {
  const auto place = std::ranges::lower_bound(scenario.tasks, name, {}, &Task::name);
  if (place != scenario.tasks.end() && place->name == name) return *place;
  const auto first_moved = static_cast<TaskId>(place - scenario.tasks.begin());
  scenario.for_each_task_reference([&](TaskId& task) { task += task >= first_moved ? 1 : 0; });
  Task& task = *scenario.tasks.emplace(place);
  task.name = name;
  task.duration = Distribution::fixed(kUnlockDuration);
  return task;
}

/// A scenario may state the task itself, to give it another duration or interval.
void add_unlock_task(const Input& root, Scenario& scenario) {
  const Value* tasks = root->find("tasks");
  const Value* stated = tasks != nullptr ? tasks->find(kUnlockTask) : nullptr;
  const Value* stated_options = stated != nullptr ? stated->find("options") : nullptr;
  const auto lacks = [&](std::string_view key) {
    return stated_options == nullptr || stated_options->find(key) == nullptr;
  };
  Task& task = insert_task(scenario, kUnlockTask);
  task.polls_chords = true;
  task.count = 0;
  if (!task.countdown) task.countdown = Distribution::fixed(kUnlockInterval);
  auto& options = task.models.edit<TaskOptions>();
  if (lacks("max_retries")) options.max_retries = kUnlimited;
  if (lacks("default_retry_delay")) options.default_retry_delay = kUnlockInterval;
  if (lacks("ignore_result")) options.ignore_result = true;
  task.queue.clear();
  for (const workload::Workflow& workflow : scenario.workflows) {
    for (std::size_t step = 0; step < workflow.steps.size(); ++step) {
      if (!workflow.is_header(step)) continue;
      for (const QueueId queue : scenario.tasks[workflow.steps[step + 1].tasks.front()].queue) {
        if (std::ranges::count(task.queue, queue) == 0) task.queue.push_back(queue);
      }
    }
  }
}

}  // namespace

void Kind::add_own_tasks(const Input& root, Scenario& scenario) const {
  if (std::ranges::none_of(scenario.workflows, &workload::Workflow::has_chord)) return;
  std::optional<ChordJoin> join;
  for_each_named(root, "workers", scenario.groups, [&](const Input& worker, std::uint32_t index) {
    const WorkerGroup& group = scenario.groups[index];
    if (group.kind != this) return;
    const std::string& backend = group.models.get<Settings>().result_backend;
    check_backend(worker, backend, join);
    join = chord_join_of(backend);
  });
  if (join == ChordJoin::Polling) add_unlock_task(root, scenario);
}

}  // namespace acksim::celery
