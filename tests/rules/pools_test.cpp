#include <fmt/format.h>

#include "tests/rules/run.hpp"
#include "tests/support/catch.hpp"

namespace acksim::rules {
namespace {

constexpr std::string_view kQuiet = "workers.a.flags = ['--without-gossip', '--without-heartbeat']";
constexpr std::string_view kOneAtATime = "workers.a.settings.worker_prefetch_multiplier = 1";
constexpr std::string_view kComputes =
    "resources.cpu = { kind = cpu, capacity = 8 }; tasks.job.uses = { resource = cpu }";
// A run ends with its last message, so this one keeps it going past a worker's exit.
constexpr std::string_view kLaterMessage = "tasks.later = { arrivals = { at = [5m] }, duration = 1s }";

Run on(std::string_view pool, const Run& run) { return run.with(fmt::format("workers.a.pool = {}", pool)); }

Run termed(std::string_view pool) {
  return on(pool, late_ack("tasks.job.arrivals.burst = 3; tasks.job.duration = 3s"))
      .with("faults = [{ at = 500ms, signal = TERM, target = main }]");
}

/// The worker b takes the one message, and is killed. The worker a comes at 2 s.
Run orphaned(std::string_view pool) {
  return on(pool, on_redis(R"(
    until = 10m; workers.a.start = 2s; workers.a.settings.broker_transport_options.visibility_timeout = 5s
    workers.b = { kind = celery, start = -1s, queues = [jobs], settings = { task_acks_late = true } }
    faults = [{ at = 500ms, worker = b, signal = KILL }])"));
}

Run autoscaled(std::string_view changes) {
  return late_ack(
             "workers.a.concurrency = 3; workers.a.pool_autoscale = { max = 3, min = 1 }; "
             "timing.child_replacement = 100ms")
      .with(changes);
}

}  // namespace

TEST_CASE("The end of a task does not wake the loop", "[rules]") {
  const Run run = late_ack("tasks.job.arrivals.burst = 3; tasks.job.duration = 300ms").with(kOneAtATime);
  CHECK(run.starts() == "1@0 2@0.3 3@0.6");
  for (const char* pool : {"threads", "gevent", "eventlet"}) CHECK(on(pool, run).starts() == "1@0 2@2 3@4");
}

TEST_CASE("An early ack waits likewise", "[rules]") {
  const Run run = early_ack("tasks.job.arrivals = { at = [0s, 2500ms] }");
  CHECK(on("threads", run).times(AckSent) == "0 4");
  CHECK(on("gevent", run).times(AckSent) == "2 4");
  CHECK(on("solo", run).times(AckSent) == "1 3.5");
  const Run killed = run.with("faults = [{ at = 3s, signal = KILL }]; workers.a.restart_after = 1s");
  CHECK(killed.order() == "1 2");
  CHECK(on("threads", killed).order() == "1 2 2");
}

TEST_CASE("Threads start the next task by themselves", "[rules]") {
  const Run run = on("threads", late_ack("tasks.job.arrivals.burst = 3; tasks.job.duration = 300ms"));
  CHECK(run.starts() == "1@0 2@0.3 3@0.6");
  CHECK(run.with("tasks.job.expires = 100ms").order() == "1 2 3");
  CHECK(on("prefork", run).with("tasks.job.expires = 100ms").order() == "1");
}

TEST_CASE("Without gossip, threads and solo have no 5 s tick", "[rules]") {
  const Run run = on("threads", late_ack("tasks.job.arrivals = { at = [1s] }"));
  CHECK(run.with("workers.a.flags = ['--without-heartbeat']").times(AckSent) == "5");
  CHECK(run.with(kQuiet).times(AckSent) == "10");
  CHECK(run.with(kQuiet).with("tasks.job.duration = 12s; workers.a.start = -1s").times(AckSent) == "19");
  CHECK(run.with(kQuiet).with("workers.a.start = -1s").times(AckSent) == "11");
}

TEST_CASE("A green loop wakes for a message, for gossip, or after 2 s", "[rules]") {
  const Run run = on("gevent", late_ack("tasks.job.arrivals = { at = [500ms] }"));
  CHECK(run.times(AckSent) == "2");
  CHECK(run.with("workers.a.flags = ['--without-gossip']").times(AckSent) == "2.5");
  CHECK(run.with("tasks.job.arrivals.at = [500ms, 1700ms]").times(AckSent) == "1.7 4");
  CHECK(run.with(kQuiet).with("workers.a.settings.broker_heartbeat = 2; until = 10m").times(AckSent).empty());
}

TEST_CASE("A full green pool holds the loop up", "[rules]") {
  const Run run = on("gevent", late_ack("tasks.job.arrivals.burst = 4; tasks.job.duration = 300ms"));
  CHECK(run.starts() == "1@0 2@0.3 3@0.6 4@0.9");
  CHECK(run.times(AckSent) == "0.3 0.6 0.9 2");
}

TEST_CASE("Held up for two heartbeats", "[rules]") {
  const Run run = on("gevent", late_ack(R"(
    tasks.job.arrivals.burst = 2; tasks.job.duration = [21s, 1s]; until = 23s
    workers.a.settings.broker_heartbeat = 9)"));
  CHECK(run.facts(Disconnected, "{reason}@{time}") == "heartbeats_unread@21");
  CHECK(run.with("tasks.job.duration = [19s, 1s]").count(Disconnected) == 0);
}

TEST_CASE("Solo runs each task inside the loop", "[rules]") {
  const Run run = on("solo", late_ack("tasks.job.arrivals.burst = 3"));
  // It reads the third message only when that has expired.
  CHECK(run.with("tasks.job.expires = 1500ms").facts(Forgotten, "{message}@{time}") == "3@2");
  CHECK(run.with("workers.a.concurrency = 3").starts() == "1@0 2@1 3@2");
  CHECK(run.with("workers.a.concurrency = 3").facts(WindowChanged, "{window}") == "12");
  const Run slow =
      run.with("tasks.job.duration = 40s; workers.a.settings.broker_heartbeat = 10; until = 39s");
  CHECK(slow.facts(Disconnected, "{reason}") == "missed_heartbeats");
  CHECK(on("threads", slow).count(Disconnected) == 0);
}

TEST_CASE("On RabbitMQ solo's reads and answers take turns by chance", "[rules]") {
  const Run run = on("solo", late_ack("tasks.job.arrivals.burst = 2; tasks.job.duration = 300ms"));
  CHECK(run.times(AckSent) == "0.3 2");
  const auto shares = run.with("timing.jitter = none").shares(400, AckSent, "{time}");
  CHECK(shares.size() == 2);
  CHECK_THAT(shares.at("0.6 2"), Catch::Matchers::WithinAbs(0.5, 0.1));
}

TEST_CASE("A read after an ack can already find the next message", "[rules]") {
  const Run run =
      on("solo", late_ack("tasks.job.arrivals.burst = 2; tasks.job.duration = 300ms")).with(kOneAtATime);
  CHECK(run.times(AckSent) == "0.3 0.6");
  CHECK(run.with("timing.jitter = none").shares(100, AckSent, "{time}").contains("0.3 2"));
}

TEST_CASE("Solo's read after an ack finds a message that the broker sends within 4 ms", "[rules]") {
  const Run run = on("solo", late_ack("tasks.job.arrivals.burst = 2; tasks.job.duration = 300ms"))
                      .with(kOneAtATime)
                      .with("timing.jitter = none");
  CHECK_THAT(run.shares(1000, AckSent, "{time}").at("0.3 2"), Catch::Matchers::WithinAbs(0.09, 0.03));
  CHECK(run.with("broker.network_delay = 5ms").shares(100, AckSent, "{time}").size() == 1);
}

TEST_CASE("On Redis solo fetches only between tasks", "[rules]") {
  const Run run = on("solo", on_redis("tasks.job.arrivals.burst = 3"));
  CHECK(run.times(Popped) == "0 1 2");
  CHECK(run.times(AckSent) == "1 2 3");
}

TEST_CASE("Solo's ticks toward a sweep wait for its task", "[rules]") {
  const Run run = orphaned("solo");
  CHECK(run.times(Requeued) == "91");
  // A task from 3 s to 33 s leaves one tick of the three.
  CHECK(run.with("tasks.job.arrivals = { at = [0s, 3s] }; tasks.job.duration = [1s, 30s]").times(Requeued) ==
        "113");
}

TEST_CASE("A green worker sweeps at the end of mingle", "[rules]") {
  const Run run = orphaned("gevent");
  CHECK(run.count(Requeued) == 0);
  CHECK(run.with("workers.a.start = 6s").times(Requeued) == "6");
  const Run full =
      run.with(kQuiet)
          .with(kOneAtATime)
          .with("tasks.job.arrivals = { at = [0s, 3s] }; tasks.job.duration = [1s, 30s]; until = 30s");
  CHECK(full.facts(Requeued, "{message}@{time}") == "2@23 1@23");
  CHECK(full.with("workers.a.flags = []; workers.a.count = 2; tasks.job.arrivals.at = [0s, 3s, 3s]")
            .with("tasks.job.duration = [1s, 30s, 30s]; timing.start_spread = 30s")
            .count(Requeued) == 0);
}

TEST_CASE("Only gevent has a time limit", "[rules]") {
  const Run run = late_ack("tasks.job.options = { soft_time_limit = 200ms, time_limit = 500ms }");
  CHECK(on("gevent", run).endings() == "timeout@0.5");
  CHECK(on("gevent", run).answers() == "ack");
  CHECK(on("gevent", run).with(kComputes).endings() == "ok@1");
  for (const char* pool : {"threads", "eventlet", "solo"}) CHECK(on(pool, run).endings() == "ok@1");
}

TEST_CASE("A task that kills its process kills the worker", "[rules]") {
  const Run run = late_ack(R"(
    workers.a.concurrency = 2; tasks.job.arrivals.burst = 2
    tasks.job.failures = [{ kind = crash, messages = [1], after = 500ms }])");
  CHECK(run.endings() == "killed@0.5 ok@1");
  CHECK(on("threads", run).endings() == "killed@0.5 killed@0.5");
  CHECK(on("gevent", run).count(Requeued) == 2);
}

TEST_CASE("Threads that compute share one core", "[rules]") {
  const Run run =
      late_ack("workers.a.concurrency = 2; tasks.job.arrivals.burst = 2; tasks.job.duration = [1s, 2s]")
          .with(kComputes);
  CHECK(run.endings() == "ok@1 ok@2");
  CHECK(on("threads", run).endings() == "ok@2 ok@3");
  CHECK(on("threads", run).with("workers.a.count = 2").endings() == "ok@1 ok@2");
}

TEST_CASE("A greenlet that computes stops all others", "[rules]") {
  const Run run =
      on("gevent", late_ack("workers.a.concurrency = 2; tasks.job.arrivals.burst = 2")).with(kComputes);
  CHECK(run.starts() == "1@0 2@1");
  CHECK(run.with("tasks.job.uses.share = 0.5").endings() == "ok@1 ok@1.5");
  CHECK(run.with("tasks.job.duration = 40s; workers.a.settings.broker_heartbeat = 10; until = 39s")
            .facts(Disconnected, "{reason}") == "missed_heartbeats");
}

TEST_CASE("After TERM it runs all that it has been sent", "[rules]") {
  for (const char* pool : {"threads", "gevent", "eventlet", "solo"}) {
    CHECK(termed(pool).endings() == "ok@3 ok@6 ok@9");
    CHECK(termed(pool).with(kLaterMessage).times(Disconnected) == "9");
    CHECK(termed(pool).with("faults.0.target = group").endings() == "ok@3 ok@6 ok@9");
  }
  CHECK(termed("threads").times(AckSent) == "9 9 9");
  const auto drops = [](const char* pool) {
    return termed(pool)
        .with("tasks.job.arrivals.burst = 1; tasks.job.duration = 60s")
        .with("workers.a.settings.broker_heartbeat = 10")
        .with(kLaterMessage)
        .facts(Disconnected, "{reason}");
  };
  CHECK(drops("threads") == "missed_heartbeats");
  CHECK(drops("gevent") == "channel_closed");
}

TEST_CASE("A green loop makes one more pass", "[rules]") {
  const Run run =
      termed("gevent").with("tasks.job.arrivals = { at = [0s, 10s] }; tasks.job.duration = 100ms");
  CHECK(run.times(Disconnected) == "4.07");
  CHECK(run.with("workers.a.settings.worker_enable_remote_control = false").times(Disconnected) == "4");
}

TEST_CASE("What waits for a thread still runs after a lost connection", "[rules]") {
  const Run run = late_ack(R"(
    tasks.job.arrivals.burst = 2; workers.a.flags = ['--without-mingle']
    faults = [{ at = 500ms, disconnect = 0s }])");
  CHECK(run.order() == "1 1 2");
  CHECK(on("threads", run).order() == "1 2 1 2");
  CHECK(on("gevent", run).with("tasks.job.arrivals.burst = 1; tasks.job.countdown = 5s").order() == "1 1");
}

TEST_CASE("Threads cannot cancel a task", "[rules]") {
  const Run run = late_ack(R"(
    workers.a.settings.worker_cancel_long_running_tasks_on_connection_loss = true
    faults = [{ at = 500ms, disconnect = 0s }])");
  CHECK(on("threads", run).endings() == "ok@1");
  CHECK(on("threads", run).count(WorkerExited) == 1);
  CHECK(on("gevent", run).facts(Ended, "{outcome}") == "killed ok");
}

TEST_CASE("After a lost connection gevent counts only its busy slots", "[rules]") {
  const Run run = late_ack(R"(
    workers.a.concurrency = 8; tasks.job.arrivals = { at = [0s, 10s, 10s, 10s] }
    faults = [{ at = 5s, disconnect = 0s }])")
                      .with(kOneAtATime);
  CHECK(on("eventlet", run).facts(WindowChanged, "{window}") == "8 8");
  CHECK(on("gevent", run).facts(WindowChanged, "{window}") == "8 1");
}

TEST_CASE("It forks a child for each task that runs or is in line", "[rules]") {
  const Run run = autoscaled("tasks.job.arrivals.burst = 4");
  CHECK(run.starts() == "1@0 2@0.2 3@0.2 4@1");
  CHECK(run.facts(WindowChanged, "{window}") == "12");
}

TEST_CASE("A countdown or a rate limit passes it by", "[rules]") {
  const Run run =
      autoscaled("tasks.job.arrivals.burst = 2; tasks.job.countdown = 1s; tasks.job.duration = 60s");
  CHECK(run.starts() == "1@1 2@20.1");
}

TEST_CASE("The exit of any child makes the pool reap", "[rules]") {
  const Run run = late_ack(R"(
    workers.a.concurrency = 2; workers.a.settings.worker_max_tasks_per_child = 1; timing.jitter = none
    tasks.job.arrivals = { at = [0s, 0s, 20s] }; tasks.job.duration = [1s, 2s, 1s])");
  // A first child that was missed is replaced as the second exits. Only the second can wait for the tick.
  const auto shares = run.shares(200, ChildReplaced, "{time}");
  CHECK(shares.contains("2 2"));
  CHECK(shares.contains("2 5"));
  CHECK_FALSE(shares.contains("5 5"));
}

TEST_CASE("It ends idle children", "[rules]") {
  CHECK(autoscaled("tasks.job.arrivals = { at = [0s, 0s, 29s, 29s] }").starts() == "1@0 2@0.1 3@29 4@29");
  CHECK(autoscaled("tasks.job.arrivals = { at = [0s, 0s, 31s, 31s] }").starts() == "1@0 2@0.1 3@31 4@31.1");
}

TEST_CASE("A green worker fetches one more message for a countdown that is overdue", "[rules]") {
  for (const Run& broker : {late_ack(), on_redis()}) {
    const Run run = on("gevent", broker).with(kOneAtATime).with(R"(
      timing.overheads = measured; until = 3s
      tasks.job.arrivals = { at = [100ms, 200ms, 300ms, 400ms] }; tasks.job.duration = 300ms)");
    CHECK(run.order() == "1 2");
    CHECK(run.with("tasks.job.countdown = [0s, 100ms, 0s, 0s]").order() == "1 2 3");
  }
}

TEST_CASE("A backend that fails leaves the task without an answer", "[rules]") {
  const Run run = late_ack(R"(
    until = 1m; tasks.job.arrivals.burst = 2; tasks.job.failures = [{ kind = backend_error, times = 1, messages = 1 }])")
                      .with(kOneAtATime);
  CHECK(run.answers() == "ack ack");
  for (const char* pool : {"threads", "gevent", "eventlet"}) {
    CHECK(on(pool, run).order() == "1");
    CHECK(on(pool, run).answers().empty());
    CHECK(on(pool, run).with("workers.a.settings.task_acks_late = false").order() == "1 2");
  }
  CHECK(on("solo", run).facts(Started, "{message}{redelivered}@{time}") == "1@0 1*@2 2@3");
}

}  // namespace acksim::rules
