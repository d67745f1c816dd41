#include "models/celery/release.hpp"

namespace acksim::celery {

// Between the measured releases, from the source of 5.1.2, 5.4.0 and 5.5.3, and the history of 5.3.
Release release_for(Version version) {
  Release release{.name = "5.2", .measured = version == Version{5, 2} || version == Version{5, 6}};
  if (version >= Version{5, 3}) {
    release.name = "5.3";
    release.hands_over_after_timers = true;  // From kombu 5.3.3 at the latest.
    release.notices_term_at_once = false;
    release.notices_quit_at_once = false;
    release.reduces_window_on_reconnect = true;
    release.can_retry_channel_errors = true;
    release.retries_expiring_tasks = true;
    release.retry_waits_for_broker = false;  // Measured in 5.2 and 5.6; where between is not known.
  }
  if (version >= Version{5, 5}) {
    release.name = "5.5";
    release.costs = CostProfile::Celery56;
    release.knows_quorum_queues = true;
    release.has_soft_shutdown = true;
    release.notices_quit_at_once = true;
    release.requeues_on_hard_limit = true;
    release.cancelled_task_is_retry = true;
    release.quit_to_kill = 0s;
  }
  if (version >= Version{5, 6}) {
    release.name = "5.6";
    release.has_eta_task_limit = true;
    release.can_disable_prefetch = true;
    release.heartbeats_while_draining = true;
    release.pool_teardown = 1s;
  }
  return release;
}

}  // namespace acksim::celery
