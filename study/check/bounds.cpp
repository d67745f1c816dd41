#include "study/check/bounds.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "models/contract/kinds.hpp"
#include "study/check/moments.hpp"
#include "study/check/reduced_family.hpp"
#include "study/text/words.hpp"

namespace acksim::check {
namespace {

std::string reach(const SearchResult& result, const CheckOptions& options) {
  if (!result.complete && result.depth == 0)
    return "The search stopped before it had tried every single fault; fewer --messages or one --task let it "
           "go further.";
  std::string tried =
      fmt::format("{} tried up to {} at a time, at every distinct moment of a message's first {} executions.",
                  text::counted(result.runs, "run"), text::counted(result.depth, "fault"), kMostExecutions);
  if (result.complete) return tried;
  return fmt::format(
      "{} The search for {} stopped before its end; fewer --faults or --messages let it finish.", tried,
      text::counted(options.faults, "fault"));
}

std::string workload_bound(const Scenario& scenario, std::span<const ReducedScenario> reductions) {
  while (!reductions.empty() && reductions.front().is_family) reductions = reductions.subspan(1);
  if (reductions.empty()) return {};
  if (reductions.size() > 1) {
    const ReducedScenario& together = reductions.back();
    std::int64_t most = 0;
    for (const ReducedScenario& reduced : reductions) most = std::max(most, reduced.scenario.tasks[0].count);
    return fmt::format(
        "For that, the workload was cut down: each task alone with up to {}, then one message of each{} "
        "together{}.",
        text::counted(most, "message"),
        scenario.tasks.size() > kMostTasksTogether ? fmt::format(" of the first {}", kMostTasksTogether) : "",
        together.faults < reductions[0].faults ? ", with one fault" : "");
  }
  const Task& task = reductions[0].scenario.tasks[0];
  const std::int64_t size = size_of(*std::ranges::find(scenario.tasks, task.name, &Task::name));
  if (size <= task.count) return {};
  return fmt::format(
      "For that, the workload was cut down to {}{}, published at once, with the longest job among them.",
      text::counted(task.count, "message"), size == kUnlimited ? "" : " of " + text::number(size));
}

std::string family_bound(std::span<const ReducedScenario> reductions) {
  if (!reductions.front().is_family) return {};
  return fmt::format(
      "Each workflow, and each task that publishes others, ran once and alone, with at most {} messages in a "
      "group or a call, and no call back to an earlier task. A workflow completes exactly once if nothing is "
      "lost, nothing is duplicated and every task ends.",
      kMostOfOneCall);
}

std::string fleet_bound(const Scenario& scenario) {
  std::vector<std::string> cuts;
  if (std::ranges::any_of(scenario.groups, [](const WorkerGroup& group) {
        return group.most_workers() > kMostWorkersOfGroup;
      }))
    cuts.push_back(text::counted(kMostWorkersOfGroup, "worker"));
  if (std::ranges::any_of(scenario.groups,
                          [](const WorkerGroup& group) { return group.concurrency > kMostConcurrency; })) {
    cuts.push_back(fmt::format("concurrency {}", kMostConcurrency));
  }
  return cuts.empty() ? ""
                      : fmt::format("Each group of workers was cut down to at most {}.", text::listed(cuts));
}

std::string failure_bound(const Scenario& scenario) {
  const auto by_chance = [](const Task& task) {
    return std::ranges::any_of(task.failures, strikes_by_chance);
  };
  return std::ranges::any_of(scenario.tasks, by_chance)
             ? "A failure that strikes by chance or during an outage struck one message once."
             : "";
}

std::string grace_bound(Time least) {
  if (least == 0s) return "The scenario states no grace period, so a KILL could follow a TERM at any time.";
  return fmt::format("A KILL followed a TERM no sooner than the scenario's grace period, {}.",
                     text::duration(least));
}

std::string kind_bound(const CheckOptions& options) {
  std::vector<std::string> labels;
  for (const FaultKind kind : kFaultKinds) {
    if (options.tries(kind)) labels.emplace_back(label_of(kind));
  }
  if (!options.kinds.empty() && options.tries(FaultKind::OwnFaults))
    labels.emplace_back(label_of(FaultKind::OwnFaults));
  return options.kinds.empty() ? "" : fmt::format("The only faults were: {}.", text::listed(labels));
}

std::string broker_bound(const Description& description, const CheckOptions& options) {
  const auto is_tried = [&](FaultKind kind) {
    return broker_fault_of(kind) && options.tries(kind) && applies(kind, description, kNone);
  };
  if (options.faults == 0 || std::ranges::none_of(kFaultKinds, is_tried)) return {};
  return fmt::format("The broker failed for {}, {}.", text::duration(kOutage),
                     options.strict ? "at most once in a run" : "in runs with no other fault");
}

std::string left_out(const Description& description) {
  const BrokerRules& broker = description.broker;
  std::vector<std::string> unmodelled;
  if (!broker.can_lose_connections) unmodelled.emplace_back("a lost connection");
  if (!broker.can_go_down) unmodelled.emplace_back("a failure of the broker");
  if (broker.has_memory_alarm && !applies(FaultKind::MemoryAlarm, description, kNone))
    unmodelled.emplace_back("a memory alarm while a task waits for a confirm");
  return fmt::format(
      "Not tried: QUIT, TERM to a worker's children, a frozen worker, the rarer order of two events that "
      "nearly coincide, and further faults in a run that never ends.{}",
      unmodelled.empty() ? ""
                         : fmt::format(" Not modelled on {}: {}.", description.scenario.broker.kind->name(),
                                       text::listed(unmodelled)));
}

std::string no_success_bound(const SearchResult& result) {
  for (const MessageLog& baseline : result.baselines) {
    if (std::ranges::count(baseline.records(), Fate::Succeeded, &MessageRecord::fate) > 0) return {};
  }
  return "No task succeeds there even without faults, so a fault had nothing to lose.";
}

std::string as_written_bound(const FullSearchResult& full) {
  const std::string_view how = full.ran_own_faults ? "without faults and with its own" : "without faults";
  if (full.covers_run)
    return fmt::format("The full scenario ran {}, {}.", text::times(full.replications), how);
  const std::string_view why = full.cut_short_by == Stop::Interrupted ? "was stopped early"
                               : full.cut_short_by == Stop::Backlog
                                   ? "its backlog grew past what acksim can hold"
                                   : "it passed acksim's limit on the length of a run";
  return fmt::format("The full scenario ran {}, but {}, after {}. `acksim run` could show more.", how, why,
                     text::counted(full.replications, "whole run"));
}

std::string injected_bound(const FullSearchResult& full, const CheckOptions& options) {
  if (options.faults == 0) return {};
  if (full.injected_runs == 0) return "No fault was injected into the full workload.";
  return fmt::format(
      "{}{} injected faults into {}, at chosen moments. A harm that needs both the load and some other "
      "moment can be missed.",
      text::counted(full.injected_runs, "run"),
      full.injected_runs < full.injected_runs_planned
          ? fmt::format(" of {} planned", text::number(full.injected_runs_planned))
          : "",
      full.is_shortened ? "the busiest stretches of the workload" : "the full workload");
}

}  // namespace

std::vector<std::string> bounds_of(const Scenario& scenario, std::span<const ReducedScenario> reductions,
                                   const SearchResult& result, const FullSearchResult& full,
                                   const CheckOptions& options) {
  if (reductions.empty())
    return {options.tasks.empty() ? "The scenario publishes no message, so there was nothing to try."
                                  : "These tasks publish no message, so there was nothing to try."};
  const Description description{scenario};
  std::vector<std::string> bounds{
      reach(result, options),
      kind_bound(options),
      family_bound(reductions),
      workload_bound(scenario, reductions),
      fleet_bound(scenario),
      failure_bound(scenario),
      no_success_bound(result),
      broker_bound(description, options),
      options.tries(FaultKind::TermThenKill) ? grace_bound(reductions[0].least_grace) : "",
      options.full_workload ? as_written_bound(full) : "",
      injected_bound(full, options),
      fmt::format(
          "After an injected fault, dead workers were restarted, and the run went on to its end or "
          "to at most {} of one message.",
          text::counted(
              std::ranges::max_element(reductions, {}, &ReducedScenario::most_executions)->most_executions,
              "execution")),
      options.allow_failures ? "Tasks could fail in the ways that their `failures` state." : "",
      left_out(description)};
  std::erase(bounds, "");
  return bounds;
}

}  // namespace acksim::check
