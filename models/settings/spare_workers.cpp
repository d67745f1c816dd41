#include "models/settings/spare_workers.hpp"

#include <algorithm>
#include <cmath>

#include "models/formats/limits.hpp"

namespace acksim {
namespace {

bool is_scaled_by_keda(const WorkerGroup& group) {
  return group.autoscale && group.autoscale->kind == ScalerKind::Keda;
}

/// How many events that come so many seconds apart can lie within a span.
double most_within(Time span, double apart) { return 1 + std::floor(seconds(span) / std::max(apart, 1e-3)); }

double rollouts_at_once(const Scenario& scenario, std::uint32_t group) {
  const auto is_its_own = [&](const Deploy& deploy) { return deploy.group == group && !deploy.batch; };
  const auto workers = static_cast<double>(scenario.groups[group].most_workers());
  double most = 0;
  for (const Deploy& first : scenario.deploys) {
    if (!is_its_own(first)) continue;
    const double step = seconds(std::max(first.startup, first.available_after.value_or(0s)));
    const Time span = from_seconds(std::min(seconds(first.grace) + workers * step, seconds(kLongestTime)));
    double rollouts = 0;
    for (const Deploy& other : scenario.deploys) {
      if (!is_its_own(other)) continue;
      if (other.every != kNever) {
        rollouts += most_within(span, seconds(other.every));
      } else if (first.every != kNever || (other.at >= first.at && other.at - first.at <= span)) {
        ++rollouts;
      }
    }
    most = std::max(most, rollouts);
  }
  return most;
}

/// How many times over the whole group can be draining.
double generations_of(const Scenario& scenario, std::uint32_t index) {
  const WorkerGroup& group = scenario.groups[index];
  double generations = rollouts_at_once(scenario, index);
  if (group.autoscale && is_scaled_by_keda(group)) {
    const Autoscaler& scaler = *group.autoscale;
    Time shortest_life = std::max(scaler.down_window(), scaler.sync);
    if (scaler.min == 0) shortest_life = std::min(shortest_life, std::max(scaler.cooldown, scaler.poll));
    generations += most_within(scaler.grace, seconds(std::max(shortest_life, scaler.startup)));
  }
  for (const Fault& fault : scenario.faults) {
    if (!fault.notice || scenario.group_struck_by(fault) != index) continue;
    generations += fault.every ? most_within(fault.grace, seconds(fault.startup.value_or(0s))) : 1;
  }
  return generations;
}

}  // namespace

bool has_pods(const Scenario& scenario, std::uint32_t group) { return generations_of(scenario, group) > 0; }

void add_spare_workers(Scenario& scenario) {
  std::vector<std::size_t> present(scenario.groups.size());
  std::size_t slots = 0;
  for (const WorkerName& worker : scenario.workers) {
    present[worker.group] += worker.is_spare ? 1 : 0;
    slots += static_cast<std::size_t>(scenario.groups[worker.group].concurrency);
  }
  // Every group's first spare comes before any second, so that those at the end are the least used.
  std::vector<std::pair<std::size_t, std::uint32_t>> missing;
  for (std::uint32_t group = 0; group < present.size(); ++group) {
    const double generations = std::min<double>(generations_of(scenario, group), limits::kDrainingFleets);
    const double wanted = generations * static_cast<double>(scenario.groups[group].most_workers());
    for (std::size_t number = present[group] + 1; number <= static_cast<std::size_t>(wanted); ++number)
      missing.emplace_back(number, group);
  }
  std::ranges::sort(missing);
  for (const auto& [number, group] : missing) {
    slots += static_cast<std::size_t>(scenario.groups[group].concurrency);
    if (scenario.workers.size() >= 2 * limits::kWorkers || slots > 2 * limits::kSlots) return;
    scenario.workers.push_back({scenario.groups[group].name + '+' + std::to_string(number), group, true});
  }
}

}  // namespace acksim
