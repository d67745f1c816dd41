#include "study/check/loaded_parts.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>

#include "models/settings/spare_workers.hpp"
#include "study/check/reduced_family.hpp"
#include "study/topology/fan_out.hpp"
#include "study/topology/part.hpp"
#include "study/topology/supply.hpp"

namespace acksim::check {
namespace {

using workload::ArrivalKind;
using workload::ArrivalStage;

constexpr double kMessagesOfPart = 20'000;  // Beyond this, only the busiest stretches are kept.
constexpr std::size_t kMostStretches = 4;
constexpr double kMessagesOfAllParts = 200'000;
constexpr double kMostMessagesOfPart = 1'000'000;  // Even where a longer stretch is needed to hold an outage.

std::vector<std::vector<TaskId>> independent_sets(const Description& description,
                                                  const topology::Routes& routes) {
  const Scenario& scenario = description.scenario;
  std::vector<TaskId> parent(scenario.tasks.size());
  std::iota(parent.begin(), parent.end(), TaskId{0});
  const auto root = [&](TaskId task) {
    while (parent[task] != task) task = parent[task] = parent[parent[task]];
    return task;
  };
  using FirstUsers = std::map<std::uint32_t, TaskId>;
  FirstUsers of_group;
  FirstUsers of_queue;
  FirstUsers of_resource;
  for (TaskId task = 0; task < parent.size(); ++task) {
    const auto share = [&](FirstUsers& users, std::uint32_t thing) {
      const TaskId first = root(users.try_emplace(thing, task).first->second);
      parent[root(task)] = first;
    };
    for (const std::uint32_t group : groups_around(description, routes, {&task, 1})) share(of_group, group);
    for (const QueueId queue : routes.reached[task]) share(of_queue, queue);
    for (const workload::ResourceUse& use : scenario.tasks[task].uses) share(of_resource, use.resource);
  }
  const workload::Lineage lineage{scenario};
  for (std::uint32_t end = 0;
       !lineage.edges().empty() && end < scenario.tasks.size() + scenario.workflows.size(); ++end) {
    const std::vector<TaskId> family = family_of(scenario, lineage, end);
    for (const TaskId task : family) parent[root(task)] = root(family.front());
  }
  std::vector<std::vector<TaskId>> sets(parent.size());
  for (TaskId task = 0; task < parent.size(); ++task) sets[root(task)].push_back(task);
  std::erase_if(sets, [](const std::vector<TaskId>& set) { return set.empty(); });
  return sets;
}

Scenario with_whole_fleet(const Description& description, const topology::Routes& routes,
                          std::span<const TaskId> tasks) {
  const Scenario& whole = description.scenario;
  const std::vector<std::uint32_t> groups = groups_around(description, routes, tasks);
  Scenario part = topology::part_of(description, tasks, groups, kUnlimited);
  for (std::size_t index = 0; index < groups.size(); ++index) {
    part.groups[index].count = whole.groups[groups[index]].count;
    part.groups[index].autoscale = whole.groups[groups[index]].autoscale;
  }
  add_spare_workers(part);
  return part;
}

/// How many messages have arrived by each time, with random gaps taken at their mean. Times are in seconds.
class ArrivalCurve {
 public:
  explicit ArrivalCurve(std::span<const topology::Supply> supplies) {
    std::vector<topology::Inflow> steps;
    for (const topology::Supply& supply : supplies)
      std::ranges::copy(supply.steps, std::back_inserter(steps));
    std::ranges::sort(steps, {}, &topology::Inflow::time);
    Knot knot;
    for (const topology::Inflow& step : steps) {
      knot.before = knot.before + knot.lump + knot.rate * (step.time - knot.time);
      knot = {step.time, knot.before, step.lump, std::max(0.0, knot.rate + step.rate_change)};
      knots_.push_back(knot);
    }
  }

  [[nodiscard]] double end() const { return knots_.empty() ? 0 : knots_.back().time; }
  [[nodiscard]] double total() const {
    return knots_.empty() ? 0 : knots_.back().before + knots_.back().lump;
  }

  [[nodiscard]] double between(double from, double to) const { return before(to) - before(from); }

  /// Where the stretch of this length with the most messages begins.
  [[nodiscard]] double busiest(double length) const {
    double best = 0;
    for (const Knot& knot : knots_) {
      if (between(knot.time, knot.time + length) > between(best, best + length) * (1 + 1e-6))
        best = knot.time;
    }
    return best;
  }

 private:
  struct Knot {
    double time = 0;
    double before = 0;  // The messages that came earlier.
    double lump = 0;
    double rate = 0;  // From here to the next.
  };

  [[nodiscard]] double before(double time) const {
    const auto next = std::ranges::lower_bound(knots_, time, {}, &Knot::time);
    if (next == knots_.begin()) return 0;
    const Knot& knot = *std::prev(next);
    return knot.before + knot.lump + knot.rate * (std::min(time, end()) - knot.time);
  }

  std::vector<Knot> knots_;
};

/// How long a stage with at most `count` messages lasts.
Time length_of(const ArrivalStage& stage, std::int64_t count) {
  if (stage.length != kNever) return stage.length;
  if (stage.kind == ArrivalKind::Burst) return 0s;
  if (stage.kind != ArrivalKind::At)
    return from_nanoseconds(
        std::min(stage.gap * static_cast<double>(count), static_cast<double>(kLongestTime.count())));
  count = std::min(count, std::ssize(stage.times));
  return count == 0 ? 0s : stage.times[static_cast<std::size_t>(count - 1)];
}

/// How many messages of a stage come within this time from its beginning.
std::int64_t count_within(const ArrivalStage& stage, std::int64_t count, Time time) {
  if (stage.kind == ArrivalKind::Burst) return count;
  if (stage.kind == ArrivalKind::At)
    return std::min<std::int64_t>(count, std::ranges::upper_bound(stage.times, time) - stage.times.begin());
  const double messages = static_cast<double>(time.count()) / stage.gap;
  return messages >= static_cast<double>(count) ? count : static_cast<std::int64_t>(messages);
}

/// Keeps the arrivals from `from` until `to`, moved so that `from` is time zero.
void keep_stretch(workload::Schedule& task, Time from, Time to, std::int64_t largest_burst) {
  std::vector<ArrivalStage> kept;
  std::int64_t left = task.count;
  Time begin{};
  for (const ArrivalStage& stage : task.arrivals) {
    if (begin > to || left == 0) break;
    const std::int64_t count = std::min(stage.count, left);
    const Time length = std::min(length_of(stage, count), to - begin);
    const Time skipped = std::max(from - begin, 0ns);
    if (left != kUnlimited) left -= count_within(stage, count, length);
    begin += length + (length < length_of(stage, count) ? 1ns : 0ns);
    if (skipped > length) continue;

    const std::int64_t gone = skipped > 0s ? count_within(stage, count, skipped - 1ns) : 0;
    ArrivalStage rest{.kind = stage.kind,
                      .gap = stage.gap,
                      .count = count == kUnlimited ? count : count - gone,
                      .length = length - skipped};
    if (stage.kind == ArrivalKind::Burst) rest.count = std::min(rest.count, largest_burst);
    if (stage.kind == ArrivalKind::At) {
      for (std::int64_t index = gone; index < count_within(stage, count, length); ++index)
        rest.times.push_back(stage.times[static_cast<std::size_t>(index)] - skipped);
      rest.count = std::ssize(rest.times);
      rest.length += 1ns;
    }
    if (rest.count == 0)
      rest = {
          .kind = ArrivalKind::Every, .gap = std::numeric_limits<double>::infinity(), .length = rest.length};
    if (rest.kind == ArrivalKind::Burst && rest.length == 0s) rest.length = kNever;
    if (rest.length > 0s) kept.push_back(std::move(rest));
  }
  task.count = kept.empty() ? 0 : kUnlimited;
  task.arrivals = kept.empty() ? std::vector{ArrivalStage{}} : std::move(kept);
}

/// Adds the part with its arrivals cut off at `until`. Of a long workload it adds only the stretches around
/// its rushes: that of all tasks together, and those of single tasks that come at another time.
void add_stretches(const ReducedScenario& whole, Time until, double wanted, std::vector<LoadedPart>& parts) {
  Scenario observed = whole.scenario;
  observed.until = until;
  const std::vector<topology::Supply> supplies = topology::fan_out(observed).supplies;
  const auto add = [&](Time from, Time to, bool is_shortened) {
    Scenario& scenario = parts.emplace_back(LoadedPart{whole, from, is_shortened}).reduced.scenario;
    if (to == kNever) return;
    for (Task& task : scenario.tasks) keep_stretch(task, from, to, static_cast<std::int64_t>(wanted));
    for (workload::Workflow& workflow : scenario.workflows)
      keep_stretch(workflow, from, to, static_cast<std::int64_t>(wanted));
  };
  const ArrivalCurve curve{supplies};
  if (curve.total() <= wanted) return add(0s, until, false);

  Time outage{};
  for (const WorkerGroup& group : whole.scenario.groups) outage = std::max(outage, group.restart_after);
  // Room for each fault's outage in turn, and for the backlog to show its effect.
  const double least = seconds(outage) * static_cast<double>(whole.faults + 1) + 10;
  std::vector<double> rushes{curve.busiest(least)};
  for (const topology::Supply& supply : supplies) {
    if (const double rush = ArrivalCurve{{&supply, 1}}.busiest(least); rush > 0) rushes.push_back(rush);
  }

  std::vector<std::pair<double, double>> stretches;
  for (const double rush : rushes) {
    const auto covers = [&](const auto& stretch) {
      return stretch.first <= rush && rush + least <= stretch.second;
    };
    if (stretches.size() == kMostStretches || std::ranges::any_of(stretches, covers)) continue;
    // It begins a little before the rush, so that a worker can already be down when that comes.
    const auto begin = [&](double length) { return std::max(0.0, rush - length / 4); };
    double length = std::max(curve.end(), least);
    while (length > 1 &&
           curve.between(begin(length), rush + length) > (length / 2 >= least ? wanted : kMostMessagesOfPart))
      length /= 2;
    stretches.emplace_back(begin(length), rush + length);
    add(from_seconds(begin(length)), std::min(until, from_seconds(rush + length)), true);
  }
}

}  // namespace

std::vector<LoadedPart> loaded_parts(const Scenario& scenario, const CheckOptions& options) {
  const ReducedScenario whole = healthy_copy(scenario, options.faults);
  const Description description{whole.scenario};
  const topology::Routes routes = topology::trace_routes(description);
  std::vector<std::vector<TaskId>> sets = independent_sets(description, routes);
  const bool is_one_part = sets.size() == 1;
  std::erase_if(sets, [&](const std::vector<TaskId>& tasks) {
    return std::ranges::none_of(tasks, [&](TaskId task) { return options.watches(scenario.tasks[task]); });
  });
  const double wanted = std::min(kMessagesOfPart, kMessagesOfAllParts / static_cast<double>(sets.size()));
  std::vector<LoadedPart> parts;
  parts.reserve(sets.size());
  for (const std::vector<TaskId>& tasks : sets) {
    add_stretches({is_one_part ? whole.scenario : with_whole_fleet(description, routes, tasks), whole.faults,
                   whole.least_grace, whole.most_executions},
                  scenario.until, wanted, parts);
  }
  return parts;
}

}  // namespace acksim::check
