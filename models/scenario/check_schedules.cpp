// The schedules against the schedulers that would have to publish them.
#include <algorithm>

#include <fmt/format.h>

#include "models/formats/limits.hpp"
#include "models/scenario/consistency.hpp"
#include "models/workload/schedulers.hpp"

namespace acksim::reading {
namespace {

void check_embedded_schedulers(const Input& root, const Description& description) {
  const Scenario& scenario = description.scenario;
  if (std::ranges::none_of(description.groups, &WorkerRules::runs_scheduler)) return;
  if (scenario.until == kNever) {
    root.fail("a scheduler in a worker stops and starts with it, so the run needs an end",
              R"(add until = "1h" at the top of the file)");
  }
  for (std::size_t index = 0; index < scenario.faults.size(); ++index) {
    const Fault& fault = scenario.faults[index];
    if (fault.signal != Signal::Stop || fault.target != Target::Group) continue;
    if (fault.worker != kNone && !description.worker(fault.worker).runs_scheduler) continue;
    root.require("faults", "[]")
        .item(index)
        .fail("a scheduler that is frozen with its worker is not modelled", R"(use target = "main")");
  }
}

}  // namespace

void settle_schedules(const Input& root, Scenario& scenario) {
  const auto for_each_scheduled = [&](auto use) {
    const auto visit = [&](std::string_view key, const auto& list) {
      for_each_named(root, key, list, [&](const Input& input, std::uint32_t id) {
        if (list[id].arrivals.front().schedule) use(input, list[id]);
      });
    };
    visit("tasks", scenario.tasks);
    visit("workflows", scenario.workflows);
  };
  bool has_schedule = false;
  for_each_scheduled([&](const Input& input, const workload::Schedule& schedule) {
    has_schedule = true;
    if (schedule.count == kUnlimited && scenario.until == kNever) {
      input.fail_at({"arrivals"}, "a schedule never ends",
                    R"(add until = "1h" at the top of the file, or give it a count)");
    }
  });
  if (!has_schedule) return;
  const Description description{scenario};
  if (scenario.beat.count == 0 && std::ranges::none_of(description.groups, &WorkerRules::runs_scheduler))
    root.fail_at({"beat", "count"}, "nobody would publish the schedules", "use 1, or give a worker --beat");
  check_embedded_schedulers(root, description);
  if (!workload::list_scheduled_times(scenario, limits::kScheduledMessages)) {
    root.fail_at(
        {"until"},
        fmt::format("the schedules publish more than the limit of {} messages", limits::kScheduledMessages),
        R"(use an earlier until, or state the busiest as arrivals = { every = ... })");
  }
  for_each_scheduled(check_arrivals);
}

}  // namespace acksim::reading
