#include "study/topology/fan_out.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "models/settings/follow_ups.hpp"
#include "models/workload/lineage.hpp"

namespace acksim::topology {
namespace {

/// By the ends of `Lineage`: how many messages, or runs of a workflow.
using Counts = std::map<std::uint32_t, double>;

Counts published_by(const Task& task, Prospects prospects, const workload::Lineage& lineage) {
  Counts counts;
  for (const workload::Call& call : task.publishes) {
    // A call on the way is taken to come before any failure.
    counts[lineage.end_of({.task = call.task, .workflow = call.workflow})] +=
        call.mean_count() * (call.at ? prospects.executions : prospects.led_on());
  }
  for (const TaskId link : task.link) counts[link] += prospects.led_on();
  for (const TaskId link : task.link_error) counts[link] += std::max(1 - prospects.led_on(), 0.0);
  return counts;
}

Counts published_by(const workload::Workflow& workflow, TaskId poller, const auto& prospects_of) {
  Counts counts;
  double reached = 1;
  for (std::size_t index = 0; index < workflow.steps.size(); ++index) {
    const workload::Step& step = workflow.steps[index];
    double passes = 1;
    for (const TaskId task : step.tasks) {
      counts[task] += reached * static_cast<double>(step.count);
      const Prospects prospects = prospects_of(task);
      passes *= std::pow(workflow.is_header(index) ? prospects.succeeded : prospects.led_on(), step.count);
    }
    if (poller != kNone && workflow.is_header(index)) counts[poller] += reached;
    reached *= passes;
  }
  for (const TaskId link : workflow.link_error) counts[link] += std::max(1 - reached, 0.0);
  return counts;
}

/// All generations that follow from one message or run. If they have no end, every count is infinite.
Counts descendants_of(std::uint32_t root, const std::vector<Counts>& children) {
  constexpr int kMostGenerations = 20'000;
  constexpr double kNegligible = 1e-9;
  constexpr double kBoundless = 1e15;
  Counts all;
  Counts generation = children[root];
  for (int left = kMostGenerations; left > 0 && !generation.empty(); --left) {
    Counts next;
    for (const auto& [parent, count] : generation) {
      if (count < kNegligible) continue;
      if ((all[parent] += count) > kBoundless) left = 0;
      for (const auto& [child, each] : children[parent]) next[child] += count * each;
    }
    generation = std::move(next);
  }
  if (generation.empty()) return all;
  for (auto& [end, count] : all) count = INFINITY;
  return all;
}

void add_times(Supply& supply, const Supply& root, double times) {
  for (const Inflow& step : root.steps)
    supply.steps.push_back({step.time, step.lump * times, step.rate_change * times});
  supply.messages += root.messages * times;
  supply.peak_rate += root.peak_rate * times;
  supply.poisson = supply.poisson || root.poisson;
}

}  // namespace

FanOut fan_out(const Scenario& scenario, std::span<const Prospects> prospects) {
  FanOut result{.is_endless = std::vector<bool>(scenario.tasks.size())};
  for (const Task& task : scenario.tasks) result.supplies.push_back(supply_of(task, scenario.until));
  if (!workload::has_follow_ups(scenario)) return result;

  const workload::Lineage lineage{scenario};
  const auto prospects_of = [&](TaskId task) { return prospects.empty() ? Prospects{} : prospects[task]; };
  std::vector<Supply> roots = result.supplies;
  std::vector<Counts> children;
  for (TaskId task = 0; task < scenario.tasks.size(); ++task)
    children.push_back(published_by(scenario.tasks[task], prospects_of(task), lineage));
  for (const workload::Workflow& workflow : scenario.workflows) {
    roots.push_back(supply_of(workflow, scenario.until));
    children.push_back(published_by(workflow, lineage.poller(), prospects_of));
  }
  for (std::uint32_t root = 0; root < roots.size(); ++root) {
    if (roots[root].messages == 0) continue;
    for (const auto& [task, count] : descendants_of(root, children)) {
      if (task >= scenario.tasks.size()) continue;
      if (std::isinf(count)) result.is_endless[task] = true;
      add_times(result.supplies[task], roots[root], std::isinf(count) ? 1 : count);
    }
  }
  for (Supply& supply : result.supplies) std::ranges::stable_sort(supply.steps, {}, &Inflow::time);
  return result;
}

void cut_ties(Scenario& scenario) {
  scenario.workflows.clear();
  for (Task& task : scenario.tasks) {
    task.publishes.clear();
    task.link.clear();
    task.link_error.clear();
    task.key.reset();
    task.lock.reset();
    task.polls_chords = false;
  }
}

}  // namespace acksim::topology
