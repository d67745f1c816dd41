#pragma once

#include <algorithm>
#include <utility>

#include "models/contract/worker_spec.hpp"
#include "models/protocol/records.hpp"

namespace acksim::redis {

struct FirstSweep {
  WorkerId worker;
  Stamp sweeper;
};

struct Sweep {
  static constexpr bool kIsPeriodic = true;
  WorkerId worker;
  Stamp sweeper;
};

/// When one worker sweeps for overdue messages: as it connects, and then at every tenth tick of a timer.
class SweepClock {
 public:
  explicit SweepClock(const WorkerSpec& spec) : spec_(&spec) {}

  void reset() {
    stamp_ = 0;
    blocked_since_ = kNever;
  }

  /// A worker connects, and sweeps, a little before it is ready.
  void start(auto port, Time ready, Time head_start) {
    head_start_ = head_start;
    stamp_ = port.new_stamp();
    blocked_since_ = kNever;
    read_timeouts_ = 0;
    const WorkerRules& rules = *spec_->rules;
    // A worker without timers first sweeps when it has listened for its peers in vain.
    if (rules.is_cooperative && rules.listens_for_peers == 0s) return;
    const Time lead =
        port.cost(*spec_->costs, Cost::SweepToReady) + (rules.is_cooperative ? 0s : rules.listens_for_peers);
    port.at(std::max(ready - lead, port.now()), FirstSweep{spec_->id, stamp_});
  }

  void stop() { stamp_ = 0; }
  [[nodiscard]] bool is_running() const { return stamp_ != 0; }
  [[nodiscard]] bool is_own(auto event) const { return event.sweeper == stamp_; }

  /// A task keeps its timers from firing.
  void block(Time now) { blocked_since_ = std::min(blocked_since_, now); }
  [[nodiscard]] bool is_blocked() const { return blocked_since_ != kNever; }

  /// A worker without timers counts these as its ticks. True if it sweeps at this one.
  bool count_read_timeout() { return read_timeouts_++ % kTicksPerSweep == 0; }

  void on_first_sweep(auto port) {
    origin_ = port.now() - head_start_ + ticks_to_second_sweep(port) * kTick + lateness();
  }

  /// Sweeps that could find nothing are skipped.
  void await(auto port, Time first_overdue) const {
    port.at(sweep_from(std::max(first_overdue, port.now() + 1ns)), Sweep{spec_->id, stamp_});
  }

  enum class LateTick : std::uint8_t { None, Tick, Sweep };

  /// Of the ticks that fell due while the loop was blocked, one fires now, and the next count from it.
  LateTick unblock(auto port) {
    const Time since = std::exchange(blocked_since_, kNever);
    const Time next_sweep = sweep_from(since);
    const Time tick = next_sweep - (next_sweep - since) / kTick * kTick;
    if (tick > port.now() || stamp_ == 0) return LateTick::None;
    origin_ = next_sweep + (port.now() - tick);
    stamp_ = port.new_stamp();
    return tick == next_sweep ? LateTick::Sweep : LateTick::Tick;
  }

 private:
  static constexpr Time kTick = 10s;
  static constexpr int kTicksPerSweep = 10;

  [[nodiscard]] Time lateness() const { return spec_->costs->of(Cost::SweepLateness); }

  [[nodiscard]] Time sweep_from(Time earliest) const {
    return first_tick_from(earliest, origin_, kTicksPerSweep * kTick + lateness());
  }

  /// Mingle's empty poll uses up a tick. With gossip, which channel counts the ticks is chance.
  [[nodiscard]] int ticks_to_second_sweep(auto port) const {
    const WorkerRules& rules = *spec_->rules;
    if (rules.listens_for_peers > 0s) return rules.hears_peers && port.race(1.0 / 17) ? 10 : 9;
    return rules.hears_peers && port.race(4.0 / 9) ? 1 : 10;
  }

  Time blocked_since_ = kNever;
  const WorkerSpec* spec_;
  Stamp stamp_ = 0;
  std::uint32_t read_timeouts_ = 0;
  Time head_start_{};
  Time origin_{};  // The sweep after the first, put off by each tick that has come late.
};

}  // namespace acksim::redis
