#include <algorithm>
#include <unordered_set>

#include <fmt/format.h>

#include "models/catalog/kinds.hpp"
#include "models/scenario/consistency.hpp"
#include "models/settings/broker_outages.hpp"

namespace acksim::reading {
namespace {

void check_worker_names(const Input& root, const Scenario& scenario) {
  if (scenario.groups.size() < 2) return;
  std::unordered_set<std::string_view> names;
  for (const WorkerName& worker : scenario.workers) {
    if (names.insert(worker.name).second) continue;
    root.fail_at({"workers", scenario.groups[worker.group].name},
                 fmt::format("two workers are called {}", excerpt(worker.name)), "rename this table");
  }
}

void check_broker_fault(const Input& input, const Description& description, const Fault& fault) {
  const Scenario& scenario = description.scenario;
  const std::string_view broker = scenario.broker.kind->name();
  if (!description.broker.can_go_down)
    input.fail_at({"broker"}, fmt::format("a failure of {} is not modelled", broker), "remove this fault");
  if (fault.broker == BrokerFault::MemoryAlarm && !description.broker.has_memory_alarm)
    input.fail_at({"broker"}, fmt::format("a full memory is not modelled on {}", broker),
                  "remove this fault");
  for (QueueId id = 0; id < scenario.queues.size(); ++id) {
    if (fault.broker != BrokerFault::Failover || description.queues[id].can_fail_over) continue;
    input.fail_at({"broker"},
                  fmt::format("{} is a {}, which has no replica to take over",
                              excerpt(scenario.queues[id].name), description.queues[id].noun),
                  R"(use broker = "kill", or another type of queue)");
  }
  if (fault.every &&
      (scenario.until == kNever || 2 * seconds(scenario.until) > fault.every->mean() * kMostBrokerOutages)) {
    input.fail_at({"every"},
                  fmt::format("a fault of the broker that repeats needs a run that ends within {} repeats",
                              kMostBrokerOutages / 2),
                  R"(write until = "1h" at the top of the file, or make the gap longer)");
  }
  const auto falls_within = [&](const Fault& other) {
    return &other != &fault && other.broker && other.at && fault.at && *other.at <= *fault.at &&
           *fault.at <= *other.at + other.length.value_or(0s);
  };
  if (std::ranges::any_of(scenario.faults, falls_within))
    input.fail_at({"at"}, "two faults of the broker at once are not modelled", "let the other end first");
}

void check_fault_applies(const Input& input, const Description& description, const Fault& fault) {
  const Scenario& scenario = description.scenario;
  if (fault.broker) return check_broker_fault(input, description, fault);
  if (fault.disconnect && !description.broker.can_lose_connections) {
    input.fail_at({"disconnect"},
                  fmt::format("a lost connection to {} is not modelled", scenario.broker.kind->name()),
                  "remove it");
  }
  if (fault.target != Target::Child || scenario.groups.empty()) return;
  const std::uint32_t struck = scenario.group_struck_by(fault);
  if (struck == kNone ? std::ranges::any_of(description.groups, &WorkerRules::has_children)
                      : description.groups[struck].has_children)
    return;
  const WorkerGroup& group = scenario.groups[struck == kNone ? 0 : struck];
  input.fail_at({"target"}, fmt::format("this {} has no child processes", group.kind->noun()),
                R"(use target = "group")");
}

}  // namespace

QueueId only_queue(const Input& input, std::string_view key) {
  const std::vector<QueueSettings>& queues = input.scenario().queues;
  if (queues.empty()) input.fail("the scenario has no queue", "add a line [queues.jobs]");
  if (queues.size() > 1) {
    const std::string name = excerpt(queues.front().name);
    input.fail(fmt::format("{} is missing, and there are several queues", key),
               fmt::format("say which: {} = {}", key, key == "queues" ? "[" + name + "]" : name));
  }
  return 0;
}

void finish(const Input& input, Scenario& scenario) {
  if (scenario.tasks.empty()) {
    input.fail("the scenario has no task",
               R"(add [tasks.job] with count = 30 and duration = "200ms"; see acksim examples)");
  }
  if (scenario.warmup > 0s && scenario.warmup >= scenario.until) {
    input.fail_at({"warmup"}, "it lasts to the end of observation", "shorten it, or use a later until");
  }
  for (const FrameworkKind* framework : catalog::framework_kinds()) framework->add_own_tasks(input, scenario);
  settle_unstated_arrivals(input, scenario);
  settle_pods(input, scenario);
  check_worker_names(input, scenario);
  scenario.broker.kind->check(input);
  settle_schedules(input, scenario);
  const Description description{scenario};
  check_workflows(input, description);
  for (const FrameworkKind* framework : catalog::framework_kinds()) {
    if (std::ranges::count(scenario.groups, framework, &WorkerGroup::kind) > 0)
      framework->check(input, description);
  }
  for (std::size_t index = 0; index < scenario.faults.size(); ++index) {
    const Input faults = input.require("faults", "[]");
    check_fault_applies(faults.item(index), description, scenario.faults[index]);
  }
}

}  // namespace acksim::reading
