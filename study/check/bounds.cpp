#include "study/check/bounds.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "models/topology/handling.hpp"
#include "study/check/moments.hpp"
#include "study/text/words.hpp"

namespace acksim::checker {
namespace {

std::string reach(const SearchResult& result, const CheckOptions& options) {
  std::string tried =
      fmt::format("{} tried up to {} at a time, at every distinct moment of a message's first {} executions.",
                  text::counted(result.runs, "run"), text::counted(result.depth, "fault"), kMostExecutions);
  if (result.complete) return tried;
  return fmt::format(
      "{} The search for {} stopped before its end; fewer --faults or --messages let it finish.", tried,
      text::counted(options.faults, "fault"));
}

std::string workload_bound(const Scenario& scenario, std::span<const Bench> benches) {
  if (benches.size() > 1) {
    const Bench& together = benches.back();
    std::int64_t most = 0;
    for (const Bench& bench : benches) most = std::max(most, bench.scenario.tasks[0].count);
    return fmt::format(
        "The workload was cut down: each task alone with up to {}, then one message of each{} together{}.",
        text::counted(most, "message"),
        benches.size() - 1 > kMostTasksTogether ? fmt::format(" of the first {}", kMostTasksTogether) : "",
        together.faults < benches[0].faults ? ", with one fault" : "");
  }
  const Task& task = benches[0].scenario.tasks[0];
  const std::int64_t size = size_of(*std::ranges::find(scenario.tasks, task.name, &Task::name));
  if (size <= task.count) return {};
  return fmt::format("The workload was cut down to {}{}, published at once, with the longest job among them.",
                     text::counted(task.count, "message"),
                     size == kUnlimited ? "" : " of " + text::number(size));
}

std::string fleet_bound(const Scenario& scenario) {
  std::vector<std::string> cuts;
  if (std::ranges::any_of(scenario.groups, [](const WorkerGroup& group) {
        return topology::most_workers(group) > kMostWorkersOfGroup;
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
  return labels.size() == kFaultKinds.size() ? ""
                                             : fmt::format("The only faults were: {}.", text::listed(labels));
}

std::string vacuity_bound(const SearchResult& result) {
  for (const Ledger& baseline : result.baselines) {
    if (std::ranges::count(baseline.entries(), Fate::Succeeded, &Ledger::Entry::fate) > 0) return {};
  }
  return "No task succeeds even without faults, so none could count as lost.";
}

}  // namespace

std::vector<std::string> bounds_of(const Scenario& scenario, std::span<const Bench> benches,
                                   const SearchResult& result, const CheckOptions& options) {
  if (benches.empty()) return {"The scenario publishes no message, so there was nothing to try."};
  const bool redis = scenario.broker.kind == BrokerKind::Redis;
  std::vector<std::string> bounds{
      reach(result, options),
      kind_bound(options),
      workload_bound(scenario, benches),
      fleet_bound(scenario),
      failure_bound(scenario),
      vacuity_bound(result),
      options.tries(FaultKind::TermThenKill) ? grace_bound(benches[0].least_grace) : "",
      fmt::format("Dead workers were restarted, and each run went on to its end or to {} of one message. The "
                  "scenario's own faults, deploys, crashing tasks and `until` were left out.",
                  text::counted(benches[0].patience, "execution")),
      fmt::format("Not tried: {}QUIT, TERM to a worker's children, a frozen worker, a failure of the broker, "
                  "races that go their unusual way, and further faults in a run that never ends.",
                  redis ? "a lost connection, which is not modelled on Redis, " : "")};
  std::erase(bounds, "");
  return bounds;
}

}  // namespace acksim::checker
