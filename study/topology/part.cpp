#include "study/topology/part.hpp"

#include <algorithm>
#include <map>

namespace acksim::topology {
namespace {

/// From an index in the whole to the one in the part.
using Renumbering = std::map<std::uint32_t, std::uint32_t>;

/// Copies the items that `kept` names, and gives each its new index there.
template <class Item>
std::vector<Item> take(const std::vector<Item>& all, Renumbering& kept) {
  std::vector<Item> items;
  items.reserve(kept.size());
  for (auto& [before, after] : kept) {
    after = static_cast<std::uint32_t>(items.size());
    items.push_back(all[before]);
  }
  return items;
}

void add_queues(const Description& description, std::span<const std::uint32_t> groups, Scenario& part) {
  const Scenario& whole = description.scenario;
  Renumbering kept;
  const auto keep = [&](QueueId queue) {
    while (queue != kNone && kept.try_emplace(queue).second) queue = whole.queues[queue].dead_letter_queue;
  };
  const auto for_each_use = [&](auto visit) {
    for (Task& task : part.tasks) {
      std::ranges::for_each(task.queue, visit);
      visit(task.retry_queue);
    }
    for (WorkerGroup& group : part.groups) std::ranges::for_each(group.queues, visit);
  };
  for_each_use(keep);
  for (const std::uint32_t group : groups) {
    keep(description.groups[group].window_depends_on);
    keep(description.groups[group].error_queue);
  }

  part.queues = take(whole.queues, kept);
  const auto renumber = [&](QueueId& queue) { queue = queue == kNone ? kNone : kept.at(queue); };
  for_each_use(renumber);
  for (QueueSettings& queue : part.queues) renumber(queue.dead_letter_queue);
}

void add_resources(const Scenario& whole, Scenario& part) {
  Renumbering kept;
  for (const Task& task : part.tasks) {
    for (const workload::ResourceUse& use : task.uses) kept.try_emplace(use.resource);
  }
  part.resources = take(whole.resources, kept);
  for (Task& task : part.tasks) {
    for (workload::ResourceUse& use : task.uses) use.resource = kept.at(use.resource);
  }
}

void add_workflows(const Scenario& whole, std::span<const TaskId> tasks, Scenario& part) {
  const auto is_gone = [&](TaskId task) { return !std::ranges::binary_search(tasks, task); };
  Renumbering kept;
  for (WorkflowId id = 0; id < whole.workflows.size(); ++id) {
    const auto has_gone = [&](const workload::Step& step) {
      return std::ranges::any_of(step.tasks, is_gone);
    };
    const auto is_missed = [&](const Task& task) {
      return task.polls_chords && is_gone(static_cast<TaskId>(&task - whole.tasks.data()));
    };
    if (std::ranges::none_of(whole.workflows[id].steps, has_gone) &&
        !(whole.workflows[id].has_chord() && std::ranges::any_of(whole.tasks, is_missed)))
      kept.try_emplace(id);
  }
  part.workflows = take(whole.workflows, kept);
  for (workload::Workflow& workflow : part.workflows) std::erase_if(workflow.link_error, is_gone);
  for (Task& task : part.tasks) {
    std::erase_if(task.link, is_gone);
    std::erase_if(task.link_error, is_gone);
    std::erase_if(task.publishes, [&](const workload::Call& call) {
      return call.task != kNone ? is_gone(call.task) : !kept.contains(call.workflow);
    });
    for (workload::Call& call : task.publishes) {
      if (call.workflow != kNone) call.workflow = kept.at(call.workflow);
    }
  }
  part.for_each_task_reference([&](TaskId& task) {
    task = static_cast<TaskId>(std::ranges::lower_bound(tasks, task) - tasks.begin());
  });
}

void add_group(const Scenario& whole, std::uint32_t index, std::int64_t most, Scenario& part) {
  const auto id = static_cast<std::uint32_t>(part.groups.size());
  WorkerGroup& group = part.groups.emplace_back(whole.groups[index]);
  const std::int64_t workers = std::min(group.most_workers(), most);
  if (group.count || group.autoscale) group.count = workers;
  group.autoscale.reset();
  const auto first = whole.workers.begin() + whole.first_worker(index);
  for (auto worker = first; worker != first + workers; ++worker) part.workers.push_back({worker->name, id});
}

}  // namespace

Scenario part_of(const Description& description, std::span<const TaskId> tasks,
                 std::span<const std::uint32_t> groups, std::int64_t most_of_group) {
  const Scenario& whole = description.scenario;
  Scenario part{.title = whole.title,
                .seed = whole.seed,
                .replications = whole.replications,
                .until = whole.until,
                .warmup = whole.warmup,
                .broker = whole.broker,
                .timing = whole.timing};
  for (const TaskId task : tasks) part.tasks.push_back(whole.tasks[task]);
  for (const std::uint32_t group : groups) add_group(whole, group, most_of_group, part);
  add_queues(description, groups, part);
  add_resources(whole, part);
  add_workflows(whole, tasks, part);
  part.forget_schedulers();
  return part;
}

}  // namespace acksim::topology
