#include "tests/rules/run.hpp"
#include "tests/support/catch.hpp"

namespace acksim::rules {
namespace {

/// The channel's ticks come at 0.7 s, 1.7 s and so on.
Run with_short_timeout(std::string_view changes) {
  return plain("broker.consumer_timeout = 1s; broker.channel_tick_interval = 1s; workers.a.start = -300ms")
      .with(changes);
}

}  // namespace

TEST_CASE("consumer_timeout runs from delivery", "[rules]") {
  const Run run = with_short_timeout("tasks.job.arrivals.burst = 10; tasks.job.duration = 500ms");
  CHECK(run.count(Disconnected) == 0);
  const Run buffered = run.with("workers.a.prefetch = 10");
  CHECK(buffered.facts(Disconnected, "{reason}@{time}") == "consumer_timeout@1.7");
  CHECK(buffered.with("broker.channel_tick_interval = 1m").count(Disconnected) == 0);
}

TEST_CASE("The tick counts from the opening", "[rules]") {
  const Run run = plain("broker.consumer_timeout = 5s; tasks.job.duration = 100s; workers.a.start = 0s");
  CHECK(run.with("tasks.job.arrivals.at = [900ms]").times(Disconnected) == "60");
  CHECK(run.with("tasks.job.arrivals.at = [1100ms]").times(Disconnected) == "61.1");
  CHECK(run.with("tasks.job.arrivals.at = [900ms, 3s]; workers.a.prefetch = 2").times(Disconnected) == "60");
}

TEST_CASE("The channel closes and the job carries on", "[rules]") {
  const Run run =
      with_short_timeout("tasks.job.arrivals.burst = 3; tasks.job.duration = 2s; workers.a.prefetch = 3");
  CHECK(run.endings() == "ok@2");
  CHECK(run.facts(AckLost, "{message}") == "1");
  CHECK(run.count(Acked) == 0);
  CHECK(run.with("workers.a.blocking = false").endings() == "ok@2 ok@4 ok@6");
}

TEST_CASE("A quorum queue gets those messages back only when the client next serves its socket", "[rules]") {
  const Run run = with_short_timeout("queues.jobs.type = quorum; tasks.job.duration = 10s");
  CHECK(run.times(Requeued) == "10");
  CHECK(run.with("workers.a.blocking = false").times(Requeued) == "1.7");
  CHECK(run.with("queues.jobs.type = classic").times(Requeued) == "1.7");
  CHECK(run.facts(Requeued, "{reason}") == "consumer_timeout");
}

TEST_CASE("x-consumer-timeout overrides the broker's", "[rules]") {
  const Run run =
      with_short_timeout("broker.version = '3.12'; broker.consumer_timeout = 5s; tasks.job.duration = 10s");
  CHECK(run.times(Disconnected) == "5.7");
  CHECK(run.with("queues.jobs.arguments.x-consumer-timeout = 2s").times(Disconnected) == "2.7");
  CHECK(run.with("queues.jobs.arguments.x-consumer-timeout = 8s").times(Disconnected) == "8.7");
  CHECK_THROWS(run.with("queues.jobs.arguments.x-consumer-timeout = 2s; broker.version = '3.11'"));
}

TEST_CASE("Only a quorum queue times out", "[rules]") {
  const Run run = plain(R"(
    broker.version = '4.3'; broker.consumer_timeout = 10s; queues.jobs.type = quorum; until = 70s
    tasks.job.arrivals.at = [0s, 5s]; tasks.job.duration = 100s; workers.a.prefetch = 2)");
  CHECK(run.with("until = 14s").facts(Requeued, "{message}@{time}") == "1@10");
  CHECK(run.facts(Delivered, "{message}") == "1 2");
  CHECK(run.with("queues.jobs.type = classic").count(Requeued) == 0);
}

TEST_CASE("The broker looks for bytes once a heartbeat", "[rules]") {
  // An idle consumer sends a heartbeat every second, and the broker looks on even seconds.
  const Run run = plain("workers.a.start = 0s; workers.a.heartbeat = 2s; tasks.job.duration = 20s");
  CHECK(run.facts(Disconnected, "{reason}@{time}") == "missed_heartbeats@6");
  CHECK(run.with("tasks.job.arrivals.at = [2500ms]").times(Disconnected) == "6");
  CHECK(run.with("tasks.job.arrivals.at = [3500ms]").times(Disconnected) == "8");
  CHECK(run.with("workers.a.heartbeat = 0s").count(Disconnected) == 0);
  CHECK(run.with("workers.a.prefetch = 2; tasks.job.arrivals.burst = 2; tasks.job.duration = [2500ms, 20s]")
            .times(Disconnected) == "8");
}

TEST_CASE("A blocking consumer sends bytes", "[rules]") {
  const Run run = plain(R"(
    workers.a = { prefetch = 20, heartbeat = 1s, start = 0s, reconnect_after = 1s }; until = 8s
    tasks.job.arrivals.burst = 20; tasks.job.duration = 300ms)");
  CHECK(run.count(Disconnected) == 0);
  const Run batched = run.with("workers.a.ack_batch = 20");
  CHECK(batched.times(Disconnected) == "3");
  CHECK(batched.times(Connected) == "0 7");
  CHECK(batched.with("workers.a.blocking = false").count(Disconnected) == 0);
}

TEST_CASE("A stopped consumer holds its window", "[rules]") {
  const Run run = plain(R"(
    tasks.job.arrivals.burst = 3
    workers.a = { prefetch = 2, blocking = false, start = 0s }
    workers.b = { prefetch = 1, start = 1s }
    faults = [{ worker = a, at = 700ms, signal = STOP }, { worker = a, at = 5s, signal = CONT }])");
  CHECK(run.starts() == "1@0 3@1 2@5");
  CHECK(run.with("workers.a.heartbeat = 1s").facts(Requeued, "{message}@{time}") == "1@3 2@3");
}

TEST_CASE("A plain consumer acks a message whose work raised an exception", "[rules]") {
  const Run run = plain("tasks.job.failures = [{ kind = raise }]");
  CHECK(run.answers() == "ack");
  CHECK(run["failed"] == 1);
}

TEST_CASE("It has no handler for TERM or QUIT", "[rules]") {
  CHECK(plain("faults = [{ at = 500ms, signal = TERM, target = main }]").endings() == "killed@0.5");
  CHECK(plain("faults = [{ at = 500ms, signal = QUIT, target = main }]").endings() == "killed@0.5");
}

}  // namespace acksim::rules
