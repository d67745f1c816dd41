#pragma once

#include <algorithm>
#include <vector>

#include "models/frameworks/celery/app.hpp"

namespace acksim::celery {

inline constexpr Time kEventHeartbeat = 2s;
inline constexpr int kChecksPerHeartbeat = 3;

/// How long the event loop sleeps when its next timer is further off, and a green loop when nothing comes.
inline constexpr Time kLongestSleep = 10s;
inline constexpr Time kReadTimeout = 2s;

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
inline Time next_periodic_wake(const App& app, bool is_pulled, Time origin, Time last_pass, Time now) {
  Time wake = kNever;
  const auto every = [&](Time period) {
    const Time next = first_tick_after(now, origin, period);
    wake = std::min(wake, next);
    last_pass = std::max(last_pass, next - period);
  };
  if (app.pool->has_children || app.rules->hears_peers) every(kPoolTick);  // Gossip has such a tick too.
  if (!app.launch->without_heartbeat) every(kEventHeartbeat);
  if (app.rules->heartbeat > 0s) every(app.rules->heartbeat / kChecksPerHeartbeat);
  if (is_pulled) {
    every(10s);  // Toward the next sweep.
    every(25s);  // The health check.
  }
  return std::min(wake, first_tick_after(now, last_pass, wake == kNever ? 1s : kLongestSleep));
}

/// A green worker that leaves its loop first stops remote control, which looks up once a second.
inline Time end_of_remote_control(const App& app, Time origin, Time now) {
  if (!app.pool->is_green || !app.has_remote_control) return now;
  return first_tick_from(now, origin, 1s + 5ms);
}

}  // namespace acksim::celery
