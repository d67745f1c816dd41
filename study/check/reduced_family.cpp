#include "study/check/reduced_family.hpp"

#include <algorithm>

#include "study/topology/fan_out.hpp"

namespace acksim::check {
namespace {

/// Beyond this, each call publishes one message.
constexpr double kMostMessages = 8;

/// Takes out the calls and links that lead back to a task or workflow on the way from the root.
class CycleCutter {
 public:
  explicit CycleCutter(Scenario& scenario)
      : scenario_(scenario), states_(scenario.tasks.size() + scenario.workflows.size()) {}

  /// False if it leads back by a workflow's steps, which cannot be taken out.
  bool visit(std::uint32_t end) {
    if (states_[end] != State::New) return states_[end] == State::Done;
    const auto tasks = static_cast<std::uint32_t>(scenario_.tasks.size());
    const auto leads_back = [&](std::uint32_t next) { return !visit(next); };
    states_[end] = State::OnTheWay;
    bool is_kept = true;
    if (end < tasks) {
      Task& task = scenario_.tasks[end];
      std::erase_if(task.publishes, [&](const workload::Call& call) {
        return leads_back(call.task != kNone ? call.task : tasks + call.workflow);
      });
      std::erase_if(task.link, leads_back);
      std::erase_if(task.link_error, leads_back);
    } else {
      workload::Workflow& workflow = scenario_.workflows[end - tasks];
      for (const workload::Step& step : workflow.steps)
        is_kept = std::ranges::none_of(step.tasks, leads_back) && is_kept;
      std::erase_if(workflow.link_error, leads_back);
    }
    states_[end] = is_kept ? State::Done : State::New;
    return is_kept;
  }

 private:
  enum class State : std::uint8_t { New, OnTheWay, Done };

  Scenario& scenario_;
  std::vector<State> states_;
};

void limit_calls(Scenario& scenario, std::int64_t most) {
  for (Task& task : scenario.tasks) {
    std::erase_if(task.publishes, [](const workload::Call& call) { return call.mean_count() == 0; });
    for (workload::Call& call : task.publishes) {
      call.count = {std::min(std::ranges::max(call.count), most)};
      call.probability = 1;
    }
  }
}

}  // namespace

std::vector<TaskId> family_of(const Scenario& scenario, const workload::Lineage& lineage,
                              std::uint32_t root) {
  const std::vector<bool> reached = lineage.reached_from({&root, 1}, false);
  std::vector<TaskId> tasks;
  for (TaskId task = 0; task < scenario.tasks.size(); ++task) {
    if (reached[task] || task == root) tasks.push_back(task);
  }
  return tasks;
}

void keep_one_family(Scenario& scenario, std::uint32_t root) {
  std::uint32_t end = 0;
  const auto schedule = [&](workload::Schedule& arrivals) { arrivals = {.count = end++ == root ? 1 : 0}; };
  std::ranges::for_each(scenario.tasks, schedule);
  std::ranges::for_each(scenario.workflows, schedule);
  for (workload::Workflow& workflow : scenario.workflows) {
    for (workload::Step& step : workflow.steps)
      step.count = std::min(step.count, step.tasks.size() > 1 ? 1 : kMostOfOneCall);
  }
  CycleCutter{scenario}.visit(root);
  limit_calls(scenario, kMostOfOneCall);
  double messages = 0;
  for (const topology::Supply& supply : topology::fan_out(scenario).supplies) messages += supply.messages;
  if (messages > kMostMessages) limit_calls(scenario, 1);
}

}  // namespace acksim::check
