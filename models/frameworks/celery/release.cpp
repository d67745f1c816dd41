#include "models/frameworks/celery/release.hpp"

namespace acksim::celery {

// Beside the measured releases, from Celery's source and its history. 5.7 is its main branch of August 2026.
Release release_for(Version version) {
  Release release{.name = "5.2",
                  .measured = version.stands_for({5, 2, 6}) || version.stands_for({5, 4, 0}) ||
                              version.stands_for({5, 5, 3}) || version.stands_for({5, 6, 3})};
  if (version >= Version{5, 3}) {
    release.name = "5.3";
    release.hands_over_after_timers = true;  // From kombu 5.3.3 at the latest.
    release.notices_term_at_once = false;
    release.notices_quit_at_once = false;
    release.quit_answers_for_tasks = true;
    release.reduces_window_on_reconnect = true;
    release.can_retry_channel_errors = true;
    release.retries_expiring_tasks = true;
    release.retry_waits_for_broker = false;  // From kombu 5.5, which these releases install today.
    release.has_retry_on_startup = true;
  }
  if (version >= Version{5, 5}) {
    release.name = "5.5";
    release.costs = CostProfile::Celery56;
    release.knows_quorum_queues = true;
    release.has_soft_shutdown = true;
    release.notices_quit_at_once = true;
    release.requeues_on_hard_limit = true;
    release.cancelled_task_is_retry = true;
    release.quit_answers_for_tasks = false;
    release.quit_spares_idle_children = true;
    release.quit_to_kill = 0s;
    release.kill_to_close = 500ms;
  }
  if (version >= Version{5, 6}) {
    release.name = "5.6.0";
    release.has_eta_task_limit = true;
    release.can_disable_prefetch = true;
  }
  if (version.is_from({5, 6, 1})) {
    release.name = "5.6";
    release.heartbeats_while_draining = true;
    release.pool_teardown = release.kill_to_close =
        1s;  // It waits for the thread that sends those heartbeats.
  }
  if (version >= Version{5, 7}) {
    release.name = "5.7";
    release.has_exclusive_control_queues = true;
    release.rejected_task_is_failure = true;
    release.remembers_busy_children = true;
    release.reduces_only_shared_window = true;
  }
  return release;
}

}  // namespace acksim::celery
