#include "models/frameworks/celery/release.hpp"

namespace acksim::celery {
namespace {

// Both on RabbitMQ.

const CostProfile& costs_of_5_2() {
  using enum Cost;
  static const CostProfile kCosts{{PublishGap, {200}},
                                  {PublishToQueue, {2300}},
                                  {QueueService, {44}},
                                  {LogSync, {500}},
                                  {QueueToWorker, {100}},
                                  {AckToBroker, {600}},
                                  {JobGap, {1400}},
                                  {JobOverhead, {1000}},
                                  {SocketClose, {5000}},
                                  {DeadLetter, {3000}},
                                  {HandOver, {500}},
                                  {ChildReplacement, {50'000}},
                                  {TimeLimitReplacement, {90'000}},
                                  {ChildRecycling, {200'000}},
                                  {GreenletBackend, {7000}},
                                  {FirstPublish, {10'000}},
                                  {CloseToExit, {550'000}},
                                  {Reconnect, {30'000}},
                                  {DelayQueues, {350'000}},
                                  {Boot, {100'000}}};
  return kCosts;
}

const CostProfile& costs_of_5_6() {
  static const CostProfile kCosts =
      CostProfile{{Cost::JobGap, {1100}}, {Cost::JobOverhead, {700}}}.over(costs_of_5_2());
  return kCosts;
}

}  // namespace

// Beside the measured releases, from Celery's source and its history. 5.7 is its main branch of August 2026.
Release release_for(Version version) {
  Release release{.name = "5.2",
                  .measured = version.stands_for({5, 2, 6}) || version.stands_for({5, 4, 0}) ||
                              version.stands_for({5, 5, 3}) || version.stands_for({5, 6, 3}),
                  .costs = &costs_of_5_2()};
  if (version >= Version{5, 3}) {
    release.name = "5.3";
    release.hands_over_after_timers = true;  // From kombu 5.3.3 at the latest.
    release.notices_term_at_once = false;
    release.notices_quit_at_once = false;
    release.quit_answers_for_tasks = true;
    release.reduces_window_on_reconnect = true;
    release.can_retry_channel_errors = true;
    release.retries_expiring_tasks = true;
    release.has_retry_on_startup = true;
    release.retry_waits_for_broker = false;  // From kombu 5.5, which these releases install today.
  }
  if (version >= Version{5, 5}) {
    release.name = "5.5";
    release.costs = &costs_of_5_6();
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
  }
  if (version.is_from({5, 6, 1})) {
    release.name = "5.6";
    release.heartbeats_while_draining = true;
    // It waits for the thread that sends those heartbeats.
    release.pool_teardown = release.kill_to_close = 1s;
  }
  release.resumes_after_skip = version.is_from({5, 6, 3});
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
