#include "study/metrics/fleet_tally.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

namespace acksim {
namespace {

constexpr double kSecondsInHour = 3600;

Time time_between(Time from, Time to) { return std::max(to - from, Time{}); }

}  // namespace

FleetTally::FleetTally(const Scenario& scenario)
    : scenario_(scenario),
      layout_(scenario),
      workers_(scenario.workers.size()),
      groups_(scenario.groups.size()) {}

void FleetTally::reset() {
  std::ranges::fill(workers_, Worker{});
  std::ranges::fill(groups_, Group{});
  replicas_ = {};
  stretch_began_ = {};
  shrinking_.clear();
}

void FleetTally::on_worker(FactKind kind, WorkerId id, Time now, Time first_published) {
  Worker& worker = workers_[id];
  if (kind == FactKind::WorkerReady) worker.up_since = now;
  if (kind == FactKind::WorkerExited) {
    const Time since = std::exchange(worker.up_since, kNever);
    worker.up += time_between(std::max(since, first_published), now);
    worker.up_in_stretch += time_between(std::max(since, stretch_began_), now);
  }
  const bool is_paid = kind == FactKind::WorkerLaunched || kind == FactKind::WorkerReady;
  if (std::exchange(worker.is_paid, is_paid) == is_paid) return;
  groups_[scenario_.workers[id].group].replicas.add(now, is_paid ? 1 : -1);
  replicas_.add(now, is_paid ? 1 : -1);
}

void FleetTally::wind_down(Time now) {
  for (std::uint32_t group = 0; group < groups_.size(); ++group) {
    const std::optional<Autoscaler>& scaler = scenario_.groups[group].autoscale;
    if (!scaler) continue;
    const bool is_left_to_hpa = scaler->kind == ScalerKind::Keda && scaler->min > 0;
    groups_[group].shrinks_at = now + (is_left_to_hpa ? scaler->down_window() : scaler->cooldown);
    shrinking_.push_back(group);
  }
  std::ranges::stable_sort(shrinking_, std::greater{},
                           [&](std::uint32_t group) { return groups_[group].shrinks_at; });
}

void FleetTally::shrink_by(Time now) {
  for (; !shrinking_.empty() && groups_[shrinking_.back()].shrinks_at < now; shrinking_.pop_back()) {
    Group& group = groups_[shrinking_.back()];
    const std::optional<Autoscaler>& scaler = scenario_.groups[shrinking_.back()].autoscale;
    const double change =
        std::min(static_cast<double>(scaler ? scaler->min : 0) - group.replicas.value(), 0.0);
    group.replicas.add(group.shrinks_at, change);
    replicas_.add(group.shrinks_at, change);
  }
}

void FleetTally::write(Time length, auto read, auto time_up, double* values) {
  const auto write_fleet = [&](std::uint32_t group, Level& replicas, double busy, double offered) {
    const Level::Reading reading = read(replicas);
    const auto value = [&](FleetMetric metric) -> double& { return values[layout_.of(group, metric)]; };
    value(FleetMetric::WorkerHours) = reading.area / kSecondsInHour;
    value(FleetMetric::MeanReplicas) = length > 0s ? reading.area / seconds(length) : replicas.value();
    value(FleetMetric::PeakReplicas) = length > 0s ? reading.peak : replicas.value();
    value(FleetMetric::Utilization) = offered > 0 ? busy / offered : kNoSample;
    if (scenario_.over_time) values[layout_.replicas_of(group)] = replicas.value();
    return value(FleetMetric::WorkerHours);
  };
  double all_busy = 0;
  double all_offered = 0;
  double all_cost = kNoSample;
  for (WorkerId id = 0; id < workers_.size(); ++id) {
    const std::uint32_t group = scenario_.workers[id].group;
    const double busy = values[layout_.of(id, WorkerMetric::Busy)];
    const double offered =
        seconds(time_up(workers_[id])) * static_cast<double>(scenario_.groups[group].concurrency);
    values[layout_.of(id, WorkerMetric::Utilization)] = offered > 0 ? busy / offered : kNoSample;
    groups_[group].busy += busy;
    groups_[group].offered += offered;
  }
  for (std::uint32_t group = 0; group < groups_.size(); ++group) {
    const WorkerGroup& settings = scenario_.groups[group];
    const double busy = std::exchange(groups_[group].busy, 0);
    const double offered = std::exchange(groups_[group].offered, 0);
    const double hours = write_fleet(group, groups_[group].replicas, busy, offered);
    const double cost = hours * settings.price.value_or(kNoSample);
    values[layout_.of(group, FleetMetric::Cost)] = cost;
    if (settings.price) all_cost = std::isnan(all_cost) ? cost : all_cost + cost;
    all_busy += busy;
    all_offered += offered;
  }
  write_fleet(kNone, replicas_, all_busy, all_offered);
  values[layout_.of(kNone, FleetMetric::Cost)] = all_cost;
}

void FleetTally::end_stretch(Time from, Time to, double* row) {
  shrink_by(to);
  const auto time_up = [&](Worker& worker) {
    return std::exchange(worker.up_in_stretch, {}) + time_between(std::max(worker.up_since, from), to);
  };
  write(to - from, [&](Level& level) { return level.take_stretch(to); }, time_up, row);
  stretch_began_ = to;
}

void FleetTally::finish(Time first_published, Time last_work, Time end, double* values) {
  shrink_by(end);
  const auto time_up = [&](const Worker& worker) {
    const Time up = worker.up + time_between(std::max(worker.up_since, first_published), last_work);
    return std::min(up, time_between(first_published, last_work));
  };
  write(end, [&](Level& level) { return level.whole(end); }, time_up, values);
}

}  // namespace acksim
