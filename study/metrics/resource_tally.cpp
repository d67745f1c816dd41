#include "study/metrics/resource_tally.hpp"

#include <algorithm>

namespace acksim {

ResourceTally::ResourceTally(const Scenario& scenario)
    : scenario_(scenario), layout_(scenario), resources_(scenario.resources.size()) {}

void ResourceTally::reset() { std::ranges::fill(resources_, Resource{}); }

void ResourceTally::on_use(ResourceId id, Time now, std::uint32_t users, std::uint32_t waiting) {
  // Only a CPU takes more users than it has room for. What they lack of a core each is time spent waiting.
  const double in_use = std::min<double>(users, scenario_.resources[id].capacity);
  resources_[id].in_use.set(now, in_use);
  resources_[id].waiting.set(now, waiting + (users - in_use));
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
}

void ResourceTally::end_stretch(Time from, Time to, double* row) {
  write(to - from, [&](Level& level) { return level.take_stretch(to); }, row);
}

void ResourceTally::finish(Time end, double* values) {
  write(end, [&](Level& level) { return level.whole(end); }, values);
}

}  // namespace acksim
