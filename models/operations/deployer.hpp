#pragma once

#include <vector>

#include "models/operations/replicas.hpp"

namespace acksim::operations {

/// Begins each deploy. One with a `batch` it takes through its group itself, restarting workers in place.
class Deployer {
 public:
  struct Begin {
    static constexpr bool kIsPeriodic = true;
    std::uint32_t deploy;
  };
  using Events = TypeList<Begin>;

  Deployer(const Scenario& scenario, Supervisor& supervisor, Replicas& replicas)
      : supervisor_(supervisor),
        replicas_(replicas),
        deploys_(scenario.deploys),
        rollouts_(deploys_.size()) {}

  void start(auto port) {
    for (std::uint32_t index = 0; index < deploys_.size(); ++index) {
      rollouts_[index].next = kNone;
      rollouts_[index].away.clear();
      port.at(deploys_[index].at, Begin{index});
    }
  }

  /// Only the first round of a deploy counts as something left to do.
  [[nodiscard]] bool can_move_a_message(auto /*port*/, Begin begin) const {
    return rollouts_[begin.deploy].next == kNone;
  }

  void handle(auto port, Begin begin) {
    const std::uint32_t index = begin.deploy;
    const Deploy& deploy = deploys_[index];
    rollouts_[index].next = 0;
    deploy.batch ? roll(port, index) : replicas_.roll_out(port, deploy);
    if (deploy.every != kNever) port.at(port.now() + deploy.every, Begin{index});
  }

  /// The worker is back, or will not come back.
  void on_settled(auto port, WorkerId worker) {
    for (std::uint32_t index = 0; index < deploys_.size(); ++index) {
      if (std::erase(rollouts_[index].away, worker) > 0) roll(port, index);
    }
  }

 private:
  struct Rollout {
    std::uint32_t next = kNone;  // Among the group's members.
    std::vector<WorkerId> away;
  };

  void roll(auto port, std::uint32_t index) {
    const Deploy& deploy = deploys_[index];
    auto& [next, away] = rollouts_[index];
    const std::vector<WorkerId>& members = replicas_.members(deploy.group);
    while (std::ssize(away) < deploy.batch && next < members.size()) {
      const WorkerId worker = members[next++];
      if (supervisor_.is_retired(worker) || std::ranges::count(away, worker) > 0) continue;
      away.push_back(worker);
      supervisor_.replace(port, worker, deploy.grace, deploy.startup, Reason::Deploy);
    }
  }

  Supervisor& supervisor_;
  Replicas& replicas_;
  const std::vector<Deploy>& deploys_;
  std::vector<Rollout> rollouts_;
};

}  // namespace acksim::operations
