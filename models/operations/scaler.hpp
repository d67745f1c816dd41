#pragma once

#include <cmath>
#include <vector>

#include "models/contract/connection.hpp"
#include "models/operations/deployer.hpp"

namespace acksim::operations {

/// Runs the autoscalers: each polls its group's queues, and starts or retires workers.
class Scaler {
 public:
  struct Poll {
    static constexpr bool kIsPeriodic = true;
    std::uint32_t group;
  };
  using Events = TypeList<Poll>;

  Scaler(const Scenario& scenario, Supervisor& supervisor, Deployer& deployer)
      : scenario_(scenario), supervisor_(supervisor), deployer_(deployer) {}

  void start(auto port) {
    const auto& groups = scenario_.groups;
    for (std::uint32_t group = 0; group < groups.size(); ++group) {
      if (!groups[group].autoscale) continue;
      last_wanted_.assign(scenario_.workers.size(), Time{});
      port.at({}, Poll{group});
    }
  }

  /// Whether the next poll would start a worker.
  [[nodiscard]] bool can_move_a_message(auto port, Poll poll) const {
    const std::uint32_t group = poll.group;
    const WorkerId wanted = wanted_by(port, group);
    return wanted > 0 && supervisor_.is_retired(scenario_.first_worker(group) + wanted - 1);
  }

  void handle(auto port, Poll poll) {
    const std::uint32_t group = poll.group;
    const Autoscaler scaler = scaler_of(group);
    const WorkerId first = scenario_.first_worker(group);
    const WorkerId wanted = wanted_by(port, group);
    const WorkerId end = scenario_.first_worker(group + 1);
    for (WorkerId worker = first; worker < end; ++worker) {
      if (worker - first < wanted) {
        last_wanted_[worker] = port.now();
        if (supervisor_.is_retired(worker)) supervisor_.recall(port, worker, scaler.startup);
      } else if (!supervisor_.is_retired(worker) && port.now() >= last_wanted_[worker] + scaler.cooldown) {
        supervisor_.retire(port, worker, scaler.grace);
        deployer_.on_settled(port, worker);
      }
    }
    port.at(port.now() + scaler.poll, Poll{group});
  }

 private:
  [[nodiscard]] Autoscaler scaler_of(std::uint32_t group) const {
    return scenario_.groups[group].autoscale.value_or(Autoscaler{});
  }

  [[nodiscard]] WorkerId wanted_by(auto port, std::uint32_t group) const {
    const Autoscaler scaler = scaler_of(group);
    const QueueDepth depth = port.depth_for(group);
    const double length = depth.ready + (scaler.metric == ScaleMetric::ReadyAndUnacked ? depth.unacked : 0);
    return static_cast<WorkerId>(std::clamp(
        std::ceil(length / scaler.target), static_cast<double>(scaler.min), static_cast<double>(scaler.max)));
  }

  const Scenario& scenario_;
  Supervisor& supervisor_;
  Deployer& deployer_;
  std::vector<Time> last_wanted_;
};

}  // namespace acksim::operations
