#pragma once

#include <string_view>

#include "models/protocol/names.hpp"
#include "models/settings/costs.hpp"
#include "sim/time.hpp"

namespace acksim::celery {

/// What differs between releases of Celery, with the kombu of their day. The defaults are those of 5.2.
struct Release {
  std::string_view name;  // Of the rule set: "5.2".
  bool measured = false;  // This very release was run; otherwise its rules come from source and changelog.
  const CostProfile* costs = nullptr;

  bool hands_over_after_timers = false;  // Otherwise a due countdown waits for the next wake.
  bool reduces_window_on_reconnect = false;
  bool can_retry_channel_errors = false;
  bool retries_expiring_tasks = false;
  bool knows_quorum_queues = false;  // No global qos on them, and delays in the broker.
  bool has_soft_shutdown = false;
  bool requeues_on_hard_limit = false;  // With late acks and without task_acks_on_failure_or_timeout.
  bool notices_term_at_once = true;     // Otherwise at the next wake.
  bool retry_waits_for_broker = true;   // Otherwise it gives up on a refused connection.
  bool notices_quit_at_once = true;
  bool heartbeats_while_draining = false;
  bool cancelled_task_is_retry = false;  // The state that a cold shutdown leaves; otherwise PENDING.
  bool has_retry_on_startup = false;
  bool has_exclusive_control_queues = false;  // By default; the queue of gossip too.
  bool rejected_task_is_failure = false;      // The state after Reject without requeue.
  bool remembers_busy_children = false;       // Across a reconnection.
  bool reduces_only_shared_window = false;
  bool resumes_after_skip = false;  // Deduplication may publish the links and the next step.
  Time pool_teardown = 500ms;       // From the last child's end until the channel closes.
  Time quit_to_kill = 500ms;
  Time kill_to_close = 1s;
  bool quit_answers_for_tasks = false;  // As for any that has lost its child.
  bool quit_spares_idle_children = false;
};

Release release_for(Version version);

}  // namespace acksim::celery
