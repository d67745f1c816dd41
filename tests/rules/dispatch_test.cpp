#include "tests/rules/run.hpp"
#include "tests/support/catch.hpp"

namespace acksim::rules {
namespace {

/// Three workers get a message each, and ack in the reverse order. Three more messages come when all are
/// idle.
Run acks_in_reverse() {
  return plain(R"(
    workers.b = { prefetch = 1, start = -900ms }
    workers.c = { prefetch = 1, start = -800ms }
    tasks.job.duration = [3s, 2s, 1s, 100ms]
    tasks.job.arrivals.at = [0s, 0s, 0s, 4s, 4s, 4s])");
}

Run global_qos_on_two_backlogs() {
  return plain(R"(
    queues.other = {}
    tasks.job.arrivals.burst = 4; tasks.job.queue = [jobs, jobs, other, other]
    workers.a = { prefetch = 1, global_qos = true, queues = [jobs, other], start = 1s })");
}

Run priorities_on_quorum() {
  return plain(R"(
    queues.jobs.type = quorum; workers.a.start = 1s
    tasks.job.arrivals.burst = 6; tasks.job.priority = [0, 4, 5, 9, 9, 7])");
}

}  // namespace

TEST_CASE("Consumers take turns", "[rules]") {
  const Run run = plain(R"(
    workers.a.prefetch = 10
    workers.b = { prefetch = 10, start = -900ms, slowdown = 10 }
    workers.c = { prefetch = 10, start = 50ms }
    tasks.job.arrivals = { every = 100ms, count = 7 })");
  CHECK(run.facts(Delivered, "{worker}") == "a b a c b a c");
  CHECK(run.with("queues.jobs.type = quorum").facts(Delivered, "{worker}") == "a b a c b a c");
}

TEST_CASE("A classic queue notices a full consumer only at its next turn", "[rules]") {
  CHECK(acks_in_reverse().facts(Delivered, "{worker}") == "a b c a b c");
  const Run noticed = acks_in_reverse().with("tasks.job.arrivals.at = [0s, 0s, 0s, 500ms, 4s, 4s, 4s]");
  CHECK(noticed.facts(Delivered, "{worker}") == "a b c c c b a");
}

TEST_CASE("A quorum queue removes a consumer with the delivery that fills it", "[rules]") {
  CHECK(acks_in_reverse().with("queues.jobs.type = quorum").facts(Delivered, "{worker}") == "a b c c b a");
}

TEST_CASE("A subscriber fills its whole window from a backlog", "[rules]") {
  const Run run = plain(R"(
    tasks.job.arrivals.burst = 5
    workers.a.prefetch = 4; workers.a.start = 1s
    workers.b = { prefetch = 4, start = 1500ms })");
  CHECK(run.facts(Delivered, "{worker}@{time}") == "a@1 a@1 a@1 a@1 b@1.5");
  CHECK(run.starts() == "1@1 5@1.5 2@2 3@3 4@4");
}

TEST_CASE("Prefetch counts running and buffered messages together", "[rules]") {
  const Run run = plain("tasks.job.arrivals.burst = 4; workers.a.prefetch = 2");
  CHECK(run.times(Delivered) == "0 0 1 2");
  CHECK(run.with("workers.a.concurrency = 4").times(Started) == "0 0 1 1");
}

TEST_CASE("Prefetch 0 is no limit on a classic queue", "[rules]") {
  const Run run = plain("tasks.job.arrivals.burst = 2100; workers.a.prefetch = 0; until = 500ms");
  CHECK(run.count(Delivered) == 2100);
  CHECK(run.with("queues.jobs.type = quorum").count(Delivered) == 2000);
}

TEST_CASE("Auto ack ignores prefetch", "[rules]") {
  const Run run = plain("tasks.job.arrivals.burst = 5; faults = [{ at = 1500ms, signal = KILL }]");
  CHECK(run["lost"] == 0);
  CHECK(run.with("workers.a.ack = auto")["lost"] == 4);
  CHECK(run.with("workers.a.ack = early")["lost"] == 1);
}

TEST_CASE("A consumer of higher priority gets everything while it has room", "[rules]") {
  const Run run = plain(R"(
    tasks.job.arrivals = { every = 100ms, count = 4 }
    workers.b = { prefetch = 3, consumer_priority = 1, start = -900ms })");
  CHECK(run.facts(Delivered, "{worker}") == "b b b a");
}

TEST_CASE("The first subscriber is the single active consumer", "[rules]") {
  const Run run = plain(R"(
    queues.jobs.arguments.x-single-active-consumer = true
    workers.b = { prefetch = 1, start = -900ms }
    workers.c = { prefetch = 1, start = -800ms, consumer_priority = 5 }
    tasks.job.arrivals.at = [0s, 0s, 3s]
    faults = [{ worker = a, at = 2500ms, signal = KILL }])");
  CHECK(run.facts(Delivered, "{worker}") == "a a c");
  CHECK(run.with("queues.jobs.type = quorum; broker.version = '3.13'").facts(Delivered, "{worker}") ==
        "a a b");
}

TEST_CASE("On a quorum queue a higher priority displaces it", "[rules]") {
  const Run run = plain(R"(
    broker.version = '4.0'
    queues.jobs = { type = quorum, arguments = { x-single-active-consumer = true } }
    tasks.job.arrivals.burst = 4; workers.a.prefetch = 2
    workers.b = { prefetch = 2, start = 500ms, consumer_priority = 5 })");
  CHECK(run.facts(Delivered, "{worker}@{time}") == "a@0 a@0 b@2 b@2");
  CHECK(run.with("broker.version = '3.13'").facts(Delivered, "{worker}") == "a a a a");
  CHECK(run.with("queues.jobs.type = classic").facts(Delivered, "{worker}") == "a a a a");
}

TEST_CASE("Global qos is one window for a channel's consumers", "[rules]") {
  const Run run = global_qos_on_two_backlogs();
  CHECK(run.facts(Delivered, "{queue}@{time}") == "jobs@1 other@2 jobs@3 other@4");
  CHECK(run.with("workers.a.global_qos = false").times(Delivered) == "1 1 2 3");
}

TEST_CASE("A quorum queue closes the connection of a consumer with global qos", "[rules]") {
  const Run run = plain("queues.jobs.type = quorum; workers.a.global_qos = true");
  CHECK(run.facts(Disconnected, "{reason}") == "global_qos_on_quorum");
  CHECK(run["unfinished"] == 1);
  CHECK(run.with("workers.a.ack = auto")["unfinished"] == 1);
  CHECK(run.with("broker.version = '4.3'")["succeeded"] == 1);
}

TEST_CASE("Global qos is taken as a window for each consumer", "[rules]") {
  CHECK(global_qos_on_two_backlogs().with("broker.version = '4.3'").times(Delivered) == "1 1 2 3");
}

TEST_CASE("Message priority reorders only ready messages", "[rules]") {
  const Run run = plain(R"(
    queues.jobs.arguments.x-max-priority = 9
    tasks.job.arrivals.at = [0s, 0s, 0s, 500ms]; tasks.job.priority = [0, 0, 0, 9])");
  CHECK(run.order() == "1 4 2 3");
  CHECK(run.with("workers.a.prefetch = 2").order() == "1 2 4 3");
  CHECK(run.with("queues.jobs.arguments = {}").order() == "1 2 3 4");
}

TEST_CASE("A quorum queue ignores priority", "[rules]") {
  CHECK(priorities_on_quorum().with("broker.version = '3.10'").order() == "1 2 3 4 5 6");
  CHECK(priorities_on_quorum().with("broker.version = '3.13'").order() == "1 2 3 4 5 6");
}

TEST_CASE("It serves priority 5 and up first", "[rules]") {
  const Run run = priorities_on_quorum();
  CHECK(run.order() == "3 4 1 5 6 2");
  CHECK(run.with("broker.version = '4.0'").order() == "3 4 1 5 6 2");
  CHECK(run.with("tasks.job.priority = [9, 9, 9, 9, 0, 0]").order() == "1 2 3 4 5 6");
}

TEST_CASE("It has 32 strict priorities", "[rules]") {
  const Run run = priorities_on_quorum().with("broker.version = '4.3'");
  CHECK(run.order() == "4 5 6 3 2 1");
  const Run three = run.with("tasks.job.arrivals.burst = 3");
  CHECK(three.with("tasks.job.priority = [30, 31, 200]").order() == "2 3 1");
  CHECK(
      three.with("tasks.job.priority = [4, 3, 5]; tasks.unset = { arrivals = { at = [1ms] }, duration = 1s }")
          .order() == "3 1 4 2");
}

TEST_CASE("A quorum queue acts on an ack once its log is on disk", "[rules]") {
  const Run run = plain(R"(
    queues.jobs.type = quorum; timing.log_sync = 100ms; timing.ack_to_broker = 100ms
    tasks.job.arrivals.burst = 6; tasks.job.duration = [1s, 1020ms, 1050ms]
    workers.a.prefetch = 3; workers.a.concurrency = 3)");
  CHECK(run.times(Received) == "0 0 0 1.1 1.2 1.2");
  CHECK(run.with("queues.jobs.type = classic").times(Received) == "0 0 0 1.1 1.12 1.15");
}

TEST_CASE("One queue delivers at most", "[rules]") {
  const Run run = plain(R"(
    timing.overheads = measured
    tasks.job.arrivals = { every = 1us, count = 5000 }; tasks.job.duration = 0s
    workers.a.count = 50; workers.a.prefetch = 100)");
  CHECK(run["throughput"] == Approx(22'700).epsilon(0.02));
  CHECK(run.with("queues.jobs.type = quorum")["throughput"] == Approx(18'900).epsilon(0.02));
}

}  // namespace acksim::rules
