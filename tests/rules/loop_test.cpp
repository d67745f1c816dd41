#include "tests/rules/run.hpp"
#include "tests/support/catch.hpp"

namespace acksim::rules {
namespace {

/// Celery 5.2 starts a due countdown at its next wake, and so shows when that is.
Run due_at_half_a_second() { return early_ack("workers.a.version = '5.2'; tasks.job.countdown = 500ms"); }

Run retried_once(std::string_view changes) {
  return late_ack("tasks.job.failures = [{ kind = retry, messages = 1, times = 1, countdown = 0s }]")
      .with(changes);
}

}  // namespace

TEST_CASE("The window is concurrency times multiplier", "[rules]") {
  const Run run = late_ack(R"(
    tasks.job.arrivals.burst = 20; until = 500ms
    workers.a.concurrency = 2; workers.a.settings.worker_prefetch_multiplier = 3)");
  CHECK(run.count(Delivered) == 6);
  CHECK(run.with("workers.a.settings.task_acks_late = false").count(Delivered) == 8);
  CHECK(run.with("workers.a.settings.worker_prefetch_multiplier = 0").count(Delivered) == 20);
}

TEST_CASE("Classic queues share the window", "[rules]") {
  const Run run = late_ack(R"(
    queues.other = {}; workers.a.queues = [jobs, other]; workers.a.version = '5.5'; until = 500ms
    tasks.job.arrivals.burst = 20; tasks.job.queue = [jobs, other])");
  CHECK(run.count(Delivered) == 4);
  CHECK(run.with("queues.unused = { type = quorum }").count(Delivered) == 8);
  CHECK(run.with("queues.unused = { type = quorum }; workers.a.version = '5.4'").count(Delivered) == 4);
}

TEST_CASE("A quorum queue refuses the worker", "[rules]") {
  const Run run = early_ack("queues.jobs.type = quorum; workers.a.version = '5.4'");
  CHECK(run.facts(Disconnected, "{reason}") == "global_qos_on_quorum");
  CHECK(run["executions"] == 0);
  CHECK(run.with("workers.a.settings.worker_prefetch_multiplier = 0")["succeeded"] == 1);
  CHECK(run.with("workers.a.version = '5.5'")["succeeded"] == 1);
}

TEST_CASE("On RabbitMQ the loop begins 0.1 s after the worker is ready", "[rules]") {
  CHECK(early_ack("workers.a.start = 1s").starts() == "1@1.1");
  CHECK(on_redis("workers.a.start = 1s").starts() == "1@1");
}

TEST_CASE("An idle loop wakes only for", "[rules]") {
  const Run run = due_at_half_a_second();
  SECTION("the broker") { CHECK(run.with("tasks.job.arrivals.at = [0s, 700ms]").first(Started) == 0.7); }
  SECTION("a child") {
    CHECK(
        run.with("workers.a.concurrency = 2; tasks.job.arrivals.burst = 2; tasks.job.countdown = [0s, 500ms]")
            .starts() == "1@0 2@1");
  }
  SECTION("a timer") {
    CHECK(run.with("tasks.job.arrivals.burst = 2; tasks.job.countdown = [500ms, 800ms]").first(Started) ==
          0.8);
  }
  SECTION("its heartbeat") { CHECK(run.with("workers.a.flags = ['--without-gossip']").starts() == "1@2"); }
  SECTION("its pool tick") { CHECK(run.with("workers.a.flags = ['--without-heartbeat']").starts() == "1@5"); }
  SECTION("gossip") {
    const Run pair =
        run.with("queues.other = {}; workers.b = { kind = celery, queues = [other], start = -9s }");
    CHECK(pair.starts() == "1@1");
    CHECK(pair.with("faults = [{ worker = b, at = 100ms, signal = KILL }]").starts() == "1@2");
    CHECK(pair.with("workers.a.flags = ['--without-gossip']").starts() == "1@2");
  }
}

TEST_CASE("The worker holds a countdown unacked", "[rules]") {
  const Run run = early_ack(R"(
    workers.a.settings.worker_prefetch_multiplier = 1
    tasks.job.arrivals.burst = 4; tasks.job.countdown = 7s)");
  CHECK(run.times(Delivered) == "0 0 2 4");
  CHECK(run.times(AckSent) == "7 8 9 10");
  const Run mixed = run.with("tasks.job.arrivals.burst = 2; tasks.job.countdown = [7s, 0s]");
  CHECK(mixed.starts() == "2@0 1@7");
  CHECK(mixed.facts(WindowChanged, "{window}") == "1 2 1");
  CHECK(mixed.with("queues.jobs.type = quorum").starts() == "1@7 2@8");
  CHECK(mixed.with("queues.jobs.type = quorum").facts(WindowChanged, "{window}") == "1");
  CHECK(mixed.with("workers.a.settings.worker_prefetch_multiplier = 0").facts(WindowChanged, "{window}") ==
        "0");
}

TEST_CASE("A due countdown waits for the next wake", "[rules]") {
  CHECK(due_at_half_a_second().starts() == "1@2");
  CHECK(due_at_half_a_second().with("workers.a.version = '5.3'").starts() == "1@0.5");
  CHECK(due_at_half_a_second().with("workers.a.settings.worker_prefetch_multiplier = 0").starts() == "1@2");
}

TEST_CASE("worker_eta_task_limit caps the whole window", "[rules]") {
  const Run run = late_ack(R"(
    workers.a.settings.worker_prefetch_multiplier = 1
    tasks.job.arrivals.burst = 3; tasks.job.countdown = [5s, 5s, 0s])");
  CHECK(run.order() == "3 1 2");
  CHECK(run.with("workers.a.settings.worker_eta_task_limit = 2").order() == "1 2 3");
  CHECK(run.with("workers.a.settings.worker_eta_task_limit = 3").order() == "3 1 2");
}

TEST_CASE("With a quorum queue anywhere in the app, the broker holds a countdown's whole seconds",
          "[rules]") {
  constexpr std::string_view kTopic =
      "queues.jobs = { type = quorum, exchange_type = topic }; workers.a.version = '5.5'";
  const Run run = late_ack(kTopic).with("tasks.job.countdown = 2700ms");
  CHECK(run.times(Delivered) == "2");
  CHECK(run.times(Started) == "2.7");
  CHECK(run.with("queues.jobs.exchange_type = direct").times(Delivered) == "0");
  CHECK(run.with("queues.jobs.type = classic").times(Delivered) == "0");
  CHECK(run.with("workers.a.version = '5.4'; workers.a.settings.worker_prefetch_multiplier = 0")
            .times(Delivered) == "0");

  const Run retry = retried_once(kTopic);
  CHECK(retry.with("tasks.job.failures.0.countdown = 900ms").facts(Ended, "{reason}") ==
        "retry_not_published");
  CHECK(retry.with("tasks.job.failures.0.countdown = 1s")["succeeded"] == 1);
  CHECK(retry["succeeded"] == 1);
  CHECK(retried_once("tasks.job.failures.0.countdown = 900ms")["succeeded"] == 1);
  CHECK(run.with("queues.jobs.type = classic; queues.unused = { type = quorum }").times(Delivered) == "2");
}

TEST_CASE("A retry is a new message", "[rules]") {
  const Run run = retried_once(R"(
    tasks.job.arrivals.burst = 2; workers.a.settings.worker_prefetch_multiplier = 1
    timing.publish_to_queue = 10ms)");
  CHECK(run.facts(Started, "{message}:{retries}{redelivered}") == "1:0 2:0 1:1");
  CHECK(run.times(Enqueued) == "0.01 0.01 1.02");
  CHECK(run.first(Acked) >= 1.02);

  const Run killed = retried_once(R"(
    workers.a.restart_after = 1s
    faults = [{ at = { message = 1, point = after_retry_publish }, signal = KILL }])");
  CHECK(killed["retries"] == 1);
  CHECK(killed["executions"] == 3);
  CHECK(killed["duplicate_effects"] == 1);
}

TEST_CASE("While the broker refuses connections, a retry waits for it", "[rules]") {
  const Run run =
      retried_once("workers.a.settings.task_acks_late = false; faults = [{ at = 500ms, disconnect = 5s }]");
  CHECK(run.with("workers.a.version = '5.2'").times(Enqueued) == "0 5.5");
  CHECK(run.with("faults.0.disconnect = 1150ms").facts(Ended, "{reason}") == "retry_not_published");
  CHECK(run.with("faults.0.disconnect = 1050ms")["succeeded"] == 1);
}

TEST_CASE("Backoff doubles from a whole-number factor", "[rules]") {
  const Run run = early_ack(R"(
    tasks.job.duration = 0s; tasks.job.failures = [{ kind = raise }]
    tasks.job.options = { autoretry_for = [Exception], retry_backoff = 2.9, retry_jitter = false })");
  CHECK(run.times(Started) == "0 2 6 14");
  CHECK(run.with("tasks.job.options.retry_backoff_max = 5").times(Started) == "0 2 6 11");

  auto delays = run.with("tasks.job.options.retry_jitter = true; tasks.job.options.max_retries = 1")
                    .shares(1000, RetryPublished, "{until}");
  CHECK(delays.size() == 3);
  for (const char* const delay : {"0", "1", "2"}) CHECK(delays[delay] == Approx(1.0 / 3).margin(0.06));
}

TEST_CASE("expires is a time to live in RabbitMQ", "[rules]") {
  const Run run = late_ack("tasks.job.arrivals.burst = 2; tasks.job.expires = 500ms");
  CHECK(run.with("workers.a.settings.worker_prefetch_multiplier = 1").facts(Dropped, "{message}@{time}") ==
        "2@0.5");
  CHECK(run.facts(Forgotten, "{message}@{time} {reason}") == "2@1 expired_in_worker");
  CHECK(run.with("broker.network_delay = 600ms; tasks.job.countdown = 5s").times(Forgotten) == "0.6 0.6");
}

TEST_CASE("A retry of a task with expires cannot be published", "[rules]") {
  const Run run = retried_once("tasks.job.expires = 1h; workers.a.version = '5.2'");
  CHECK(run.facts(Ended, "{reason}") == "retry_not_published");
  CHECK(run.with("tasks.job.expires = never")["succeeded"] == 1);
  CHECK(run.with("workers.a.version = '5.3'")["succeeded"] == 1);
}

TEST_CASE("rate_limit is one token for each task and worker", "[rules]") {
  // A bucket that has stood since the boot refills once at once.
  const Run run =
      late_ack("tasks.job.arrivals.burst = 4; tasks.job.duration = 0s; tasks.job.options.rate_limit = 1/s");
  CHECK(run.times(Started) == "0 0 1 2");
  SECTION("for each worker") {
    CHECK(run.with("workers.a.count = 2; tasks.job.arrivals.burst = 8").times(Started) == "0 0 0 0 1 1 2 2");
  }
  SECTION("under a backlog its timers pile up, and it slows to about one a second") {
    const auto starts_by = [&](const std::string& more) {
      const Run long_run = run.with(
          "until = 30s; timing.overheads = measured; workers.a.concurrency = 2; tasks.job.arrivals.burst = "
          "400;"
          "tasks.job.duration = 20ms; tasks.job.options.rate_limit = 10/s;" +
          more);
      return std::ranges::count(long_run.times(Started), ' ') + 1;
    };
    // Prefork makes five passes for each task, which keep up with 50 timers. Threads make one.
    CHECK(starts_by("workers.a.pool = prefork") == Approx(44 + 25).margin(3));
    CHECK(starts_by("workers.a.pool = threads") == Approx(14 + 28).margin(3));
    CHECK(starts_by("workers.a.pool = gevent; workers.a.concurrency = 100") > 290);
  }
  SECTION("countdowns that end together wait for the loop likewise") {
    const Run together = run.with(
        "workers.a.pool = threads; workers.a.concurrency = 25; tasks.job.arrivals.burst = 25;"
        "tasks.job.options = {}; tasks.job.countdown = 3s; tasks.job.duration = 1m");
    const std::string starts = together.times(Started);
    CHECK(starts.starts_with("3 3 3 3 3 3 3 3 3 3 "));
    CHECK(starts.back() > '3');
  }
  SECTION("spent on receipt") {
    CHECK(run.with("tasks.job.duration = [5s, 0s, 0s, 0s]").times(Started) == "0 5 5 5");
  }
  const Run other = run.with(
      "tasks.other = { arrivals = { at = [100ms] }, duration = 0s, options = { rate_limit = 1/s } }");
  SECTION("for each task") { CHECK(other.starts() == "1@0 2@0 5@0.1 3@1 4@2"); }
  SECTION("waiting messages fill the window") {
    CHECK(other.with("workers.a.settings.worker_prefetch_multiplier = 2").starts() == "1@0 2@0 3@1 5@1 4@2");
  }
  SECTION("or when a countdown is over") {
    CHECK(run.with("tasks.job.countdown = 1s").times(Started) == "1 1 2 3");
  }
}

TEST_CASE("A soft limit raises in the task", "[rules]") {
  const Run hard = late_ack("tasks.job.options.time_limit = 600ms; timing.time_limit_replacement = 90ms");
  CHECK(hard.facts(ChildDied, "{reason}@{time}") == "hard_time_limit@0.6");
  CHECK(hard.times(AckSent) == "0.7");
  const Run soft = hard.with("tasks.job.options.soft_time_limit = 300ms");
  CHECK(soft.facts(Ended, "{reason}") == "soft_time_limit");
  CHECK(soft.count(ChildDied) == 0);
  CHECK(soft.times(AckSent) == "0.3");
  CHECK(hard.with("tasks.job.arrivals.burst = 3; tasks.job.duration = 400ms").endings() ==
        "ok@0.4 ok@0.8 ok@1.2");
}

TEST_CASE("The pool replaces a dead child, and only then answers for its task", "[rules]") {
  const Run run = late_ack(R"(
    timing.child_replacement = 50ms; tasks.job.arrivals.burst = 2
    faults = [{ at = 500ms, signal = KILL, target = child }])");
  CHECK(run.times(ChildReplaced) == "0.55");
  CHECK(run.times(AckSent) == "0.55 1.55");
  const Run orphaned = run.with("faults.0.target = main");
  CHECK(orphaned.endings() == "killed@0.5");
  CHECK(orphaned["effects"] == 0);
}

TEST_CASE("worker_max_tasks_per_child leaves the slot empty while the child is replaced", "[rules]") {
  const Run run = early_ack("timing.child_recycling = 200ms; tasks.job.arrivals.burst = 5");
  CHECK(run.times(Started) == "0 1 2 3 4");
  CHECK(run.with("workers.a.settings.worker_max_tasks_per_child = 2").times(Started) == "0 1 2.2 3.2 4.4");
}

TEST_CASE("The main process forks one child at a time, and serves no other child meanwhile", "[rules]") {
  const Run run = early_ack(R"(
    timing.child_recycling = 200ms; timing.child_replacement = 50ms; tasks.job.arrivals.burst = 6
    workers.a.concurrency = 3; workers.a.settings.worker_max_tasks_per_child = 1)");
  CHECK(run.times(ChildReplaced).starts_with("1.2 1.25 1.3"));
  CHECK(run.times(Started) == "0 0 0 1.3 1.3 1.3");
  SECTION("a result waits for a fork") {
    const Run crashed = late_ack(R"(
      timing.child_replacement = 50ms; tasks.job.arrivals.burst = 2; tasks.job.duration = [1s, 1010ms]
      workers.a.concurrency = 2; tasks.job.failures = [{ kind = crash, messages = [1] }])");
    CHECK(crashed.times(AckSent) == "1.05 1.05");
  }
}

TEST_CASE("A task goes to the first child that seems idle", "[rules]") {
  const Run run = early_ack(R"(
    timing.child_recycling = 200ms; tasks.job.arrivals = { at = [0s, 1050ms, 1100ms] }
    workers.a.concurrency = 2; workers.a.settings.worker_max_tasks_per_child = 1)");
  CHECK(run.starts() == "1@0 3@1.1 2@1.2");
  CHECK(run.with("workers.a.settings.worker_max_tasks_per_child = 2").starts() == "1@0 2@1.05 3@1.1");
}

TEST_CASE("A process opens a connection for its first publish", "[rules]") {
  const Run run = early_ack(R"(
    timing.first_publish = 100ms; tasks.job.arrivals.burst = 2
    tasks.next = { duration = 0s }; tasks.job.link = next)");
  CHECK(run.times(Enqueued) == "0 0 1.1 2.1");
  CHECK(run.with("workers.a.settings.worker_max_tasks_per_child = 1").times(Enqueued) == "0 0 1.1 2.2");
  const Run retried = early_ack(R"(
    timing.first_publish = 100ms; tasks.job.failures = [{ kind = retry, times = 2, countdown = 0s }])");
  CHECK(retried.times(Started) == "0 1.1 2.1");
}

}  // namespace acksim::rules
