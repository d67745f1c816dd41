#pragma once

#include <vector>

#include "models/contract/events.hpp"
#include "models/frameworks/celery/policy.hpp"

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

  /// Remote control and mingle declare control queues, and gossip a queue for events.
  [[nodiscard]] bool has_transient_control_queue() const {
    return (settings->worker_enable_remote_control || !launch->without_mingle) &&
           !settings->control_queue_durable &&
           !settings->control_queue_exclusive.value_or(release.has_exclusive_control_queues);
  }
  [[nodiscard]] bool has_transient_event_queue() const {
    return !launch->without_gossip && !settings->event_queue_durable &&
           !settings->event_queue_exclusive.value_or(release.has_exclusive_control_queues);
  }

  /// How often it tries again after a refused connection. With retries turned off, kombu still makes one.
  [[nodiscard]] std::int64_t most_reconnects(bool is_first_connection) const {
    bool retries = settings->broker_connection_retry;
    if (is_first_connection && release.has_retry_on_startup)
      retries = settings->broker_connection_retry_on_startup.value_or(retries);
    return retries ? settings->broker_connection_max_retries : 1;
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
