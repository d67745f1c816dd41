#include "study/explain/wait_settings.hpp"

#include <algorithm>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "models/formats/quantity.hpp"
#include "study/topology/handling.hpp"

namespace acksim::explain {
namespace {

using Settings = std::vector<std::string>;

void add_fleet_size(Settings& settings, std::uint32_t id, const Wording& wording) {
  const WorkerGroup& group = wording.scenario().groups[id];
  const WorkerRules& rules = wording.description().groups[id];
  settings.push_back(fmt::format("workers.{}: {} = {}, {} = {}", group.name,
                                 group.autoscale ? "autoscale.max" : "count", group.most_workers(),
                                 rules.adds_slots ? "pool_autoscale.max" : "concurrency", group.concurrency));
  if (rules.adds_slots) settings.back() += ", which its pool reaches only as it grows";
  if (rules.recycling.after_growth == kUnlimited || !rules.has_biasing_race || group.most_workers() == 0)
    return;
  settings.back() +=
      ", and a slot is empty while its child is replaced for " +
      wording.setting(Reason::MaxMemoryPerChild, {.worker = wording.scenario().first_worker(id)});
}

/// Whatever took the group's workers away in this run, or kept them away at its start.
void add_absences(Settings& settings, std::uint32_t id, const RunResult& result, const Scenario& scenario) {
  const WorkerGroup& group = scenario.groups[id];
  const auto add = [&](std::string_view key, Time value) {
    settings.push_back(fmt::format("workers.{}.{} = {}", group.name, key, spell_time(value)));
  };
  if (group.start > 0s) add("start", group.start.value_or(0s));
  if (group.autoscale && (group.autoscale->min == 0 || group.count == 0)) {
    add("autoscale.poll", group.autoscale->poll);
    add("autoscale.startup", group.autoscale->startup);
  }
  bool is_deployed = false;
  for (const Deploy& deploy : scenario.deploys) {
    if (deploy.group != id && deploy.group != kNone) continue;
    is_deployed = true;
    settings.push_back("the deploy's startup = " + spell_time(deploy.startup));
  }
  const bool has_exited = std::ranges::count(result.findings.exits, id, &WorkerExits::group) > 0;
  const bool has_faults = !scenario.faults.empty();
  if (has_exited && group.restart_after != kNever && (has_faults || !is_deployed)) {
    add("restart_after", group.restart_after);
    if (group.restart_backoff.value_or(false)) settings.emplace_back("restart_backoff = true");
  }
  if (settings.empty() && has_faults) settings.emplace_back("faults");
}

std::string delay_setting(const WaitExample& example, const Wording& wording) {
  const Task& task = wording.scenario().tasks[example.task];
  if (example.retries == 0) {
    return task.countdown ? fmt::format("tasks.{}.countdown", task.name)
                          : fmt::format("{} of the queue that delays it", wording.broker().message_ttl);
  }
  for (std::size_t index = 0; index < wording.scenario().groups.size(); ++index) {
    const WorkerGroup& group = wording.scenario().groups[index];
    if (group.takes(task) && !wording.description().groups[index].task(example.task).retry.delays.empty())
      return fmt::format("workers.{}.{}", group.name, group.kind->words().retry_delay_setting(task));
  }
  Settings settings;
  bool uses_default = false;
  for (const workload::Failure& failure : task.failures) {
    if (failure.kind != workload::FailureKind::Retry) continue;
    uses_default = uses_default || failure.countdown.empty();
    if (!failure.countdown.empty() && settings.empty())
      settings.push_back(fmt::format("the countdown in tasks.{}.failures", task.name));
  }
  if (const FrameworkKind* framework = wording.framework_of(example.task)) {
    const std::string backoff = framework->words().backoff_setting(task);
    if (!backoff.empty()) settings.push_back(backoff);
    if (uses_default || settings.empty()) settings.push_back(framework->words().retry_delay_setting(task));
  }
  return fmt::to_string(fmt::join(settings, "; "));
}

}  // namespace

std::string setting_behind(const WaitExample& example, const RunResult& result, const Wording& wording) {
  const Scenario& scenario = wording.scenario();
  const WorkerGroup& group = wording.group_of(example.worker);
  const WorkerRules& rules = wording.rules_of(example.worker);
  const QueueRules& queue = wording.description().queues[example.queue];
  Fact fact{.task = example.task, .queue = example.queue, .worker = example.worker};
  Settings settings;
  switch (example.cause) {
    case WaitCause::NoWorker:
    case WaitCause::NoFreeSlot:
      for (std::uint32_t id = 0; id < scenario.groups.size(); ++id) {
        if (!topology::consumes(scenario.groups[id], example.queue)) continue;
        example.cause == WaitCause::NoWorker ? add_absences(settings, id, result, scenario)
                                             : add_fleet_size(settings, id, wording);
      }
      break;
    case WaitCause::Window:
    case WaitCause::Parked:
      if (queue.has_single_active_consumer) return std::string{wording.broker().single_consumer};
      settings.push_back(wording.window_setting(fact));
      if (example.cause == WaitCause::Parked) break;
      if (queue.ordered_groups != kUnlimited) {
        settings.insert(
            settings.begin(),
            fmt::format("{}: a {} hands out none of a group while another is unacked",
                        assignment(wording.broker().ordered_groups, queue.ordered_groups), queue.noun));
      }
      if (const std::string_view slow_fetch = wording.broker().pull.slow_fetch;
          rules.is_cooperative && !slow_fetch.empty())
        settings.push_back(fmt::format("a {} worker {}", rules.pool, slow_fetch));
      if (rules.longest_answer_wait > 0s)
        settings.push_back(
            fmt::format("pool = {}, whose acks wait until the worker's loop next wakes", rules.pool));
      if (rules.ack_batch > 1) settings.push_back(wording.setting(Reason::BatchAck, fact));
      if (scenario.broker.network_delay > 0s)
        settings.push_back("network_delay = " + spell_time(scenario.broker.network_delay));
      break;
    case WaitCause::WindowOfCountdowns:
      settings.push_back(wording.window_setting(fact));
      if (!rules.shares_window) {
        settings.push_back("countdowns do not widen the window" +
                           (queue.refuses_shared_window ? fmt::format(" of a {}", queue.noun) : ""));
      } else if (rules.widest_window != kUnlimited) {
        settings.push_back(assignment(group.kind->phrases().widest_window, rules.widest_window));
      }
      break;
    case WaitCause::WindowOfRateLimited:
      for (fact.task = 0; fact.task < scenario.tasks.size(); ++fact.task) {
        const Task& task = scenario.tasks[fact.task];
        if (rules.task(fact.task).token_interval == 0s ||
            !(result.of(fact.task, share_of(WaitCause::RateLimit)) > 0))
          continue;
        settings.push_back(fmt::format("task {}: {}", task.name, wording.setting(Reason::RateLimit, fact)));
      }
      break;
    case WaitCause::Countdown:
      return example.returned_for == Reason::None ? delay_setting(example, wording)
                                                  : wording.setting(example.returned_for, fact);
    case WaitCause::RateLimit: return wording.setting(Reason::RateLimit, fact);
    case WaitCause::Stranded:
      if (example.returned_for == Reason::ChannelClosed) return wording.window_setting(fact);
      return example.returned_for == Reason::None ? "faults" : wording.setting(example.returned_for, fact);
    case WaitCause::EarlierExecutions:
      return wording.setting(example.returned_for == Reason::None && example.retries > 0
                                 ? Reason::RetryPublish
                                 : example.returned_for,
                             fact);
    case WaitCause::Transit:
      if (scenario.has_broker_fault()) return "faults, where the broker holds its publishers up";
      if (rules.is_cooperative && topology::has_cpu(scenario))
        return fmt::format("pool = {}, where nothing starts while a task computes", rules.pool);
      if (rules.recycling.after_tasks != kUnlimited ||
          (rules.recycling.after_growth != kUnlimited && rules.has_biasing_race)) {
        const Reason limit =
            rules.recycling.after_tasks != kUnlimited ? Reason::MaxTasksPerChild : Reason::MaxMemoryPerChild;
        return wording.setting(limit, fact) + ", where a task can be given to a child that is being replaced";
      }
      return scenario.broker.network_delay > 0s
                 ? "network_delay = " + spell_time(scenario.broker.network_delay)
                 : "timing.overheads";
  }
  constexpr std::size_t kMostSettings = 4;
  if (settings.size() > kMostSettings) {
    settings.resize(kMostSettings);
    settings.back() = "and others";
  }
  return fmt::to_string(fmt::join(settings, "; "));
}

std::string setting_behind(const HeldCountdowns& held, const Wording& wording) {
  const std::string_view key = wording.group_of(held.worker).kind->phrases().widest_window;
  const std::int64_t limit = wording.rules_of(held.worker).widest_window;
  return limit == kUnlimited ? fmt::format("{} is not set", key) : assignment(key, limit);
}

}  // namespace acksim::explain
