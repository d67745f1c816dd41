#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "models/contract/worker_spec.hpp"
#include "models/frameworks/celery/app.hpp"
#include "models/frameworks/celery/timer_budget.hpp"
#include "sim/alarm.hpp"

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

  /// Without the heartbeats of the worker whose first was at this time.
  [[nodiscard]] Time next_of_others(Time now, Time first) const {
    const Time next = next_after(now);
    if (next == kNever || std::ranges::count(phases_, phase_of(next)) > 1 ||
        phase_of(next) != phase_of(first))
      return next;
    return phases_.size() == 1 ? kNever : next_after(next);
  }

 private:
  static Time phase_of(Time time) { return (time % kEventHeartbeat + kEventHeartbeat) % kEventHeartbeat; }

  std::vector<Time> phases_;  // Ascending.
};

/// What wakes the loop of one worker when no message does: its periodic timers, and gossip. Wakes that would
/// change nothing are skipped, so the worker asks for each.
class WakeClock {
 public:
  struct Wake {
    WorkerId worker;
    Stamp life;
  };

  WakeClock(const WorkerSpec& spec, const App& app, Gossip& gossip)
      : spec_(spec), app_(app), gossip_(gossip) {}

  void reset() {
    alarm_ = {};
    last_pass_ = -kNever;
    origin_ = {};
    first_gossip_ = kNever;
  }

  /// A new connection sets the loop up, with timers that count from `origin`.
  void open(auto port, Time origin) {
    origin_ = origin;
    if (app_.launch->without_heartbeat) return;
    first_gossip_ = origin + spec_.costs->of(Cost::PublishToQueue) + spec_.costs->of(Cost::QueueToWorker) +
                    port.round_trip();
    gossip_.join(first_gossip_);
  }

  void leave_gossip() {
    if (first_gossip_ != kNever) gossip_.leave(std::exchange(first_gossip_, kNever));
  }

  void on_pass(Time now) { last_pass_ = now; }
  void set(auto port, Time time, Stamp life) { port.set(alarm_, time, Wake{spec_.id, life}); }
  [[nodiscard]] bool is_set() const { return alarm_.is_set(); }
  [[nodiscard]] bool rings(Time now) { return alarm_.rings(now); }
  [[nodiscard]] Time origin() const { return origin_; }

  [[nodiscard]] Time next(auto port) const {
    const Time next = std::min(next_timer(port.kIsPulled, port.now()), next_gossip(port.now()));
    if constexpr (port.kIsPulled) return std::min(next, port.next_empty_answer(spec_.id));
    return next;
  }

  /// When a loop that oversleeps its own timers wakes.
  [[nodiscard]] Time end_of_oversleep(auto port) const {
    Time end = port.now() + TimerBudget::kOversleep;
    if (spec_.rules->hears_peers) end = std::min(end, gossip_.next_of_others(port.now(), first_gossip_));
    if constexpr (port.kIsPulled) return std::min(end, port.next_empty_answer(spec_.id));
    return end;
  }

  [[nodiscard]] Time next_gossip(Time after) const {
    return spec_.rules->hears_peers ? gossip_.next_after(after) : kNever;
  }

  /// A green worker that leaves its loop first stops remote control, which looks up once a second.
  [[nodiscard]] Time end_of_remote_control(Time now) const {
    if (!app_.pool->is_green || !app_.has_remote_control) return now;
    return first_tick_from(now, origin_, 1s + 5ms);
  }

 private:
  [[nodiscard]] Time next_timer(bool is_pulled, Time now) const {
    Time wake = kNever;
    Time last_pass = last_pass_;
    const auto every = [&](Time period) {
      const Time next = first_tick_after(now, origin_, period);
      wake = std::min(wake, next);
      last_pass = std::max(last_pass, next - period);
    };
    if (app_.pool->has_children || app_.rules->hears_peers) every(kPoolTick);  // Gossip has such a tick too.
    if (!app_.launch->without_heartbeat) every(kEventHeartbeat);
    if (app_.rules->heartbeat > 0s) every(app_.rules->heartbeat / kChecksPerHeartbeat);
    if (is_pulled) {
      every(10s);  // Toward the next sweep.
      every(25s);  // The health check.
    }
    return std::min(wake, first_tick_after(now, last_pass, wake == kNever ? 1s : kLongestSleep));
  }

  Time last_pass_{};
  Alarm alarm_;
  const WorkerSpec& spec_;
  const App& app_;
  Gossip& gossip_;
  Time origin_{};
  Time first_gossip_ = kNever;
};

}  // namespace acksim::celery
