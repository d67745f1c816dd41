#include <algorithm>
#include <unordered_set>

#include <fmt/format.h>

#include "models/catalog/kinds.hpp"
#include "models/scenario/consistency.hpp"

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

void check_fault_applies(const Input& input, const Description& description, const Fault& fault) {
  const Scenario& scenario = description.scenario;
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
