#include "tests/rules/run.hpp"
#include "tests/support/catch.hpp"

namespace acksim::rules {
namespace {

/// One process of a library, there since -1 s.
Run client(std::string_view name, std::string_view changes = {}) {
  return plain("workers.a = { client = '" + std::string{name} + "', queues = ['jobs'], start = '-1s' }")
      .with(changes);
}

constexpr std::string_view kRaises = "tasks.job.failures = [{ kind = raise }]";
constexpr std::string_view kDeadLetters = R"(
  queues.dead = {}
  queues.jobs.arguments = { x-dead-letter-exchange = "", x-dead-letter-routing-key = "dead" })";

TEST_CASE("At TERM it cancels, and finishes what is running", "[rules]") {
  const Run run = plain(R"(
    tasks.job.arrivals = { burst = 4 }; workers.a.prefetch = 3; workers.a.blocking = false
    faults = [{ at = 500ms, signal = TERM }]; workers.a.on_term = finish)");
  CHECK(run.endings() == "ok@1");
  CHECK(run.facts(Requeued, "{message}@{time}") == "2@1 3@1");
  CHECK(run.times(WorkerExited) == "1");
  CHECK(run.with("workers.a.on_term = drain").endings() == "ok@1 ok@2 ok@3");
  CHECK(run.with("workers.a.on_term = die").endings() == "killed@0.5");
  CHECK(run.with("faults.0.signal = QUIT").endings() == "killed@0.5");
}

TEST_CASE("Without a cancel, each ack brings another message", "[rules]") {
  // As Dramatiq did: of 30 messages it finished 8, and 16 came back redelivered.
  const Run run =
      client("dramatiq", "tasks.job.arrivals = { burst = 30 }; faults = [{ at = 500ms, signal = TERM }]");
  CHECK(run["succeeded"] == 8);
  CHECK(run.count(Requeued) == 16);
  CHECK(run.with("workers.a.cancel_on_term = true").count(Requeued) == 8);
}

TEST_CASE("The shutdown timeout ends the process", "[rules]") {
  const Run run = client("spring-amqp", R"(
    tasks.job.arrivals = { burst = 20 }; tasks.job.commit_at = 200ms; workers.a.restart_after = 1s
    faults = [{ at = 2500ms, signal = TERM, grace = 30s }])");
  for (const char* change : {"workers.a.on_term = drain", "tasks.job.duration = 10s"}) {
    CHECK(run.with(change).facts(WorkerExited, "{reason}@{time}") == "shutdown_timeout@7.5");
    CHECK(run.with(change)["duplicate_effects"] == 1);
    CHECK(run.with(change).with("workers.a.shutdown_timeout = 25s")["duplicate_effects"] == 0);
  }
  for (const char* name :
       {"spring-amqp", "dramatiq", "kicks", "masstransit", "nservicebus", "symfony", "laravel"}) {
    const Run other = run.with(std::string{"workers.a.client = "} + name);
    CHECK(other["duplicate_effects"] == 0);
    CHECK(other["succeeded"] == 20);
  }
}

TEST_CASE("An exception is acked, requeued or rejected", "[rules]") {
  const Run run = plain("tasks.job.failures = [{ kind = raise, times = 2 }]").with(kDeadLetters);
  CHECK(run.answers() == "ack");
  CHECK(run.with("workers.a.on_exception = requeue").answers() == "requeue requeue ack");
  CHECK(run.with("workers.a.on_exception = reject").facts(Dropped, "{target_queue}") == "dead");
}

TEST_CASE("A retry in the process keeps its slot", "[rules]") {
  const Run run = plain(R"(
    tasks.job.arrivals = { burst = 2 }; tasks.job.failures = [{ kind = raise, messages = 1 }]
    workers.a.prefetch = 2; workers.a.immediate_retries = 2; workers.a.immediate_retry_delay = 500ms)");
  CHECK(run.starts() == "1@0 1@1.5 1@3 2@4");
  CHECK(run.answers("{message}@{time}") == "1@4 2@5");
  CHECK(run.with("workers.a.ack = early").answers("{message}@{time}") == "1@0 2@4");
  const Run killed = run.with("faults = [{ at = 2s, signal = KILL }]; workers.a.restart_after = 1s");
  CHECK(killed.facts(Started, "{retries}") == "0 1 0 1 2 0");
}

TEST_CASE("A retry through the broker is a new message", "[rules]") {
  const Run run = plain(kRaises).with(
      "workers.a.max_retries = 3; workers.a.retry_delay = 1500ms; workers.a.retry_backoff = 2");
  CHECK(run.times(Started) == "0 2.5 6.5 13.5");
  CHECK(run.with("workers.a.retry_delay_max = 2s").times(Started) == "0 2.5 5.5 8.5");
  CHECK(run.with("workers.a.reject_retried = true").answers() == "reject reject reject ack");
  CHECK(run.with("workers.a.reject_retried = true")["wait_share_countdown"] == Approx(10.5 / 13.5));
  const auto drawn = run.with("workers.a.max_retries = 1; workers.a.retry_jitter = [1, 2]")
                         .shares(50, RetryPublished, "{until}");
  CHECK(drawn.size() > 20);
  CHECK(std::stod(drawn.begin()->first) >= 2.5);
  CHECK(std::stod(drawn.rbegin()->first) <= 4);
  CHECK(client("nservicebus", kRaises).count(Started) == 24);
  CHECK(client("nservicebus", kRaises).facts(RetryPublished, "{time}-{until}") == "6-16 22-42 48-78");
}

TEST_CASE("What it gives up on is copied to the error queue", "[rules]") {
  const Run run = plain(kRaises).with("queues.errors = {}; workers.a.error_queue = errors");
  CHECK(run.facts(Enqueued, "{queue}@{time}") == "jobs@0 errors@1");
  CHECK(run.answers() == "ack");
  CHECK(run["failed"] == 1);
  CHECK(run.with("tasks.job.failures = []").facts(Enqueued, "{queue}") == "jobs");
}

TEST_CASE("Where a redelivery fails, it is not run", "[rules]") {
  const Run run = client("symfony", "tasks.job.failures = [{ kind = crash }]; workers.a.restart_after = 1s");
  CHECK(run.facts(Started, "{retries}{redelivered}") == "0 1 2 3");
  CHECK(run["dropped"] == 1);
}

TEST_CASE("A delay that the consumer holds is unacked", "[rules]") {
  const Run run = plain(R"(
    until = 3h; broker.version = "3.8.25"; tasks.job.countdown = 1h
    tasks.long = { arrivals = { at = [29m] }, duration = 5m, queue = jobs }
    workers.a.concurrency = 8; workers.a.prefetch = 16; workers.a.reconnect_after = 3s)");
  CHECK(run.facts(Disconnected, "{reason}") == "consumer_timeout");
  CHECK(run.facts(Started, "{task}") == "long long job");
  CHECK(run["duplicate_effects"] == 1);
  const Run in_broker = run.with("workers.a.delays = broker");
  CHECK(in_broker.facts(Started, "{task}@{time}") == "long@1740 job@3600");
  const Run blocked = plain("tasks.job.arrivals = { burst = 2 }; tasks.job.countdown = [2500ms, 0s]");
  CHECK(blocked.starts() == "1@2.5 2@3.5");
  CHECK(blocked.with("workers.a.delays = broker").starts() == "2@0 1@2.5");
}

TEST_CASE("The time limit raises an exception", "[rules]") {
  const Run run = plain("workers.a.time_limit = 400ms");
  CHECK(run.endings() == "timeout@0.4");
  CHECK(run.with("workers.a.time_limit = 1s").endings() == "ok@1");
  CHECK(run.with("workers.a.immediate_retries = 1").endings() == "retry@0.4 timeout@0.8");
  CHECK(run.with("workers.a.max_retries = 1").endings() == "retry@0.4 timeout@0.8");
  const Run exits = client("laravel", "tasks.job.duration = 2m; workers.a.start = 0s");
  CHECK(exits.answers() == "reject");
  CHECK(exits.facts(WorkerExited, "{reason}") == "exit_at_time_limit");
}

TEST_CASE("A consumer that polls takes one message at a time", "[rules]") {
  const Run run =
      plain("workers.a.prefetch = 0; workers.a.poll = 3s; tasks.job.arrivals = { at = [0s, 0s, 1h] }");
  CHECK(run.facts(Delivered, "{time}") == "2 3 3601");
  const Run two = run.with(R"(
    queues.urgent = {}; workers.a.queues = [urgent, jobs]; tasks.job.queue = [jobs, urgent, jobs])");
  CHECK(two.order() == "2 1 3");
}

TEST_CASE("A client's defaults give way to any key", "[rules]") {
  // Five messages, of which the second raises, and TERM at 2.4 s: as in the real runs.
  constexpr std::string_view kRealRun = R"(
    tasks.job.arrivals = { burst = 5 }; tasks.job.duration = [1s, 4s, 4s, 4s, 4s]
    tasks.job.failures = [{ kind = raise, messages = 2, after = 0s }]
    faults = [{ at = 2400ms, signal = TERM }])";
  const Run aio = client("aio-pika", kRealRun).with(kDeadLetters);
  CHECK(aio.times(Started) == "0 0 0 0 0");
  CHECK(aio.facts(Dropped, "{message}") == "2");
  CHECK(aio.count(Requeued) == 3);
  CHECK(aio.with("workers.a.prefetch = 1").starts() == "1@0 2@1 3@1");
  const Run bunny = client("bunny", kRealRun);
  CHECK(bunny.starts() == "1@0 2@1 3@1");
  CHECK(bunny["lost"] == 3);
  const Run narrow = client("dramatiq", "tasks.job.arrivals = { burst = 9 }; workers.a.concurrency = 2");
  CHECK(narrow.times(Delivered).starts_with("0 0 0 0 1"));
}

TEST_CASE("A named dead-letter exchange leads to the queue whose binding fits", "[rules]") {
  const Run run = plain(R"(
    tasks.job.failures = [{ kind = reject, times = 1 }]
    queues.jobs.arguments.x-dead-letter-exchange = dlx
    queues.dead = { bindings = [{ exchange = dlx, routing_key = jobs }] })");
  const auto target = [](const Run& one) { return one.facts(Dropped, "{target_queue}"); };
  CHECK(target(run) == "dead");
  const Run other_key = run.with("queues.jobs.arguments.x-dead-letter-routing-key = 'a.b.c'");
  CHECK(target(other_key) == "none");
  CHECK(target(other_key.with("broker.exchanges.dlx = fanout")) == "dead");
  const Run topic = other_key.with("broker.exchanges.dlx = topic");
  CHECK(target(topic.with("queues.dead.bindings.0.routing_key = '*.#.c'")) == "dead");
  CHECK(target(topic.with("queues.dead.bindings.0.routing_key = 'a.*'")) == "none");
  // The key that a message came with leads it back.
  const Run back = run.with(R"(
    queues.dead.arguments = { x-dead-letter-exchange = main, x-message-ttl = 5s }
    queues.jobs.bindings = [{ exchange = main }])");
  CHECK(back.times(Started) == "0 6");
}

}  // namespace
}  // namespace acksim::rules
