#pragma once

#include <vector>

#include "models/operations/supervisor.hpp"

namespace acksim {

/// Rolls each deploy through its group, a batch of workers at a time.
template <class World>
class Deployer {
 public:
  Deployer(World& world, Supervisor<World>& supervisor)
      : world_(world),
        supervisor_(supervisor),
        deploys_(world.scenario().deploys),
        rollouts_(deploys_.size()) {}

  void reset() {
    for (std::uint32_t index = 0; index < deploys_.size(); ++index) {
      rollouts_[index].next = kNone;
      rollouts_[index].away.clear();
      world_.at(deploys_[index].at, world_timer(WorldTimer::Deploy, index));
    }
  }

  /// Only the first round of a deploy counts as something left to do.
  [[nodiscard]] bool has_begun(std::uint32_t deploy) const { return rollouts_[deploy].next != kNone; }

  void on_timer(std::uint32_t index) {
    const Deploy& deploy = deploys_[index];
    rollouts_[index].next = world_.layout().first_worker(deploy.group);
    roll(index);
    if (deploy.every != kNever)
      world_.at(world_.now() + deploy.every, world_timer(WorldTimer::Deploy, index));
  }

  /// The worker is back, or will not come back.
  void on_settled(WorkerId worker) {
    for (std::uint32_t index = 0; index < deploys_.size(); ++index) {
      if (std::erase(rollouts_[index].away, worker) > 0) roll(index);
    }
  }

 private:
  struct Rollout {
    WorkerId next = kNone;
    std::vector<WorkerId> away;
  };

  void roll(std::uint32_t index) {
    const Deploy& deploy = deploys_[index];
    auto& [next, away] = rollouts_[index];
    while (std::ssize(away) < deploy.batch && next < world_.layout().first_worker(deploy.group + 1)) {
      const WorkerId worker = next++;
      if (supervisor_.is_retired(worker) || std::ranges::count(away, worker) > 0) continue;
      away.push_back(worker);
      supervisor_.replace(worker, deploy.grace, deploy.startup, Reason::Deploy);
    }
  }

  World& world_;
  Supervisor<World>& supervisor_;
  const std::vector<Deploy>& deploys_;
  std::vector<Rollout> rollouts_;
};

}  // namespace acksim
