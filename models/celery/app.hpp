#pragma once

#include <vector>

#include "models/celery/policy.hpp"
#include "models/protocol/event.hpp"

namespace acksim::celery {

/// What the workers of one group have in common.
struct App {
  const Settings* settings = nullptr;
  const Launch* launch = nullptr;
  Release release;
  Transport transport;
  std::vector<TaskPolicy> tasks;

  [[nodiscard]] const TaskPolicy& policy_of(const Delivery& delivery) const {
    return tasks[delivery.job().task];
  }

  /// Celery gives up its shared window when it finds a quorum queue, if it knows to look.
  [[nodiscard]] bool shares_window() const {
    return !transport.has_quorum_queue || !release.knows_quorum_queues;
  }

  /// The shorter of Celery's wish and the broker's.
  [[nodiscard]] Time heartbeat() const {
    return transport.is_pulled ? 0s : std::min<Time>(settings->broker_heartbeat, 60s);
  }
};

/// The timers of a worker and of its parts.
enum class Timer : std::uint8_t {
  // About a delivery.
  Accept,
  Return,
  Result,
  CountdownOver,
  Token,

  // About a child.
  TimeLimit,
  ChildLost,
  ChildReplaced,

  // About the main process.
  Wake,
  LoopBegins,
  Reconnect,
  MingleOver,
  ShutdownStep,
};

}  // namespace acksim::celery
