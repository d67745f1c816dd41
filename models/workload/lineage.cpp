#include "models/workload/lineage.hpp"

#include <algorithm>

#include "models/workload/task_draws.hpp"

namespace acksim::workload {
namespace {

enum class Place : std::uint8_t { Call, Link, ErrorLink, WorkflowErrorLink, Step, Poll };

std::uint64_t place(Place kind, std::uint64_t index) { return index << 8 | static_cast<std::uint64_t>(kind); }

}  // namespace

Lineage::Lineage(const Scenario& scenario)
    : scenario_(scenario), publishers_(scenario.tasks.size() + scenario.workflows.size()) {
  for (TaskId id = 0; id < scenario.tasks.size(); ++id) {
    const Task& task = scenario.tasks[id];
    if (task.polls_chords) poller_ = id;
    for (const Call& call : task.publishes) {
      add({id, end_of({.task = call.task, .workflow = call.workflow}),
           call.probability < 1 || std::ranges::min(call.count) == 0});
    }
    for (const TaskId link : task.link) add({id, link});
    for (const TaskId link : task.link_error) add({id, link});
  }
  for (WorkflowId id = 0; id < scenario.workflows.size(); ++id) {
    const Workflow& workflow = scenario.workflows[id];
    const std::uint32_t from = end_of_workflow(id);
    for (std::size_t step = 0; step < workflow.steps.size(); ++step) {
      for (const TaskId task : workflow.steps[step].tasks) add({from, task});
      if (workflow.is_header(step) && poller_ != kNone) add({from, poller_});
    }
    for (const TaskId link : workflow.link_error) {
      add({from, link});
      ++publishers_[link];  // Any of the steps.
    }
  }
}

void Lineage::add(const Edge& edge) {
  edges_.push_back(edge);
  ++publishers_[edge.to];
}

JobName Lineage::root_run(WorkflowId workflow, std::uint32_t index) const {
  return {root_path(end_of_workflow(workflow), index), index, kNone, workflow};
}

/// What is published from one place alone takes its list entries in order. Any other takes one by its path.
JobName Lineage::child_of(const JobName& parent, std::uint64_t place, std::uint32_t end, std::uint32_t member,
                          std::uint32_t members) const {
  constexpr std::uint64_t kNoRoot = std::uint64_t{1} << 63;
  JobName child{.path = Random{parent.path}.keyed(place).keyed(member)() | kNoRoot};
  const bool is_task = end < scenario_.tasks.size();
  (is_task ? child.task : child.workflow) = is_task ? end : end - end_of_workflow(0);
  const std::int64_t arrivals =
      is_task ? scenario_.tasks[child.task].count : scenario_.workflows[child.workflow].count;
  child.index = publishers_[end] == 1 && arrivals == 0 ? parent.index * members + member
                                                       : static_cast<std::uint32_t>(child.path);
  return child;
}

std::vector<JobName> Lineage::called_by(const JobName& job, std::size_t index, const Random& run) const {
  const Call& call = scenario_.tasks[job.task].publishes[index];
  std::vector<JobName> called;
  if (!stream_for(run, job.task, Draw::Call).keyed(index).keyed(job.path).chance(call.probability))
    return called;
  const std::uint32_t end = end_of({.task = call.task, .workflow = call.workflow});
  const auto count = static_cast<std::uint32_t>(call.count[job.index % call.count.size()]);
  const auto most = static_cast<std::uint32_t>(std::ranges::max(call.count));
  for (std::uint32_t member = 0; member < count; ++member) {
    JobName& child = called.emplace_back(child_of(job, place(Place::Call, index), end, member, most));
    if (!call.entry.empty())
      child.index = static_cast<std::uint32_t>(call.entry[job.index % call.entry.size()]) + member;
  }
  return called;
}

std::vector<JobName> Lineage::linked_to(const JobName& job) const {
  std::vector<JobName> linked;
  for (const TaskId task : scenario_.tasks[job.task].link)
    linked.push_back(child_of(job, place(Place::Link, linked.size()), task, 0, 1));
  return linked;
}

std::vector<JobName> Lineage::error_linked_to(const JobName& job, WorkflowId workflow) const {
  std::vector<JobName> linked;
  for (const TaskId task : scenario_.tasks[job.task].link_error)
    linked.push_back(child_of(job, place(Place::ErrorLink, linked.size()), task, 0, 1));
  if (workflow == kNone) return linked;
  for (const TaskId task : scenario_.workflows[workflow].link_error)
    linked.push_back(child_of(job, place(Place::WorkflowErrorLink, linked.size()), task, 0, 1));
  return linked;
}

JobName Lineage::member_of(const JobName& run, std::uint32_t index, std::uint32_t member) const {
  const Workflow& workflow = scenario_.workflows[run.workflow];
  const Step& step = workflow.steps[index];
  const auto count = static_cast<std::uint32_t>(step.count);
  JobName child = child_of(run, place(Place::Step, std::uint64_t{index} << 24 | member / count),
                           step.task_of(member), member % count, count);
  if (const std::size_t named = workflow.entries.empty() ? 0 : workflow.tasks_before(index) + member / count;
      named < workflow.entries.size()) {
    child.index = static_cast<std::uint32_t>(workflow.entries[named]) + run.index * count + member % count;
  }
  return child;
}

JobName Lineage::poll_of(const JobName& run, std::uint32_t step) const {
  return poller_ == kNone ? JobName{} : child_of(run, place(Place::Poll, step), poller_, 0, 1);
}

std::uint64_t Lineage::key_of(const Keys& keys, const JobName& job, const Random& run) {
  if (keys.among > 0) {
    return 1 + stream_for(run, job.task, Draw::Key)
                   .keyed(job.path)
                   .up_to(static_cast<std::uint64_t>(keys.among - 1));
  }
  return keys.list.empty() ? job.path : static_cast<std::uint64_t>(keys.list[job.index % keys.list.size()]);
}

std::uint64_t Lineage::lock_key_of(const JobName& job, const Random& run) const {
  const Task& task = scenario_.tasks[job.task];
  const std::optional<Keys>& keys = task.lock && task.lock->key ? task.lock->key : task.key;
  return keys ? key_of(*keys, job, run) : 1;
}

std::vector<bool> Lineage::reached_from(std::span<const std::uint32_t> ends, bool skips_chances) const {
  std::vector<bool> reached(publishers_.size());
  for (std::vector<std::uint32_t> open(ends.begin(), ends.end()); !open.empty();) {
    const std::uint32_t from = open.back();
    open.pop_back();
    for (const Edge& edge : std::ranges::equal_range(edges_, from, {}, &Edge::from)) {
      if (reached[edge.to] || (skips_chances && edge.is_by_chance)) continue;
      reached[edge.to] = true;
      open.push_back(edge.to);
    }
  }
  return reached;
}

}  // namespace acksim::workload
