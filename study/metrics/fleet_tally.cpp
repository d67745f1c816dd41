#include "study/metrics/fleet_tally.hpp"

#include <algorithm>
#include <cmath>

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

void FleetTally::end_work(Time first_published, Time last_work) {
  for (Worker& worker : workers_) {
    const Time up = worker.up + time_between(std::max(worker.up_since, first_published), last_work);
    worker.up_for_work = std::min(up, time_between(first_published, last_work));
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
  const auto time_up = [&](Worker& worker) {
    return std::exchange(worker.up_in_stretch, {}) + time_between(std::max(worker.up_since, from), to);
  };
  write(to - from, [&](Level& level) { return level.take_stretch(to); }, time_up, row);
  stretch_began_ = to;
}

void FleetTally::finish(Time end, double* values) {
  const auto time_up = [](const Worker& worker) { return worker.up_for_work; };
  write(end, [&](Level& level) { return level.whole(end); }, time_up, values);
}

}  // namespace acksim
