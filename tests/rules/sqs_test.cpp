#include "tests/rules/run.hpp"
#include "tests/support/catch.hpp"

namespace acksim::rules {
namespace {

/// Late acks, one child and a window of 4. The worker has polled since time 0.
Run on_sqs(std::string_view changes = {}) { return on_redis("broker.kind = sqs").with(changes); }

Run hidden_for_5s(std::string_view changes) {
  return on_sqs("workers.a.settings.broker_transport_options.visibility_timeout = 5").with(changes);
}

Run on_fifo(std::string_view changes) {
  return on_sqs(R"(
    queues."f.fifo" = {}; tasks.job.queue = "f.fifo"; tasks.job.arrivals.at = [0s, 100ms, 200ms]
    workers.a.queues = ["f.fifo"]; workers.a.concurrency = 3)")
      .with(changes);
}

}  // namespace

TEST_CASE("Each queue has a long poll of its own", "[rules]") {
  const Run run = on_sqs(R"(
    tasks.job.arrivals.burst = 30; workers.a.start = 1s; timing.queue_to_worker = 10ms; until = 1500ms)");
  CHECK(run.times(Delivered) == "1.01 1.01 1.01 1.01");
  CHECK(run.with("workers.a.settings.worker_prefetch_multiplier = 11").times(Popped) ==
        "1 1 1 1 1 1 1 1 1 1 1.01");
  CHECK(run.with("queues.other = {}; workers.a.queues = [jobs, other]; tasks.job.queue = [jobs, other]")
            .count(Delivered) == 8);
}

TEST_CASE("Any of the polls that wait can get a message", "[rules]") {
  const Run run = on_sqs("workers.a.count = 2; tasks.job.arrivals.at = [1s]");
  CHECK(run.facts(Started, "{worker}") == "a1");
  CHECK(run.with("timing.jitter = true").shares(50, Started, "{worker}").size() == 2);
}

TEST_CASE("At most ten polls are under way", "[rules]") {
  const auto start_with = [](int queues) {
    std::string changes = "tasks.job.arrivals.at = [1s]\n";
    std::string names;
    for (int queue = 1; queue < queues; ++queue) {
      changes += "queues.a" + std::to_string(queue) + " = {}\n";
      names += "a" + std::to_string(queue) + ", ";
    }
    return on_sqs(changes + "workers.a.queues = [" + names + "jobs]").times(Started);
  };
  CHECK(start_with(10) == "1");
  CHECK(start_with(11) == "10");
}

TEST_CASE("A poll that comes before the ack finds the window full", "[rules]") {
  const auto shares = on_sqs(R"(
    tasks.job.arrivals.burst = 2; tasks.job.duration = 300ms; timing.jitter = true
    workers.a.settings.worker_prefetch_multiplier = 1)")
                          .shares(400, Started, "{time}");
  CHECK(shares.at("0 0.3") == Approx(0.5).margin(0.08));
  CHECK(shares.at("0 1") == Approx(0.5).margin(0.08));
}

TEST_CASE("A message that is not deleted within the visibility timeout", "[rules]") {
  const Run run = hidden_for_5s("tasks.job.duration = 6s; workers.a.concurrency = 2");
  CHECK(run.starts() == "1@0 1@5");
  CHECK(run.with("tasks.job.duration = 4s").starts() == "1@0");
  CHECK(run.with("workers.a.settings.task_acks_late = false").starts() == "1@0");
  CHECK(run.with("queues.jobs.attributes.VisibilityTimeout = 7").starts() == "1@0");
  CHECK(hidden_for_5s("faults = [{ at = 500ms, signal = KILL }]").first(Requeued) == 5);
  CHECK(on_sqs("faults = [{ at = 500ms, signal = KILL }]").times(Requeued) == "1800");
}

TEST_CASE("A countdown is held in the worker while that time runs", "[rules]") {
  CHECK(hidden_for_5s("tasks.job.countdown = 12s").starts() == "1@12 1@13 1@14");
  CHECK(hidden_for_5s("tasks.job.countdown = 3s").starts() == "1@3");
}

TEST_CASE("No message is marked as redelivered", "[rules]") {
  const Run run = hidden_for_5s(R"(
    tasks.job.countdown = 7s; workers.a.settings.worker_deduplicate_successful_tasks = true
    workers.a.settings.result_backend = "redis://")");
  CHECK(run.facts(Received, "{message}{redelivered}") == "1 1");
  CHECK(run.count(Committed) == 2);
}

TEST_CASE("A reject without requeue deletes nothing", "[rules]") {
  const Run run = hidden_for_5s("tasks.job.failures = [{ kind = reject, times = 2 }]");
  CHECK(run.times(Started) == "0 5 10");
  CHECK(run.with("tasks.job.failures.0.kind = requeue").times(Started) == "0 11 22");
  CHECK(hidden_for_5s(R"(
    tasks.job.arrivals.burst = 2; workers.a.settings.broker_transport_options.wait_time_seconds = 2
    faults = [{ at = 500ms, signal = QUIT, target = main }])")
            .times(Requeued) == "3.5 3.5");
}

TEST_CASE("The `backoff_policy` hides a rejected message", "[rules]") {
  const Run run = on_sqs(R"(
    tasks.job.failures = [{ kind = reject, times = 3 }]; queues.jobs.attributes.VisibilityTimeout = 30
    workers.a.settings.broker_transport_options.predefined_queues.jobs.backoff_policy = { 1 = 2, 2 = 4 }
    workers.a.settings.broker_transport_options.predefined_queues.jobs.backoff_tasks = [job])");
  CHECK(run.times(Started) == "0 3 8 38");
  CHECK(run.facts(Delayed, "{reason}@{until}") == "backoff_policy@3 backoff_policy@8 visibility_timeout@38");
  CHECK(run["wait_share_countdown"] == Approx(35.0 / 38));
  CHECK(run.with("workers.a.settings.broker_transport_options.predefined_queues.jobs.backoff_tasks = [other]")
            .times(Started) == "0 30 60 90");
}

TEST_CASE("A poll outlives its worker", "[rules]") {
  const Run run = hidden_for_5s(R"(
    workers.b = { kind = celery, start = 1s, settings.broker_transport_options.visibility_timeout = 5 }
    faults = [{ at = 2s, signal = KILL, worker = a }]; tasks.job.arrivals.at = [3s])");
  CHECK(run.starts() == "1@8");
  CHECK(run.with("tasks.job.arrivals.at = [10500ms]").starts() == "1@10.5");
}

TEST_CASE("Solo runs a whole batch before it deletes any", "[rules]") {
  CHECK(on_sqs("tasks.job.arrivals.burst = 3; workers.a.start = 1s; workers.a.pool = solo").times(Acked) ==
        "4 4 4");
}

TEST_CASE("A green worker waits for one poll after another", "[rules]") {
  const Run run = on_sqs(R"(
    queues.other = {}; workers.a.pool = gevent; workers.a.concurrency = 9; workers.a.queues = [jobs, other]
    tasks.job.arrivals.at = [1s, 2s])");
  CHECK(run.times(Started) == "1 11");
  CHECK(run.times(Acked) == "11 31");
  CHECK(run.with("workers.a.queues = [jobs]").times(Started) == "1 2");
}

TEST_CASE("A receive moves a message to the dead-letter queue", "[rules]") {
  const Run run = hidden_for_5s(R"(
    tasks.job.failures = [{ kind = reject }]; queues.dead = {}; workers.a.queues = [jobs]; tasks.job.queue = jobs
    queues.jobs.attributes.RedrivePolicy = { deadLetterTargetArn = "arn:aws:sqs:eu-west-1:1:dead", maxReceiveCount = 2 })");
  CHECK(run.times(Started) == "0 5");
  CHECK(run.facts(Dropped, "{target_queue}@{time}") == "dead@10");
  CHECK(run["dropped"] == 1);
}

TEST_CASE("A message older than the retention period", "[rules]") {
  const Run run = on_sqs("queues.jobs.attributes.MessageRetentionPeriod = 60; workers.a.start = 61s");
  CHECK(run.facts(Dropped, "{reason}") == "expired");
  CHECK(run.with("workers.a.start = 59s").starts() == "1@59");
}

TEST_CASE("A FIFO queue hands out none of a group while any of it is hidden", "[rules]") {
  CHECK(on_fifo("").starts() == "1@0 2@1 3@1");
  CHECK(on_fifo(R"(queues."f.fifo".message_groups = 2)").starts() == "1@0 2@0.1 3@1");
  CHECK(on_fifo(R"(queues."f.fifo".message_groups = none)").starts() == "1@0 2@0.1 3@0.2");
}

TEST_CASE("A delete with an old receipt", "[rules]") {
  constexpr std::string_view kTooSlow = "tasks.job.arrivals.at = [0s]; tasks.job.duration = 6s; until = 14s";
  CHECK(hidden_for_5s(kTooSlow).with("workers.a.concurrency = 3").times(Started) == "0 5");
  CHECK(on_fifo(kTooSlow).with(R"(queues."f.fifo".attributes.VisibilityTimeout = 5)").times(Started) ==
        "0 5 10");
}

}  // namespace acksim::rules
