#include "tests/rules/run.hpp"
#include "tests/support/catch.hpp"

namespace acksim::rules {
namespace {

/// The signal comes at 0.5 s, into a task of 10 s. The next wake is at 2 s. A second message is held, and
/// returns when the channel closes.
Run signalled(const std::string& signal, const std::string& target) {
  return late_ack(
      "tasks.job.arrivals.burst = 2; tasks.job.duration = 10s; faults = [{ at = 500ms, signal = " + signal +
      ", target = " + target + " }]");
}

Run in_release(const Run& run, const std::string& version) {
  return run.with("workers.a.version = '" + version + "'");
}

/// The connection is cut at 0.5 s.
Run cut_off(std::string_view changes) {
  return late_ack("workers.a.flags = ['--without-mingle']; faults = [{ at = 500ms, disconnect = 0s }]")
      .with(changes);
}

}  // namespace

TEST_CASE("After TERM the worker starts and acks nothing", "[rules]") {
  const Run run = signalled("TERM", "main").with(R"(
    workers.a.concurrency = 2; tasks.job.arrivals.burst = 3; tasks.job.duration = [1s, 2800ms, 1s])");
  CHECK(run.endings() == "ok@1 ok@2.8");
  CHECK(run.times(Disconnected) == "4.5");
  CHECK(run.times(AckSent) == "4.5 4.5");
  CHECK(run.facts(Requeued, "{message}@{time}") == "3@4.5");
  CHECK(run.with("faults.0.grace = 3s; workers.a.restart_after = 1s")["duplicate_effects"] == 2);
}

TEST_CASE("It cancels its consumer at once", "[rules]") {
  const Run run = signalled("TERM", "main").with("tasks.job.arrivals.at = [0s, 1s, 1500ms]");
  CHECK(in_release(run, "5.2").times(Delivered) == "0");
  CHECK(in_release(run, "5.3").times(Delivered) == "0 1");
  CHECK(run.with("tasks.job.arrivals.at = [0s, 2100ms]").times(Delivered) == "0");
}

TEST_CASE("It looks for results every 0.5 s", "[rules]") {
  const Run run = signalled("TERM", "main").with("tasks.job.duration = 2200ms");
  CHECK(in_release(run, "5.2").times(Disconnected) == "3.5");
  CHECK(in_release(run, "5.5").times(Disconnected) == "3.5");
  CHECK(run.times(Disconnected) == "4");
  CHECK(run.with("tasks.job.duration = 2600ms").times(Disconnected) == "4.5");
  CHECK(in_release(run, "5.2").with("tasks.job.options.time_limit = 1200ms").endings() == "timeout@1.5");
  CHECK(in_release(run, "5.6.0").times(Disconnected) == "3.5");
  CHECK(in_release(run, "5.6.1").times(Disconnected) == "4");
}

TEST_CASE("A second TERM is a QUIT", "[rules]") {
  const Run run = late_ack(R"(
    tasks.job.duration = 10s
    faults = [{ at = 500ms, signal = TERM, target = main }, { at = 3s, signal = TERM, target = main }])");
  CHECK(in_release(run, "5.2").endings() == "killed@3.5");
  CHECK(in_release(run, "5.3").endings() == "ok@10");
  CHECK(in_release(run, "5.3").count(ShuttingDown) == 1);
}

TEST_CASE("It sends no heartbeats while it drains", "[rules]") {
  const Run run = signalled("TERM", "main").with("workers.a.settings.broker_heartbeat = 2");
  CHECK(in_release(run, "5.5").facts(Disconnected, "{reason}") == "missed_heartbeats");
  CHECK(run.facts(Disconnected, "{reason}") == "channel_closed");
  CHECK(in_release(run, "5.6.0").facts(Disconnected, "{reason}") == "missed_heartbeats");
  CHECK(in_release(run, "5.6.1").facts(Disconnected, "{reason}") == "channel_closed");
}

TEST_CASE("TERM to the whole group kills the children", "[rules]") {
  const Run run = signalled("TERM", "group");
  CHECK(run.endings() == "killed@0.5");
  CHECK(run.answers("{answer}@{time}") == "ack@1.5");
  CHECK(in_release(run, "5.2").answers("{answer}@{time}") == "ack@1");
  CHECK(run.with("workers.a.settings.task_reject_on_worker_lost = true").answers() == "requeue");
}

TEST_CASE("With REMAP_SIGTERM, TERM is QUIT", "[rules]") {
  constexpr std::string_view kRemap = "workers.a.environment.REMAP_SIGTERM = SIGQUIT";
  CHECK(signalled("TERM", "main").with(kRemap).facts(Ended, "{reason}@{time}") == "cold_shutdown@0.5");
  CHECK(signalled("TERM", "child").endings() == "killed@0.5 ok@10.5");
  CHECK(signalled("TERM", "child").with(kRemap).endings() == "ok@10 ok@20");
  CHECK(signalled("TERM", "group")
            .with(kRemap)
            .with("workers.a.settings.worker_soft_shutdown_timeout = 20")
            .endings() == "ok@10");
}

TEST_CASE("QUIT ends running tasks after 0.5 s", "[rules]") {
  const Run older = in_release(signalled("QUIT", "main"), "5.2");
  CHECK(older.endings() == "killed@1");
  CHECK(older.times(Requeued) == "2 2");
  const Run newer = in_release(older, "5.5");
  CHECK(newer.endings() == "killed@0.5");
  CHECK(newer.times(Requeued) == "1 1");
  CHECK(in_release(older, "5.6").times(Requeued) == "1.5 1.5");
  CHECK(older.facts(Stored, "{state}").empty());
  CHECK(signalled("QUIT", "main").facts(Stored, "{state}") == "RETRY");
}

TEST_CASE("QUIT, too, waits for the next wake", "[rules]") {
  CHECK(in_release(signalled("QUIT", "main"), "5.3").endings() == "killed@2.5");
  CHECK(in_release(signalled("QUIT", "main"), "5.4").endings() == "killed@2.5");
}

TEST_CASE("The tasks that QUIT ends count as lost with their children", "[rules]") {
  const Run run = in_release(signalled("QUIT", GENERATE("main", "group")), "5.4");
  CHECK(run.answers() == "ack");
  CHECK(run.facts(Requeued, "{message}") == "2");
  CHECK(run.with("workers.a.settings.task_reject_on_worker_lost = true").answers() == "requeue");
  CHECK(in_release(run, "5.2").answers().empty());
  CHECK(in_release(run, "5.5").answers().empty());
}

TEST_CASE("QUIT to the whole group kills the children at once", "[rules]") {
  const Run run = signalled("QUIT", "group");
  CHECK(run.times(Disconnected) == "1");
  CHECK(in_release(run, "5.2").endings() == "killed@0.5");
  CHECK(in_release(run, "5.2").times(Disconnected) == "1.5");
}

TEST_CASE("A soft shutdown first sleeps for its whole timeout", "[rules]") {
  const Run run = signalled("QUIT", "main").with("workers.a.settings.worker_soft_shutdown_timeout = 5");
  CHECK(run.endings() == "killed@5.5");
  CHECK(run.times(Disconnected) == "6.5");
  CHECK(run.with("tasks.job.duration = 1s").answers("{answer}@{time}") == "ack@7");

  const Run idle = run.with("tasks.job.arrivals.at = [20s]");
  CHECK(idle.times(Disconnected) == "1.5");
  CHECK(idle.with("workers.a.settings.worker_enable_soft_shutdown_on_idle = true").times(Disconnected) ==
        "6.5");

  const Run twice = run.with(
      "faults = [{ at = 500ms, signal = QUIT, target = main }, { at = 2s, signal = QUIT, target = main }]");
  CHECK(twice.endings() == "killed@2");
  CHECK(twice.first(Disconnected) >= 5.5);
}

TEST_CASE("On a lost connection it forgets what it holds and reconnects", "[rules]") {
  // It tries after 0, 2, 6 and 12 s.
  const Run run = cut_off("tasks.job.arrivals.burst = 2; faults.0.disconnect = 7s");
  CHECK(run.facts(Forgotten, "{message}@{time}") == "2@0.5");
  CHECK(run.times(Connected) == "-10 12.5");
  CHECK(run.with("faults.0.disconnect = 3s").times(Connected) == "-10 6.5");
  CHECK(run.with("workers.a.flags = []").times(Connected) == "-10 13.5");
}

TEST_CASE("The gaps stop growing at 32 s", "[rules]") {
  // Sixteen growing gaps take 272 s.
  CHECK(cut_off("faults.0.disconnect = 250s").times(Connected) == "-10 272.5");
}

TEST_CASE("It exits after broker_connection_max_retries further tries", "[rules]") {
  // Sixteen growing gaps take 272 s, and 84 more 2,688 s.
  CHECK(cut_off("faults.0.disconnect = 2950s").times(Connected) == "-10 2960.5");
  CHECK(cut_off("faults.0.disconnect = 2970s").count(WorkerExited) == 1);
  const std::string most = "workers.a.settings.broker_connection_max_retries = ";
  CHECK(cut_off("faults.0.disconnect = 1h").with(most + "none").times(Connected) == "-10 3600.5");
  CHECK(cut_off("faults.0.disconnect = 1s").with(most + "0").count(WorkerExited) == 1);
  CHECK(cut_off(most + "0").times(Connected) == "-10 0.5");
  CHECK(cut_off("faults.0.disconnect = 5s").with(most + "1").count(WorkerExited) == 1);
  CHECK(cut_off("faults.0.disconnect = 5s").with(most + "2").times(Connected) == "-10 6.5");
}

TEST_CASE("Without broker_connection_retry it drains and exits at a lost connection", "[rules]") {
  const Run run = cut_off("workers.a.settings.broker_connection_retry = false");
  CHECK(run.endings() == "ok@1");
  CHECK(run.times(Connected) == "-10");
  CHECK(run.count(WorkerExited) == 1);
}

TEST_CASE("Without broker_connection_retry_on_startup it tries its first connection twice", "[rules]") {
  const Run run =
      cut_off("faults.0.disconnect = 5s")
          .with("workers.a.start = 1s; workers.a.settings.broker_connection_retry_on_startup = false");
  CHECK(run.count(Connected) == 0);
  CHECK(run.with("faults.0.disconnect = 2s").times(Connected) == "3");
  CHECK(run.with("workers.a.version = '5.2'").times(Connected) == "7");
  CHECK(run.with("workers.a.start = -10s").times(Connected) == "-10 6.5");
}

TEST_CASE("Running tasks finish and their acks go nowhere", "[rules]") {
  const Run run = cut_off("tasks.job.duration = 3s");
  CHECK(run.endings() == "ok@3 ok@6");
  CHECK(run.times(Acked) == "6");
  const Run cancelling =
      run.with("workers.a.settings.worker_cancel_long_running_tasks_on_connection_loss = true");
  CHECK(cancelling.endings() == "killed@0.5 ok@3.6");
  CHECK(cancelling.with("workers.a.settings.task_acks_late = false").endings() == "ok@3");
}

TEST_CASE("It forgets which children are busy", "[rules]") {
  const Run run = cut_off(R"(
    workers.a.concurrency = 2; workers.a.settings.task_acks_late = false
    tasks.job.arrivals.at = [0s, 3s]; tasks.job.duration = 10s)");
  CHECK(run.starts() == "1@0 2@10");
  CHECK(run.with("faults = []").starts() == "1@0 2@3");
  CHECK(run.with("faults = [{ at = 500ms, disconnect = 0s }, { at = 5s, signal = KILL, target = child }]")
            .starts() == "1@0 2@5");
}

TEST_CASE("It reconnects with one multiplier less for each running task", "[rules]") {
  const Run run = cut_off(R"(
    workers.a.concurrency = 3; workers.a.settings = { worker_prefetch_multiplier = 2 }
    tasks.job.arrivals.at = [0s, 0s, 2s, 3s, 4s])");
  CHECK(in_release(run, "5.3").facts(WindowChanged, "{window}@{time}") == "6@-10 2@0.5 4@2 6@3");
  CHECK(in_release(run, "5.2").facts(WindowChanged, "{window}") == "6 6");
  CHECK(run.with("workers.a.settings.worker_enable_prefetch_count_reduction = false")
            .facts(WindowChanged, "{window}") == "6 6");
}

TEST_CASE("It remembers busy children, and narrows only a shared window", "[rules]") {
  const Run run = cut_off(R"(
    workers.a.settings.task_acks_late = false; workers.a.concurrency = 2
    tasks.job.arrivals = { at = [0s, 1s] }; tasks.job.duration = 5s)");
  CHECK(run.starts() == "1@0 2@5");
  CHECK(run.with("workers.a.version = '5.7'").starts() == "1@0 2@1");
  CHECK(run.with("queues.jobs.type = quorum").facts(WindowChanged, "{window}") == "8 4");
  CHECK(run.with("queues.jobs.type = quorum; workers.a.version = '5.7'").facts(WindowChanged, "{window}") ==
        "8 8");
}

TEST_CASE("After consumer_timeout it drains and exits", "[rules]") {
  const Run run = late_ack(R"(
    broker.consumer_timeout = 3s; broker.channel_tick_interval = 1s; tasks.job.duration = 5s; until = 7900ms)");
  CHECK(run.endings() == "ok@5");
  CHECK(run.facts(WorkerExited, "{reason}") == "consumer_timeout");
  const Run retrying = in_release(run, "5.3").with("workers.a.settings.broker_channel_error_retry = true");
  CHECK(retrying.count(WorkerExited) == 0);
  CHECK(retrying.count(Connected) == 2);
  // The channel closes at 4 s. After the look at 5.5 s come 1.0 s, and 0.5 s more for the stale ack.
  CHECK(run.with("tasks.job.duration = 5200ms").times(WorkerExited) == "7");
}

TEST_CASE("Beside a quorum queue it declares its queues for delays again", "[rules]") {
  const Run run = late_ack("timing.delay_queues = 400ms; faults = [{ at = 500ms, disconnect = 0s }]");
  CHECK(run.times(Connected) == "-10 1.5");
  CHECK(run.with("queues.jobs.type = quorum").times(Connected) == "-10 1.9");
}

}  // namespace acksim::rules
