#include "study/metrics/resource_tally.hpp"

#include <algorithm>

namespace acksim {

ResourceTally::ResourceTally(const Scenario& scenario)
    : scenario_(scenario),
      layout_(scenario),
      resources_(scenario.resources.size()),
      groups_(resources_.empty() ? 0 : scenario.groups.size()) {}

void ResourceTally::reset() {
  std::ranges::fill(resources_, Resource{});
  for (Group& group : groups_) {
    group.cores = group.waiting = {};
    group.computing.assign(resources_.size(), 0);
  }
}

void ResourceTally::on_use(ResourceId id, WorkerId worker, Time now, std::uint32_t users,
                           std::uint32_t waiting) {
  // Only a CPU takes more users than it has room for. What they lack of a core each is time spent waiting.
  const double in_use = std::min<double>(users, scenario_.resources[id].capacity);
  resources_[id].in_use.set(now, in_use);
  resources_[id].waiting.set(now, waiting + (users - in_use));
  const double more_users = static_cast<double>(users) - std::exchange(resources_[id].users, users);
  const double more_waiters = static_cast<double>(waiting) - std::exchange(resources_[id].waiters, waiting);
  if (worker == kNone) return;
  Group& group = groups_[scenario_.workers[worker].group];
  group.waiting.add(now, more_waiters);
  if (scenario_.resources[id].kind != workload::ResourceKind::Cpu) return;
  group.computing[id] += more_users;
  share_cores(now);
}

/// The processes on a CPU get equal shares of the cores that are in use.
void ResourceTally::share_cores(Time now) {
  for (Group& group : groups_) {
    double cores = 0;
    for (ResourceId id = 0; id < resources_.size(); ++id) {
      if (group.computing[id] > 0)
        cores += group.computing[id] * resources_[id].in_use.value() / resources_[id].users;
    }
    group.cores.set(now, cores);
  }
}

void ResourceTally::write(Time length, auto read, double* values) {
  for (ResourceId id = 0; id < resources_.size(); ++id) {
    const workload::ResourceSettings& settings = scenario_.resources[id];
    const auto value = [&](ResourceMetric metric) -> double& { return values[layout_.of(id, metric)]; };
    const Level::Reading in_use = read(resources_[id].in_use);
    const Level::Reading waiting = read(resources_[id].waiting);
    const bool is_held = settings.kind != workload::ResourceKind::Rate && length > 0s;
    value(ResourceMetric::Utilization) =
        is_held ? in_use.area / (seconds(length) * settings.capacity) : kNoSample;
    value(ResourceMetric::PeakInUse) = is_held ? in_use.peak : kNoSample;
    value(ResourceMetric::WaitTime) = waiting.area;
    value(ResourceMetric::PeakWaiting) = waiting.peak;
  }
  const auto is_cpu = [](const auto& resource) { return resource.kind == workload::ResourceKind::Cpu; };
  for (std::uint32_t id = 0; id < groups_.size(); ++id) {
    const double used = read(groups_[id].cores).area;
    values[layout_.of(id, GroupUseMetric::CpuCores)] =
        length > 0s && std::ranges::any_of(scenario_.resources, is_cpu) ? used / seconds(length) : kNoSample;
    values[layout_.of(id, GroupUseMetric::ResourceWaitTime)] = read(groups_[id].waiting).area;
  }
}

void ResourceTally::end_stretch(Time from, Time to, double* row) {
  write(to - from, [&](Level& level) { return level.take_stretch(to); }, row);
}

void ResourceTally::finish(Time end, double* values) {
  write(end, [&](Level& level) { return level.whole(end); }, values);
}

}  // namespace acksim
