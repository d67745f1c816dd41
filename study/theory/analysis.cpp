#include "study/theory/analysis.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "models/contract/kinds.hpp"
#include "models/contract/phrases.hpp"
#include "models/formats/quantity.hpp"
#include "models/settings/follow_ups.hpp"
#include "study/theory/network.hpp"
#include "study/topology/handling.hpp"
#include "study/topology/hazards.hpp"

namespace acksim::theory {
namespace {

void add_slowing_limit(const Network& network, TaskId id, Analysis& analysis) {
  for (std::size_t group = 0; group < network.description.groups.size(); ++group) {
    const WorkerRules& rules = network.description.groups[group];
    const Time interval = rules.task(id).token_interval;
    if (interval == 0s || interval >= rules.oversleep ||
        !network.scenario.groups[group].takes(network.scenario.tasks[id]))
      continue;
    return analysis.gaps.push_back(
        fmt::format("Theory takes the rate limit of task {} at its stated rate, which holds only while its "
                    "line is short. "
                    "Once {} or more messages have joined that line without it emptying, a worker can slow "
                    "to one message "
                    "every {}.",
                    network.scenario.tasks[id].name, rules.oversleeps_from, spell_time(rules.oversleep)));
  }
}

void add_task(const Network& network, TaskId id, Analysis& analysis) {
  const Task& task = network.scenario.tasks[id];
  const std::optional<Journey>& journey = network.journeys[id];
  analysis.messages += network.rates[id];
  TaskTheory& theory = analysis.tasks.emplace_back();
  theory.messages = network.rates[id];
  if (network.supplies[id].messages == 0) return;
  if (network.is_endless[id]) {
    theory.messages = analysis.messages = kUnknown;
    analysis.gaps.push_back(
        fmt::format("Task {} is published again and again without end, so its queues have no load, stability "
                    "limit or wait.",
                    task.name));
    return;
  }
  if (!journey) {
    analysis.gaps.push_back(
        fmt::format("The retries and requeues of task {} have too many combinations to solve.", task.name));
    return;
  }
  theory.executions = journey->executions();
  theory.succeeded = journey->succeeded;
  add_slowing_limit(network, id, analysis);
  if (task.polls_chords || task.lock) {
    theory.executions = theory.succeeded = kUnknown;
    analysis.gaps.push_back(fmt::format(
        task.lock
            ? fmt::runtime(
                  "The lock of task {} is left out: the loads count each message as if it found it free.")
            : fmt::runtime(
                  "Task {} runs until its chord's header is done. The loads count only its first look."),
        task.name));
  }
  if (std::isinf(theory.executions)) {
    analysis.gaps.push_back(
        fmt::format("Some messages of task {} run again without end, so their queues have no load, "
                    "stability limit or wait.",
                    task.name));
  }
  if (std::ranges::any_of(task.failures,
                          [](const workload::Failure& failure) { return failure.to != kNever; })) {
    analysis.gaps.push_back(
        fmt::format("The failures of task {} that strike only during a time are left out: the "
                    "figures are those of the rest of the run.",
                    task.name));
  }
  if (network.steady && network.rates[id] == 0) {
    analysis.gaps.push_back(fmt::format("Task {} has no rate, so it is left out of the loads.", task.name));
  } else if (network.steady && task.arrivals.size() > 1) {
    analysis.assumptions.push_back(
        fmt::format("Task {} counts with the rate of its busiest stage.", task.name));
  }
}

/// Past the stability limit every task is taken to slow down alike, which holds only if they share it.
double throughput_of(const Network& network, const Analysis& analysis, std::size_t subsystems) {
  double successes = 0;
  bool sheds = false;
  for (TaskId task = 0; task < analysis.tasks.size(); ++task) {
    if (network.rates[task] == 0) continue;
    successes += network.rates[task] * analysis.tasks[task].succeeded;
    sheds = sheds || analysis.tasks[task].wait.overflow > 0;
  }
  const double headroom = analysis.top_rate / analysis.messages;
  if (network.steady && (headroom >= 1 || sheds)) return successes;
  return network.steady && subsystems > 1 ? kUnknown : successes * headroom;
}

/// What changes the figures and is in none of the equations.
void add_omissions(const Description& description, Analysis& analysis) {
  const Scenario& scenario = description.scenario;
  if (workload::has_follow_ups(scenario)) {
    analysis.assumptions.emplace_back(
        "Arrivals, loads and the stability limit count every message, also those that tasks and workflows "
        "publish.");
  }
  if (!scenario.faults.empty() || !scenario.deploys.empty()) {
    analysis.gaps.emplace_back(
        "Faults and deploys are left out: every worker is taken to be up all the time.");
  }
  for (const workload::ResourceSettings& resource : scenario.resources) {
    const auto leave_out = [&](std::string_view what) {
      analysis.gaps.push_back(fmt::format("Of resources.{}, {} left out.", resource.name, what));
    };
    if (!resource.outages.empty()) leave_out("the outages are");
    if (resource.turns_away()) leave_out("the executions that fail for lack of room are");
    if (resource.kind == workload::ResourceKind::Pool)
      leave_out("the connections that idle processes hold are");
  }
  if (std::ranges::any_of(scenario.groups,
                          [](const WorkerGroup& group) { return group.autoscale.has_value(); })) {
    analysis.assumptions.emplace_back("An autoscaled group counts with its most workers.");
  }
  if (std::ranges::any_of(description.groups, &WorkerRules::adds_slots))
    analysis.assumptions.emplace_back("A pool that grows counts with its most slots.");
  if (std::ranges::any_of(description.groups,
                          [](const WorkerRules& group) { return group.memory.limit != kUnlimited; }))
    analysis.gaps.emplace_back("The limit of memory is left out: no process is taken to be killed for it.");
  const auto crashes = [](const Task& task) {
    return std::ranges::any_of(task.failures, topology::is_crash);
  };
  if (std::ranges::any_of(scenario.tasks, crashes)) {
    analysis.assumptions.emplace_back("A crash harms only its own message, and the process is back at once.");
  }
  const auto sheds = [](const QueueRules& queue) { return queue.max_length != kUnlimited; };
  if (std::ranges::any_of(description.queues, sheds)) {
    analysis.assumptions.push_back(fmt::format("Loads are those offered, before {} drops anything.",
                                               scenario.broker.kind->phrases().max_length));
  }
  for (const topology::Hazard& hazard : topology::find_hazards(description)) {
    if (hazard.kind != topology::HazardKind::UnboundedCycle)
      analysis.gaps.push_back(fmt::format("Theory leaves out that {}.", hazard.problem));
  }
}

}  // namespace

Analysis analyse(const Description& description) {
  const Scenario& scenario = description.scenario;
  const Network network{description};
  Analysis analysis{.steady = network.steady};
  analysis.queues.resize(scenario.queues.size());
  analysis.groups.resize(scenario.groups.size());
  analysis.assumptions.emplace_back(
      network.steady
          ? "Arrivals go on for ever at their stated rates. A short run that starts empty waits less."
          : "The messages are one batch, all there at time zero. The drain time is the least that any "
            "dispatch could reach.");
  for (TaskId task = 0; task < scenario.tasks.size(); ++task) add_task(network, task, analysis);

  const std::vector<topology::Subsystem> subsystems = topology::find_subsystems(scenario, network.routes);
  add_loads(network, subsystems, analysis);
  add_waits(network, subsystems, analysis);
  analysis.throughput = throughput_of(network, analysis, subsystems.size());
  add_omissions(description, analysis);
  return analysis;
}

}  // namespace acksim::theory
