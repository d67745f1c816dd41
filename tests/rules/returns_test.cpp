#include "tests/rules/run.hpp"
#include "tests/support/catch.hpp"

namespace acksim::rules {
namespace {

Run requeued_thirty_times() {
  return plain("queues.jobs.type = quorum; tasks.job.failures = [{ kind = requeue, times = 30 }]");
}

/// What `jobs` dead-letters goes to `other`.
Run with_dead_letters(std::string_view changes) {
  return plain(R"(
    queues.other = {}
    queues.jobs.arguments = { x-dead-letter-exchange = "", x-dead-letter-routing-key = other })")
      .with(changes);
}

}  // namespace

TEST_CASE("A closed channel returns its whole window", "[rules]") {
  const Run run = plain(R"(
    tasks.job.arrivals.burst = 5; workers.a.prefetch = 3; workers.a.restart_after = 1s
    faults = [{ at = 500ms, signal = KILL }])");
  CHECK(run.facts(Started, "{message}{redelivered}") == "1 1* 2* 3* 4 5");
  CHECK(run.with("queues.jobs.type = quorum").facts(Started, "{message}{redelivered}") == "1 1* 2* 3* 4 5");
}

TEST_CASE("A classic queue restores the order of publishing", "[rules]") {
  const Run run = plain(R"(
    tasks.job.arrivals.burst = 6; tasks.job.duration = 10s
    workers.a.prefetch = 3
    workers.b = { prefetch = 3, start = -900ms }
    workers.c = { prefetch = 1, start = 3s }
    faults = [{ worker = b, at = 1s, signal = KILL }, { worker = a, at = 2s, signal = KILL }])");
  CHECK(run.facts(Acked, "{message}") == "1 2 3 4 5 6");
  CHECK(run.with("queues.jobs.type = quorum").facts(Acked, "{message}") == "2 4 6 1 3 5");
}

TEST_CASE("A requeue has no delay", "[rules]") {
  const Run run = plain(
      "tasks.job.arrivals.burst = 3; tasks.job.failures = [{ kind = requeue, messages = 1, times = 1 }]");
  CHECK(run.starts() == "1@0 1@1 2@2 3@3");
  const Run quorum = run.with("queues.jobs.type = quorum");
  CHECK(quorum.order() == "1 1 2 3");
  CHECK(quorum.with("queues.jobs.arguments.x-delivery-limit = -1").order() == "1 2 3 1");
  CHECK(quorum.with("broker.version = '3.10'").order() == "1 2 3 1");
}

TEST_CASE("A delivery limit of L allows L + 1 deliveries", "[rules]") {
  const Run run = requeued_thirty_times().with("queues.jobs.arguments.x-delivery-limit = 2");
  CHECK(run.facts(Dropped, "{reason}@{time}") == "delivery_limit@3");
  const Run crashes = run.with(R"(
    tasks.job.arrivals.burst = 3; tasks.job.failures = [{ kind = crash, messages = 1 }]
    workers.a.restart_after = 1s)");
  CHECK(crashes.facts(Dropped, "{message}") == "1");
  CHECK(crashes.with("workers.a.prefetch = 3").facts(Dropped, "{message}") == "1 2 3");
  CHECK(crashes.with("broker.version = '4.3'").facts(Dropped, "{message}") == "1");
}

TEST_CASE("The limit is 20 unless it is set", "[rules]") {
  const Run run = requeued_thirty_times();
  CHECK(run.with("broker.version = '4.0'")["executions"] == 21);
  CHECK(run.with("broker.version = '3.13'")["executions"] == 31);
  CHECK(run.with("queues.jobs.type = classic")["executions"] == 31);
}

TEST_CASE("basic.nack and a consumer timeout do not count toward it", "[rules]") {
  CHECK(requeued_thirty_times()["executions"] == 21);
  CHECK(requeued_thirty_times().with("broker.version = '4.3'")["executions"] == 31);
  CHECK(late_ack(R"(
    broker.version = '4.3'; workers.a.version = '5.7'; queues.jobs.type = quorum
    tasks.job.failures = [{ kind = requeue, times = 30 }])")["executions"] == 21);

  const Run timed_out = plain(R"(
    broker.consumer_timeout = 10s; queues.jobs = { type = quorum, arguments = { x-delivery-limit = 0 } }
    tasks.job.duration = 100s; workers.a.blocking = false)");
  CHECK(timed_out.facts(Dropped, "{reason}") == "delivery_limit");
  CHECK(timed_out.with("broker.version = '4.3'").facts(Requeued, "{reason}") == "consumer_timeout");
}

TEST_CASE("A dead-lettered message joins the tail", "[rules]") {
  const Run expired = with_dead_letters(R"(
    tasks.job.arrivals.at = [100ms]; tasks.job.expires = 500ms
    tasks.early = { arrivals = { burst = 3 }, duration = 1s, queue = other }
    workers.a.queues = [other])");
  CHECK(expired.order() == "1 2 3 4");

  const Run limited = with_dead_letters(R"(
    queues.jobs.type = quorum; queues.jobs.arguments.x-delivery-limit = 1
    queues.other = { type = quorum, arguments = { x-delivery-limit = 1 } }
    tasks.job.failures = [{ kind = requeue }]; workers.a.queues = [jobs, other])");
  CHECK(limited.facts(Started, "{queue}") == "jobs jobs other other");
}

TEST_CASE("After a quorum queue has dead-lettered a reject", "[rules]") {
  const Run run = with_dead_letters(R"(
    broker.version = '4.0'; queues.jobs.type = quorum; queues.other.type = quorum
    tasks.job.failures = [{ kind = reject, times = 1 }]; workers.a.queues = [jobs, other])");
  CHECK(run.facts(Started, "{queue}{redelivered}") == "jobs other*");
  const Run expired = run.with("tasks.job.failures = []; tasks.job.expires = 1ms; workers.a.start = 1s");
  CHECK(expired.facts(Started, "{queue}{redelivered}") == "other");
  const auto* const change =
      GENERATE("broker.version = '3.13'", "queues.jobs.type = classic", "queues.other.type = classic");
  CAPTURE(change);
  CHECK(run.with(change).facts(Started, "{queue}{redelivered}") == "jobs other");
}

TEST_CASE("A circle of dead-lettering with no reject in it discards the message", "[rules]") {
  const Run run = with_dead_letters(R"(
    queues.other.arguments = { x-message-ttl = 100, x-dead-letter-exchange = "", x-dead-letter-routing-key = jobs }
    tasks.job.failures = [{ kind = reject, times = 3 }])");
  CHECK(run.facts(Ended, "{outcome}") == "failed failed failed ok");
  const Run unread = run.with("queues.jobs.arguments.x-message-ttl = 100; workers.a.start = 10s");
  CHECK(unread.facts(Dropped, "{reason}") == "expired dead_letter_cycle");
  CHECK(unread["dropped"] == 1);
}

TEST_CASE("A time to live runs out only while the message is ready", "[rules]") {
  const Run run = plain(
      "queues.jobs.arguments.x-message-ttl = 500; tasks.job.arrivals.burst = 3; workers.a.prefetch = 2");
  CHECK(run.starts() == "1@0 2@1");
  CHECK(run.facts(Dropped, "{message}@{time} {reason}") == "3@0.5 expired");
}

TEST_CASE("Only the message at the head of a queue expires", "[rules]") {
  const Run run = plain("tasks.job.arrivals.burst = 3; tasks.job.expires = [never, never, 500ms]");
  CHECK(run.facts(Dropped, "{message}@{time}") == "3@1");
  CHECK(run.with("tasks.job.expires = [never, 500ms, never]").facts(Dropped, "{message}@{time}") == "2@0.5");
  CHECK(run.with("workers.a.start = 1s; workers.a.prefetch = 3").order() == "1 2");
}

TEST_CASE("x-max-length counts ready messages", "[rules]") {
  const Run run = with_dead_letters("queues.jobs.arguments.x-max-length = 2; tasks.job.arrivals.burst = 5");
  const auto dropped = [&](const std::string& overflow) {
    return run.with("queues.jobs.arguments.x-overflow = " + overflow)
        .facts(Dropped, "{message}>{target_queue}");
  };
  CHECK(dropped("drop-head") == "2>other 3>other");
  CHECK(dropped("reject-publish") == "4>none 5>none");
  CHECK(dropped("reject-publish-dlx") == "4>other 5>other");
}

TEST_CASE("A quorum queue admits one over that limit", "[rules]") {
  const Run run = plain(R"(
    queues.jobs = { type = quorum, arguments = { x-max-length = 2, x-overflow = reject-publish } }
    tasks.job.arrivals.burst = 5)");
  CHECK(run.facts(Dropped, "{message} {reason}") == "5 publish_refused");
}

TEST_CASE("It then refuses until it is down to 80%", "[rules]") {
  // The last three messages find 10, 9 and 8 ready.
  const Run run = plain(R"(
    queues.jobs = { type = quorum, arguments = { x-max-length = 10, x-overflow = reject-publish } }
    tasks.job.arrivals = [{ burst = 12 }, { at = [1500ms, 2500ms, 3500ms] }])");
  CHECK(run.facts(Dropped, "{message}") == "13 14");
  CHECK(run.with("queues.jobs.type = classic").facts(Dropped, "{message}") == "12");
}

TEST_CASE("A batch ack larger than prefetch deadlocks", "[rules]") {
  const Run run =
      plain("tasks.job.arrivals.burst = 4; workers.a.prefetch = 2; workers.a.ack_batch = 3; until = 1m");
  CHECK(run.order() == "1 2");
  CHECK(run.with("workers.a.ack_batch = 2").times(Acked) == "2 2 4 4");
  CHECK(run.with("workers.a.ack_flush_after = 5s").starts() == "1@0 2@1 3@6 4@7");
  CHECK(run.with(
            "faults = [{ at = 3s, signal = KILL }]; workers.a.restart_after = 1s")["duplicate_effects"] == 2);
  CHECK(run.with("workers.a.ack_flush_after = 500ms").times(Acked) == "2 2 4 4");
  // The timer of a batch that has gone out does not flush the next.
  CHECK(run.with("workers.a.ack_batch = 2; workers.a.ack_flush_after = 2500ms; workers.a.blocking = false")
            .times(Acked) == "2 2 4 4");
}

}  // namespace acksim::rules
