#pragma once

#include <algorithm>

#include "models/frameworks/celery/app.hpp"
#include "sim/alarm.hpp"

namespace acksim::celery {

/// Celery's `--autoscale`: a child for each task that runs or is in line. It looks when a task joins the line
/// straight from the broker, and at its own tick.
class PoolAutoscaler {
 public:
  struct Tick {
    WorkerId worker;
    Stamp connection;
  };

  void reset() {
    last_growth_ = kNever;
    tick_ = {};
  }

  void look(auto port, const PoolAutoscale& limits, auto& pool, std::int64_t in_line) {
    const std::int64_t tasks = in_line + pool.busy();
    if (const std::int64_t more = std::min(tasks, limits.max); more > pool.size()) {
      last_growth_ = port.now();
      pool.resize(port, static_cast<std::uint32_t>(more));
    } else if (const std::int64_t fewer = std::max(tasks, limits.min);
               fewer < pool.size() && port.now() - last_growth_ > kKeepAlive) {
      pool.resize(port, static_cast<std::uint32_t>(fewer));
    }
  }

  /// Ticks that could change nothing are skipped, so the worker asks for each.
  void await_tick(auto port, Time origin, Tick tick) {
    port.set(tick_, first_tick_after(port.now(), origin, kKeepAlive), tick);
  }
  [[nodiscard]] bool rings(Time now) { return tick_.rings(now); }
  void cancel_tick() { tick_ = {}; }

 private:
  static constexpr Time kKeepAlive = 30s;

  Time last_growth_ = kNever;
  Alarm tick_;
};

}  // namespace acksim::celery
