#pragma once

#include <algorithm>
#include <vector>

#include "models/frameworks/celery/app.hpp"

namespace acksim::celery {

inline constexpr Time kEventHeartbeat = 2s;

/// The event heartbeats of all running workers, which wake those that listen to gossip.
class Gossip {
 public:
  void reset() { phases_.clear(); }
  void join(Time first) {
    phases_.insert(std::ranges::upper_bound(phases_, phase_of(first)), phase_of(first));
  }
  void leave(Time first) { phases_.erase(std::ranges::lower_bound(phases_, phase_of(first))); }

  [[nodiscard]] Time next_after(Time now) const {
    if (phases_.empty()) return kNever;
    const auto next = std::ranges::upper_bound(phases_, phase_of(now));
    return now - phase_of(now) + (next == phases_.end() ? phases_.front() + kEventHeartbeat : *next);
  }

 private:
  static Time phase_of(Time time) { return (time % kEventHeartbeat + kEventHeartbeat) % kEventHeartbeat; }

  std::vector<Time> phases_;  // Ascending.
};

/// When one of its own periodic timers next wakes an idle main process, whose loop was set up at `origin`.
inline Time next_periodic_wake(const App& app, Time origin, Time now) {
  constexpr int kChecksPerHeartbeat = 3;
  Time wake = first_tick_after(now, origin, kPoolTick);
  if (!app.launch->without_heartbeat) wake = std::min(wake, first_tick_after(now, origin, kEventHeartbeat));
  if (app.rules->heartbeat > 0s)
    wake = std::min(wake, first_tick_after(now, origin, app.rules->heartbeat / kChecksPerHeartbeat));
  return wake;
}

}  // namespace acksim::celery
