#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "models/contract/worker_spec.hpp"
#include "models/frameworks/celery/app.hpp"
#include "models/protocol/records.hpp"
#include "sim/branchless.hpp"

namespace acksim::celery::prefork {

struct ChildReaped {
  WorkerId worker;
  std::uint32_t slot;
  Stamp life;
};

struct ChildReplaced {
  WorkerId worker;
  std::uint32_t slot;
  Stamp life;
};

/// When the main process reaps its dead children and forks new ones. It does so for one after another, and
/// serves no other child meanwhile.
class Replacer {
 public:
  explicit Replacer(const WorkerSpec& spec) : spec_(spec) {}

  void reset() {
    busy_until_ = stalled_until_ = -kNever;
    origin_ = {};
    unreaped_.clear();
  }

  /// Of the pool's ticks.
  void set_origin(Time origin) { origin_ = origin; }

  [[nodiscard]] Time busy_until() const { return busy_until_; }

  /// Returns when the main process will be done with this too.
  Time occupy(Time now, Time length) { return busy_until_ = later(busy_until_, now) + length; }

  /// Sometimes the pool cannot reap the child yet, and the slot stays empty until its next tick, or until
  /// another child exits.
  void on_exit(auto port, std::uint32_t slot, Stamp life, Time exits, Reason reason) {
    const bool stalls = draw_stall(port, reason);
    const Cost replacement = cost_after(reason);
    // A replacement ends with the fork. Before it, the child is still on its way out.
    const Time whole = port.cost(*spec_.costs, replacement);
    const Time forking = replacement == Cost::ChildReplacement
                             ? whole
                             : earlier(whole, spec_.costs->of(Cost::ChildReplacement));
    if (stalled_until_ > exits) reap_stalled(port, exits + whole - forking);
    if (stalls) stalled_until_ = first_tick_after(exits, origin_, kPoolTick);
    unreaped_.push_back({slot, life, forking, stalls});
    port.at((stalls ? stalled_until_ : exits) + whole - forking, ChildReaped{spec_.id, slot, life});
  }

  void on_reaped(auto port, std::uint32_t slot) {
    const auto child = std::ranges::find(unreaped_, slot, &Unreaped::slot);
    if (child == unreaped_.end()) return;
    fork(port, slot, child->life, child->forking);
    unreaped_.erase(child);
  }

  /// It gets no successor.
  void forget(std::uint32_t slot) {
    std::erase_if(unreaped_, [&](const Unreaped& child) { return child.slot == slot; });
  }

  void fork(auto port, std::uint32_t slot, Stamp life, Time length) {
    port.at(occupy(port.now(), length), ChildReplaced{spec_.id, slot, life});
  }

 private:
  struct Unreaped {
    std::uint32_t slot;
    Stamp life;
    Time forking;
    bool is_stalled;
  };

  static Cost cost_after(Reason reason) {
    if (reason == Reason::MaxTasksPerChild || reason == Reason::MaxMemoryPerChild)
      return Cost::ChildRecycling;
    return reason == Reason::HardTimeLimit ? Cost::TimeLimitReplacement : Cost::ChildReplacement;
  }

  /// It is likelier where the main process has sent the last signal itself, and so is awake to see the exit.
  [[nodiscard]] bool draw_stall(auto port, Reason reason) const {
    constexpr double kAfterTimeLimit = 17.0 / 46;
    const Recycling& recycling = spec_.rules->recycling;
    const double after_death = port.description().scenario.timing.stall_chance;
    switch (reason) {
      case Reason::MaxTasksPerChild: return port.biasing_race(recycling.stall_chance);
      case Reason::MaxMemoryPerChild: return port.biasing_race(recycling.stall_chance_if_grown);
      case Reason::HardTimeLimit: return port.race(std::max(after_death, kAfterTimeLimit));
      default: return port.race(after_death);
    }
  }

  void reap_stalled(auto port, Time time) {
    stalled_until_ = -kNever;
    for (Unreaped& child : unreaped_) {
      if (std::exchange(child.is_stalled, false))
        port.at(time, ChildReaped{spec_.id, child.slot, child.life});
    }
  }

  Time busy_until_{};
  const WorkerSpec& spec_;
  Time origin_{};
  Time stalled_until_{};
  std::vector<Unreaped> unreaped_;
};

}  // namespace acksim::celery::prefork
