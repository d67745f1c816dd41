#include "study/check/fault_kinds.hpp"

#include <algorithm>

#include "models/settings/follow_ups.hpp"
#include "study/topology/handling.hpp"

namespace acksim::check {
namespace {

/// Whether a task that runs in this group can publish a retry, or another task.
bool publishes_in_tasks(const Description& description, std::uint32_t group) {
  const Scenario& scenario = description.scenario;
  const WorkerRules& rules = description.groups[group];
  if (!rules.publishes) return false;
  for (TaskId id = 0; id < scenario.tasks.size(); ++id) {
    const Task& task = scenario.tasks[id];
    const RetryRules& retry = rules.task(id).retry;
    const bool asks =
        std::ranges::count(task.failures, workload::FailureKind::Retry, &workload::Failure::kind) > 0;
    if (retry.most > 0 && (asks || std::ranges::count(retry.catches, true) > 0) &&
        scenario.groups[group].takes(task))
      return true;
  }
  return workload::has_follow_ups(scenario);
}

bool publishes_in_tasks(const Description& description) {
  for (std::uint32_t group = 0; group < description.groups.size(); ++group) {
    if (publishes_in_tasks(description, group)) return true;
  }
  return false;
}

bool has_own_faults(const Scenario& scenario) {
  const auto crashes = [](const Task& task) {
    return std::ranges::any_of(task.failures, topology::is_crash);
  };
  return !scenario.faults.empty() || !scenario.deploys.empty() || scenario.has_outages() ||
         std::ranges::any_of(scenario.tasks, crashes);
}

}  // namespace

bool applies(FaultKind kind, const Description& description, WorkerId worker) {
  using enum FaultKind;
  const Scenario& scenario = description.scenario;
  const BrokerRules& broker = description.broker;
  const auto has_children = [&](const WorkerName& name) {
    return description.groups[name.group].has_children;
  };
  const auto confirms = [](const QueueSettings& queue) { return queue.publisher.confirms; };
  switch (kind) {
    case ChildKilled:
    case WorkerPoison:
      return worker != kNone ? has_children(scenario.workers[worker])
                             : std::ranges::any_of(scenario.workers, has_children);
    case ConnectionLost: return broker.can_lose_connections;
    case BrokerRestarted:
    case BrokerKilled: return broker.can_go_down;
    case BrokerFailover:
      return broker.can_go_down && std::ranges::all_of(description.queues, &QueueRules::can_fail_over);
    case MemoryAlarm:  // A task that waits for a confirm through an alarm is not modelled.
      return broker.has_memory_alarm &&
             !(std::ranges::any_of(scenario.queues, confirms) && publishes_in_tasks(description));
    case OwnFaults: return has_own_faults(scenario);
    default: return true;
  }
}

bool has_task_that_publishes_once(const Description& description) {
  return std::ranges::any_of(description.queues,
                             [&](const QueueRules& queue) {
                               return queue.publisher != kNone &&
                                      description.groups[queue.publisher].publishes &&
                                      queue.publish_patience == 0s;
                             }) &&
         publishes_in_tasks(description);
}

}  // namespace acksim::check
