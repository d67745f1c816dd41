#pragma once

#include <cmath>
#include <vector>

#include "models/operations/deployer.hpp"

namespace acksim {

/// Runs the autoscalers: each polls its group's queues, and starts or retires workers.
template <class World>
class Scaler {
 public:
  Scaler(World& world, Supervisor<World>& supervisor, Deployer<World>& deployer)
      : world_(world), supervisor_(supervisor), deployer_(deployer) {}

  void reset() {
    const auto& groups = world_.scenario().groups;
    for (std::uint32_t group = 0; group < groups.size(); ++group) {
      if (!groups[group].autoscale) continue;
      last_wanted_.assign(world_.scenario().workers.size(), Time{});
      world_.at({}, world_timer(WorldTimer::Poll, group));
    }
  }

  /// Whether the next poll would start a worker.
  [[nodiscard]] bool would_grow(std::uint32_t group) const {
    const WorkerId wanted = wanted_by(group);
    return wanted > 0 && supervisor_.is_retired(world_.layout().first_worker(group) + wanted - 1);
  }

  void on_poll(std::uint32_t group) {
    const Autoscaler scaler = scaler_of(group);
    const WorkerId first = world_.layout().first_worker(group);
    const WorkerId wanted = wanted_by(group);
    for (WorkerId worker = first; worker < world_.layout().first_worker(group + 1); ++worker) {
      if (worker - first < wanted) {
        last_wanted_[worker] = world_.now();
        if (supervisor_.is_retired(worker)) supervisor_.recall(worker, scaler.startup);
      } else if (!supervisor_.is_retired(worker) && world_.now() >= last_wanted_[worker] + scaler.cooldown) {
        supervisor_.retire(worker, scaler.grace);
        deployer_.on_settled(worker);
      }
    }
    world_.at(world_.now() + scaler.poll, world_timer(WorldTimer::Poll, group));
  }

 private:
  [[nodiscard]] Autoscaler scaler_of(std::uint32_t group) const {
    return world_.scenario().groups[group].autoscale.value_or(Autoscaler{});
  }

  [[nodiscard]] WorkerId wanted_by(std::uint32_t group) const {
    const Autoscaler scaler = scaler_of(group);
    const double length = world_.backlog_of(group, scaler.metric == ScaleMetric::ReadyAndUnacked);
    return static_cast<WorkerId>(std::clamp(
        std::ceil(length / scaler.target), static_cast<double>(scaler.min), static_cast<double>(scaler.max)));
  }

  World& world_;
  Supervisor<World>& supervisor_;
  Deployer<World>& deployer_;
  std::vector<Time> last_wanted_;
};

}  // namespace acksim
