#include "tests/rules/run.hpp"
#include "tests/support/catch.hpp"

namespace acksim::rules {
namespace {

/// Six messages at time 0. The worker holds the second to the fifth when the fault strikes, at 1.5 s.
Run struck(const Run& run, const std::string& fault) {
  return run.with("tasks.job.arrivals.burst = 6; faults = [{ at = 1500ms, " + fault + " }]");
}

Run restarted() { return struck(late_ack(), "broker = restart, for = 5s"); }
Run killed() { return struck(late_ack(), "broker = kill, for = 5s"); }

/// One message, at 2 s.
Run published_in(const std::string& fault) {
  return late_ack("tasks.job.arrivals.at = [2s]; faults = [{ at = 1s, " + fault + " }]");
}

}  // namespace

TEST_CASE("A worker that loses Redis puts back what it holds", "[rules]") {
  CHECK(struck(on_redis(), "disconnect = 0s").order() == "1 2 5 4 3 2 6");
  const Run refused = struck(on_redis(), "disconnect = 5s");
  CHECK(refused.order() == "1 2 6 5 3 4");  // A waiting pop takes the first that the sweep returns.
  CHECK(refused.facts(Requeued, "{reason}") == "visibility_timeout visibility_timeout visibility_timeout");
  CHECK(refused.first(Requeued) > 3600);
}

TEST_CASE("An ack for the old connection still counts", "[rules]") {
  const Run run = struck(on_redis(), "disconnect = 5s");
  CHECK(run["duplicate_effects"] == 0);
  CHECK(run.with("faults.0.at = { message = 2, point = before_ack }")["succeeded"] == 6);
  // A thread's ack waits for the loop.
  const Run threads = on_redis("workers.a.pool = threads; faults = [{ at = 1001ms, disconnect = 5s }]");
  CHECK(threads.count(AckLost) == 1);
  CHECK(threads["duplicate_effects"] == 1);
}

TEST_CASE("A message that a pop has taken is lost with the connection", "[rules]") {
  const Run run = on_redis("timing.queue_to_worker = 10ms; faults = [{ at = 5ms, disconnect = 0s }]");
  CHECK(run.facts(Forgotten, "{reason}") == "cut_pop");
  CHECK(run["lost"] == 1);
  CHECK(run.with("faults.0.at = 15ms")["lost"] == 0);
}

TEST_CASE("Redis keeps everything through a clean restart", "[rules]") {
  const Run run = struck(on_redis(), "broker = restart, for = 5s");
  CHECK(run["succeeded"] == 6);
  CHECK(run.with("broker.persistence = off")["lost"] == 4);
  CHECK(run.with("broker.persistence = off; faults.0.broker = failover")["lost"] == 0);
}

TEST_CASE("A killed Redis goes back to its last snapshot", "[rules]") {
  const Run run = struck(on_redis(), "broker = kill, for = 5s");
  CHECK(run["lost"] == 4);
  CHECK(run.with("broker.persistence = aof")["lost"] == 0);
  const Run saved = run.with("tasks.job.duration = 600ms; broker.snapshot_every = 1s");
  CHECK(saved["lost"] == 0);
  CHECK(saved["duplicate_effects"] == 1);  // The second was acked after the snapshot.
}

TEST_CASE("Workers reconnect as after any lost connection", "[rules]") {
  CHECK(restarted().times(Connected) == struck(late_ack(), "disconnect = 5s").times(Connected));
  CHECK(restarted().with("workers.a.pool = gevent; workers.a.concurrency = 8").times(Connected) ==
        restarted().times(Connected));
  CHECK(restarted().with("workers.a.settings.broker_connection_retry = false").count(WorkerExited) == 1);
}

TEST_CASE("A classic queue keeps a message only if it is durable", "[rules]") {
  CHECK(restarted()["succeeded"] == 6);
  CHECK(restarted().facts(Started, "{message}{redelivered}") == "1 2 2* 3* 4* 5* 6");
  CHECK(restarted().with("queues.jobs.durable = false")["lost"] == 4);
  CHECK(restarted().with("workers.a.settings.task_queues = [{ name = jobs, durable = false }]")["lost"] == 4);
  const Run transient = restarted().with("workers.a.settings.task_default_delivery_mode = transient");
  CHECK(transient.facts(Dropped, "{reason}").starts_with("not_persistent"));
  CHECK(transient["lost"] == 4);
}

TEST_CASE("A quorum queue keeps every message", "[rules]") {
  const Run run = killed().with("queues.jobs.type = quorum; queues.jobs.publisher.persistent = false");
  CHECK(run["succeeded"] == 6);
  CHECK(run.with("queues.jobs.arguments.x-delivery-limit = 0").facts(Dropped, "{message}") == "2 3 4 5");
}

TEST_CASE("A classic queue writes to disk when it owes a confirm", "[rules]") {
  CHECK(killed().facts(Dropped, "{reason}").starts_with("never_written"));
  CHECK(killed()["lost"] == 4);
  CHECK(killed().with("workers.a.settings.broker_transport_options.confirm_publish = true")["lost"] == 0);
  CHECK(killed().with("tasks.job.duration = 5s; faults.0.at = 3s")["lost"] == 0);
  CHECK(killed().with(
            "workers.a.start = 2h; until = 1m; tasks.job.arrivals.burst = 4100; faults.0.at = 1s")["lost"] ==
        4);
}

TEST_CASE("A kill undoes what is not written", "[rules]") {
  const Run run = killed().with("queues.jobs.publisher.confirms = true");
  CHECK(run.facts(Started, "{message}{redelivered}") == "1 2 1* 2* 3* 4* 5* 6*");
  CHECK(run.with("faults.0.broker = restart")["duplicate_effects"] == 1);
  // A queue that has become empty has deleted its file.
  CHECK(run.with("tasks.job.arrivals = { at = [0s, 10s] }").order() == "1 2");
}

TEST_CASE("A change of leader is a pause and a redelivery", "[rules]") {
  const Run run = struck(late_ack("queues.jobs.type = quorum"), "broker = failover, for = 5s");
  CHECK(run.facts(Requeued, "{message}") == "2 3 4 5");
  CHECK(run.times(Connected) == "-10 6.5");
  CHECK(run.with("tasks.job.arrivals = { at = [2s] }; faults.0.at = 1s").times(Enqueued) == "6");
}

TEST_CASE("While the broker is down, a publish from Celery raises", "[rules]") {
  const Run run = published_in("broker = restart, for = 5s");
  CHECK(run.facts(Dropped, "{reason}") == "publish_failed");
  CHECK(run["dropped"] == 1);
  const Run brief = run.with("faults.0.for = 1500ms");
  CHECK(brief.times(Enqueued) == "2.5");
  CHECK(brief.with("workers.a.settings.task_publish_retry = false")["dropped"] == 1);
  // 1 + 2 + 2 s, by kombu's defaults for what the policy leaves out.
  const Run patient = run.with("workers.a.settings.task_publish_retry_policy = { max_retries = 3 }");
  CHECK(patient.times(Enqueued) == "6");
  CHECK(patient.with("faults.0.for = 5900ms")["dropped"] == 0);
  CHECK(patient.with("faults.0.for = 6100ms")["dropped"] == 1);
  CHECK(run.with("workers.a.settings.task_publish_retry_policy = { interval_start = 0 }")["dropped"] == 0);
}

TEST_CASE("Without confirms, a message on its way is lost", "[rules]") {
  const Run run = published_in("broker = restart, for = 100ms")
                      .with("timing.publish_to_queue = 10ms; faults.0.at = 2005ms");
  CHECK(run.facts(Dropped, "{reason}") == "never_arrived");
  CHECK(run["lost"] == 1);
  const Run confirmed = run.with("queues.jobs.publisher.confirms = true");
  CHECK(confirmed.order() == "1");
  CHECK(confirmed.with("faults.0.at = 2015ms").facts(Enqueued, "{reason}") ==
        "first_publish published_again");
}

TEST_CASE("A memory alarm holds every publish back", "[rules]") {
  const Run run =
      published_in("broker = memory_alarm, for = 5s").with("tasks.job.arrivals.at = [0s, 500ms, 2s]");
  CHECK(run.starts() == "1@0 2@1 3@6");
  CHECK(run.count(Disconnected) == 0);
}

}  // namespace acksim::rules
