// What ties tasks together, against the workers that would have to run it.
#include <algorithm>

#include <fmt/format.h>

#include "models/contract/kinds.hpp"
#include "models/scenario/consistency.hpp"

namespace acksim::reading {
namespace {

using workload::FailureKind;

/// A group that takes the task and whose rules lack something, if there is one.
const WorkerGroup* taker_without(const Description& description, const Task& task, auto has_it) {
  for (std::size_t index = 0; index < description.groups.size(); ++index) {
    const WorkerGroup& group = description.scenario.groups[index];
    if (group.takes(task) && !has_it(description.groups[index])) return &group;
  }
  return nullptr;
}

const WorkerGroup* taker_without_workflows(const Description& description, const Task& task) {
  return taker_without(description, task,
                       [](const WorkerRules& rules) { return rules.workflows.has_value(); });
}

std::string lacks(const WorkerGroup& group, std::string_view what, const Task& task) {
  return fmt::format("the {} {} takes the task {}, and has no {}", group.kind->noun(), excerpt(group.name),
                     excerpt(task.name), what);
}

void check_task(const Input& input, const Description& description, TaskId id) {
  const Task& task = description.scenario.tasks[id];
  constexpr const char* kFix = "remove it, or use another kind of worker";
  if (const WorkerGroup* group = taker_without_workflows(description, task)) {
    for (const std::string_view key : {"link", "link_error"}) {
      if (input.has(key))
        input.fail_at({key}, lacks(*group, "links", task), "use publishes, or another kind of worker");
    }
    if (task.stores_success_at)
      input.fail_at({"stores_success_at"}, lacks(*group, "result backend", task), kFix);
    if (task.has_failure(FailureKind::BackendError))
      input.fail_at({"failures"}, lacks(*group, "result backend", task), kFix);
  }
  const auto retries = [&](const WorkerRules& rules) { return rules.task(id).retry.is_possible; };
  if (const WorkerGroup* group = taker_without(description, task, retries);
      group != nullptr && task.lock && task.lock->when_held == workload::WhenHeld::Retry)
    input.fail_at({"lock", "when_held"}, lacks(*group, "retries", task), R"(use "skip" or "wait")");
  const auto stores = [&](const WorkerRules& rules) {
    return rules.task(id).results.state_after(TaskEnd::Succeeded).has_value();
  };
  if (const WorkerGroup* group = taker_without(description, task, stores);
      group != nullptr && task.stores_success_at)
    input.fail_at({"stores_success_at"}, lacks(*group, "stored results for it", task), "remove it");
}

}  // namespace

void finish(const Input& input, workload::Call& call) {
  if ((call.task == kNone) == (call.workflow == kNone))
    input.fail("it publishes either a task or a workflow",
               R"(give it one of the two, such as task = "mail")");
  if (call.count.empty()) call.count = {1};
}

void check_workflows(const Input& root, const Description& description) {
  const Scenario& scenario = description.scenario;
  for_each_named(root, "tasks", scenario.tasks,
                 [&](const Input& input, TaskId id) { check_task(input, description, id); });
  for_each_named(root, "workflows", scenario.workflows, [&](const Input& input, WorkflowId id) {
    const workload::Workflow& workflow = scenario.workflows[id];
    if (const std::size_t named = workflow.tasks_before(workflow.steps.size());
        !workflow.entries.empty() && workflow.entries.size() != named) {
      input.fail_at({"entries"},
                    fmt::format("it needs one number for each task in steps, which is {}", named),
                    "list that many, or remove it");
    }
    for (const workload::Step& step : workflow.steps) {
      for (const TaskId task : step.tasks) {
        if (const WorkerGroup* group = taker_without_workflows(description, scenario.tasks[task])) {
          input.fail_at({"steps"}, lacks(*group, "workflows", scenario.tasks[task]),
                        "let each task name the next under publishes, or use another kind of worker");
        }
      }
    }
  });
}

}  // namespace acksim::reading
