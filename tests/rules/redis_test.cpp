#include "tests/rules/run.hpp"
#include "tests/support/catch.hpp"

namespace acksim::rules {
namespace {

/// The worker connects at -1 s, so it sweeps at 89 s, 189 s and so on.
Run visible_after_5s(std::string_view changes) {
  return on_redis("workers.a.settings.broker_transport_options.visibility_timeout = 5").with(changes);
}

}  // namespace

TEST_CASE("The pool, the answers and the shutdown are as above", "[rules]") {
  const Run crashed = on_redis("tasks.job.failures = [{ kind = crash, times = 1 }]");
  CHECK(crashed.answers() == "ack");
  CHECK(crashed.with("workers.a.settings.task_reject_on_worker_lost = true").answers() == "requeue ack");
  CHECK(on_redis("faults = [{ at = 500ms, signal = QUIT, target = main }]").times(Requeued) == "1.5");
  CHECK(on_redis().times(Acked) == "1");
  CHECK(on_redis("tasks.job.failures = [{ kind = reject }]").facts(Dropped, "{reason}") == "rejected");
  CHECK(on_redis(R"(
    workers.a.settings.worker_soft_shutdown_timeout = 5; faults = [{ at = 500ms, signal = QUIT, target = main }]
    tasks.job.arrivals.at = [0s, 3s]; tasks.job.duration = 10s)")
            .facts(Popped, "{message}") == "1");
}

TEST_CASE("A worker with room pops one message at a time", "[rules]") {
  const Run run =
      on_redis("tasks.job.arrivals.burst = 3; workers.a.start = 1s; timing.queue_to_worker = 10ms");
  CHECK(run.times(Delivered) == "1.01 1.02 1.03");
  CHECK(run.with("workers.a.settings.worker_prefetch_multiplier = 2").times(Delivered) == "1.01 1.02 2.02");

  constexpr std::string_view kSlowAck = "tasks.job.arrivals.burst = 2; timing.ack_to_broker = 100ms";
  CHECK(on_redis(kSlowAck).times(Started) == "0 1.1");
  CHECK(late_ack(kSlowAck).times(Started) == "0 1");
}

TEST_CASE("The pop that was sent first is served first", "[rules]") {
  const auto taker = [](const std::string& arrival) {
    return on_redis(
               "timing.overheads = measured; workers.b = { kind = celery, start = 300ms }; "
               "tasks.job.arrivals.at = [" +
               arrival + "]")
        .facts(Delivered, "{worker}");
  };
  CHECK(taker("500ms") == "a");
  CHECK(taker("1010ms") == "a");
  CHECK(taker("1030ms") == "b");
  CHECK(taker("1400ms") == "a");
  CHECK(
      on_redis("workers.a.count = 2; timing.start_spread = 0s; tasks.job.arrivals.at = [100ms, 200ms, 300ms]")
          .facts(Delivered, "{worker}") == "a1 a2 a1");
  // The empty answer wakes the loop, which then notices the TERM.
  CHECK(on_redis("tasks.job.arrivals.at = [20s]; faults = [{ at = 500ms, signal = TERM, target = main }]")
            .times(Disconnected) == "2.5");
}

TEST_CASE("worker_disable_prefetch pops only while a child is free", "[rules]") {
  constexpr std::string_view kDisabled =
      "tasks.job.arrivals.burst = 3; workers.a.settings.worker_disable_prefetch = true";
  const Run run = on_redis(kDisabled);
  CHECK(run.times(Delivered) == "0 1 2");
  CHECK(run.with("workers.a.settings.task_acks_late = false").times(Delivered) == "0 1 2");
  CHECK(run.with("workers.a.concurrency = 2").times(Delivered) == "0 0 1");
  CHECK(run.with("tasks.job.countdown = 5s").times(Delivered) == "0 0 0");
  CHECK(run.with("workers.a.settings.worker_disable_prefetch = false").times(Delivered) == "0 0 0");
  CHECK(late_ack(kDisabled).times(Delivered) == "0 0 0");
}

TEST_CASE("A pop is never withdrawn", "[rules]") {
  // The countdown falls due and fills the window, while the pop sent at time 0 still waits.
  const Run run = visible_after_5s(R"(
    workers.a.settings.worker_prefetch_multiplier = 1; workers.a.restart_after = 10s
    tasks.job.arrivals.at = [0s, 700ms]; tasks.job.countdown = [500ms, 0s]; tasks.job.duration = 3s)");
  CHECK(run.times(Popped) == "0 0.7");
  CHECK(run.times(Delivered) == "0 3.5");
  const Run killed = run.with("faults = [{ at = 2s, signal = KILL }]");
  CHECK(killed["lost"] == 1);
  CHECK(killed.with("tasks.job.arrivals.at = [0s, 1200ms]")["succeeded"] == 2);
  const Run closed = run.with(
      "faults = [{ at = 2s, signal = TERM, target = main }]; tasks.job.arrivals.at = [0s, 700ms, 1500ms]; "
      "tasks.job.countdown = [500ms, 0s, 0s]");
  CHECK(closed.facts(Started, "{message}{redelivered}") == "1 3 2*");
}

TEST_CASE("Nothing returns when a worker dies", "[rules]") {
  const Run run =
      visible_after_5s("tasks.job.arrivals.burst = 2; faults = [{ worker = a, at = 500ms, signal = KILL }]");
  CHECK(run.count(Requeued) == 0);
  CHECK(run["unfinished"] == 2);
  const Run swept =
      run.with("queues.other = {}; workers.b = { kind = celery, queues = [other], start = 0s }");
  CHECK(swept.with("workers.b.settings.broker_transport_options.visibility_timeout = 88").times(Requeued) ==
        "89 89");
  CHECK(swept.with("workers.b.settings.broker_transport_options.visibility_timeout = 90").times(Requeued) ==
        "189 189");
}

TEST_CASE("A worker sweeps on connecting", "[rules]") {
  const Run killed =
      visible_after_5s("faults = [{ at = 500ms, signal = KILL }]; workers.a.restart_after = 7s");
  CHECK(killed.times(Requeued) == "6.5");
  CHECK(killed.with("workers.a.restart_after = 3s").times(Requeued) == "92.5");

  const Run waiting = visible_after_5s("tasks.job.countdown = 350s");
  CHECK(waiting.times(Requeued) == "89 189 289");
  CHECK(waiting.with("workers.a.flags = ['--without-mingle']").times(Requeued) == "100 200 300");

  const Run running = visible_after_5s("tasks.job.duration = 150s; until = 140s");
  CHECK(running.times(Requeued) == "89");
  CHECK(running.with("faults = [{ at = 50s, signal = TERM, target = main }]").count(Requeued) == 0);
  CHECK(running.with("faults = [{ at = 50s, signal = STOP }]").count(Requeued) == 0);
}

TEST_CASE("A sweep pushes to the front, newest first", "[rules]") {
  // The worker holds 1 to 4, and 5 is in the list.
  const Run run = visible_after_5s(R"(
    tasks.job.arrivals.burst = 5; workers.a.restart_after = 7s
    faults = [{ worker = a, at = 500ms, signal = KILL }])");
  CHECK(run.facts(Requeued, "{message}") == "4 3 2 1");
  CHECK(run.facts(Started, "{message}{redelivered}") == "1 1* 2* 3* 4* 5");
  CHECK(run.with("faults.0.signal = TERM; faults.0.target = main").order() == "1 4 3 2 5");
  CHECK(run.with("faults = []; tasks.job.failures = [{ kind = requeue, messages = 1, times = 1 }]").order() ==
        "1 2 3 4 5 1");
}

TEST_CASE("Copies share a tag", "[rules]") {
  // The copy starts at 89 s, and the first run acks at 100 s.
  const Run run = visible_after_5s(R"(
    tasks.job.duration = 100s; workers.a.concurrency = 2; workers.a.restart_after = 7s; until = 150s
    faults = [{ at = 120s, signal = KILL }])");
  CHECK(run.times(Started) == "0 89");
  CHECK(run.with("faults.0.at = 95s").times(Started) == "0 89 102");

  // Two copies widen a window of 1 to 3, which leaves two places.
  const Run crowded = visible_after_5s(R"(
    workers.a.settings.worker_prefetch_multiplier = 1; tasks.job.countdown = 150s; until = 100500ms
    tasks.other = { arrivals = [{ pause = 100s }, { burst = 5 }], duration = 1s })");
  CHECK(crowded.facts(Delivered, "{message}") == "1 1 2 3");
}

TEST_CASE("Each copy runs, and retries, by itself", "[rules]") {
  const Run run = visible_after_5s("tasks.job.countdown = 210s");
  CHECK(run.starts() == "1@210 1@211 1@212");
  CHECK(run.with(
            "tasks.job.failures = [{ kind = retry, while_retries_below = 1, countdown = 1s }]")["retries"] ==
        3);

  const Run deduplicated = run.with("workers.a.settings.worker_deduplicate_successful_tasks = true");
  CHECK(deduplicated["executions"] == 1);
  CHECK(deduplicated.facts(Forgotten, "{reason}") == "already_succeeded already_succeeded");
  CHECK(deduplicated.with("workers.a.concurrency = 3")["executions"] == 3);
  CHECK(deduplicated.with("workers.a.settings.task_acks_late = false")["executions"] == 3);
  // A retry is not marked redelivered, so it runs even after a success.
  CHECK(deduplicated.with("tasks.job.failures = [{ kind = retry, times = 1, countdown = 10s }]")
            .facts(Ended, "{outcome}") == "retry ok ok");
  CHECK(deduplicated.answers() == "ack ack ack");
}

TEST_CASE("There are four priority levels, lowest number first", "[rules]") {
  CHECK(on_redis(
            "workers.a.start = 1s; tasks.job.arrivals.burst = 7; tasks.job.priority = [9, 8, 6, 5, 3, 2, 0]")
            .order() == "6 7 4 5 2 3 1");
  const Run run = on_redis(R"(
    queues.other = {}; workers.a.queues = [other, jobs]; workers.a.start = 1s
    tasks.job.arrivals.burst = 4; tasks.job.queue = [jobs, jobs, other, other])");
  CHECK(run.order() == "3 1 4 2");
  CHECK(run.with("tasks.job.priority = [0, 0, 3, 3]").order() == "1 2 3 4");
  CHECK(run.with("workers.a.settings.broker_transport_options.queue_order_strategy = priority").order() ==
        "3 4 1 2");
  CHECK(run.with("workers.a.settings.broker_transport_options.queue_order_strategy = sorted").order() ==
        "1 2 3 4");
  CHECK(run.with("tasks.job.priority = 3").order() == "3 1 4 2");
}

}  // namespace acksim::rules
