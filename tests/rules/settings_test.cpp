// Celery's settings and task options beyond those of acks and prefetch, and the releases that have them.
#include "tests/rules/run.hpp"
#include "tests/support/catch.hpp"

namespace acksim::rules {
namespace {

Run autoretrying(const std::string& exceptions, std::string_view changes) {
  return late_ack("tasks.job.options = { default_retry_delay = 1, autoretry_for = [" + exceptions + "] }")
      .with(changes);
}

/// The task succeeds while its main process is stopped, and comes back at 3 s, when that is killed.
Run redelivered_after_success(std::string_view changes) {
  return late_ack(R"(
    workers.a.restart_after = 2s; workers.a.settings.worker_deduplicate_successful_tasks = true
    faults = [{ at = 500ms, signal = STOP, target = main }, { at = 3s, signal = KILL }])")
      .with(changes);
}

Run cut_for(const std::string& time, std::string_view changes) {
  return late_ack("workers.a.flags = ['--without-mingle']; faults = [{ at = 500ms, disconnect = " + time +
                  " }]")
      .with(changes);
}

}  // namespace

TEST_CASE("autoretry_for retries a soft limit if it lists that exception or a base of it", "[rules]") {
  constexpr const char* kSoftLimit = "tasks.job.options.soft_time_limit = 0.5";
  constexpr const char* kRetried = "retry@0.5 retry@2 retry@3.5 timeout@5";
  CHECK(autoretrying("Exception", kSoftLimit).endings() == kRetried);
  CHECK(autoretrying("'celery.exceptions.SoftTimeLimitExceeded'", kSoftLimit).endings() == kRetried);
  CHECK(autoretrying("OSError, TimeLimitExceeded, CeleryError", kSoftLimit).endings() == "timeout@0.5");
  CHECK(autoretrying("Exception", kSoftLimit)["failed"] == 1);
  CHECK(autoretrying("Exception", "tasks.job.options.time_limit = 0.5").endings() == "timeout@0.5");
  CHECK(autoretrying("Exception", kSoftLimit)
            .with("tasks.job.options.dont_autoretry_for = [SoftTimeLimitExceeded]")
            .endings() == "timeout@0.5");
}

TEST_CASE("autoretry_for retries the task's own exception unless it lists only Celery's", "[rules]") {
  constexpr const char* kRaise = "tasks.job.failures = [{ kind = raise }]";
  CHECK(autoretrying("OSError", kRaise)["executions"] == 4);
  CHECK(autoretrying("SoftTimeLimitExceeded", kRaise)["executions"] == 1);
}

TEST_CASE("Exception also catches Reject, which takes effect once the retries are used up", "[rules]") {
  constexpr const char* kReject = "tasks.job.failures = [{ kind = reject }]";
  CHECK(autoretrying("Exception", kReject).answers() == "ack ack ack reject");
  CHECK(autoretrying("OSError", kReject).answers() == "reject");
  CHECK(
      autoretrying("Exception", kReject).with("tasks.job.options.dont_autoretry_for = [Reject]").answers() ==
      "reject");
  CHECK(autoretrying("Exception", "tasks.job.failures = [{ kind = requeue, times = 4 }]").answers() ==
        "ack ack ack requeue ack");
}

TEST_CASE("Deduplication needs a stored success in a backend that workers share", "[rules]") {
  const auto executions = [](std::string_view changes) {
    return redelivered_after_success(changes)["executions"];
  };
  CHECK(executions("") == 1);
  CHECK(executions("workers.a.settings.result_backend = 'redis://host/1'") == 1);
  CHECK(executions("workers.a.settings.task_ignore_result = true") == 2);
  CHECK(executions("tasks.job.options.ignore_result = true") == 2);
  CHECK(executions("workers.a.settings.task_ignore_result = true; tasks.job.options.ignore_result = false") ==
        1);
  CHECK(executions("workers.a.settings.result_backend = 'rpc://'") == 2);
  CHECK(executions("workers.a.environment.CELERY_RESULT_BACKEND = 'rpc://'") == 2);
  CHECK(executions("workers.a.flags = ['--result-backend=rpc://']") == 2);
}

TEST_CASE("A stored success lasts for result_expires, except in a database or a folder", "[rules]") {
  const Run run = redelivered_after_success("workers.a.settings.result_expires = 3");
  CHECK(run["executions"] == 2);
  CHECK(run.with("workers.a.settings.result_expires = '0:00:05'")["executions"] == 1);
  CHECK(run.with("workers.a.settings.result_expires = none")["executions"] == 1);
  CHECK(run.with("workers.a.settings.result_backend = django-db")["executions"] == 1);
}

TEST_CASE("A task that ignores its result stores no state, or only its errors", "[rules]") {
  const Run run = late_ack(R"(
    workers.a.settings.task_ignore_result = true; tasks.job.failures = [{ kind = retry, times = 1 }])");
  CHECK(run.count(Stored) == 0);
  CHECK(run.with("workers.a.settings.task_store_errors_even_if_ignored = true").facts(Stored, "{state}") ==
        "RETRY");
}

TEST_CASE("A broker that permits no transient queue refuses a worker that declares one", "[rules]") {
  const auto succeeded = [](std::string_view changes) {
    return late_ack("broker.version = '4.3'").with(changes)["succeeded"];
  };
  const std::string control = "workers.a.settings.control_queue_exclusive = true; ";
  const std::string no_remote = "workers.a.settings.worker_enable_remote_control = false; ";
  CHECK(succeeded("") == 0);
  CHECK(succeeded("workers.a.version = '5.2'") == 0);
  CHECK(succeeded("workers.a.version = '5.7'") == 1);
  CHECK(succeeded("workers.a.version = '5.7'; workers.a.settings.event_queue_exclusive = false") == 0);
  CHECK(succeeded("broker.permit_transient_nonexcl_queues = true") == 1);
  CHECK(succeeded("broker.version = '4.2'; broker.permit_transient_nonexcl_queues = false") == 0);
  CHECK(succeeded(control + "workers.a.flags = []") == 0);
  CHECK(succeeded(control + "workers.a.flags = ['--without-gossip']") == 1);
  CHECK(succeeded(control + "workers.a.settings.event_queue_exclusive = true") == 1);
  CHECK(
      succeeded(
          "workers.a.settings.control_queue_durable = true; workers.a.settings.event_queue_durable = true") ==
      1);
  CHECK(succeeded(no_remote + "workers.a.flags = ['--without-gossip']") == 0);
  CHECK(succeeded(no_remote + "workers.a.flags = ['--without-gossip', '--without-mingle']") == 1);
}

TEST_CASE("It exits after broker_connection_max_retries further tries", "[rules]") {
  const std::string most = "workers.a.settings.broker_connection_max_retries = ";
  CHECK(cut_for("1h", most + "none").times(Connected) == "-10 3600.5");
  CHECK(cut_for("1s", most + "0").count(WorkerExited) == 1);
  CHECK(cut_for("0s", most + "0").times(Connected) == "-10 0.5");
  CHECK(cut_for("5s", most + "1").count(WorkerExited) == 1);
  CHECK(cut_for("5s", most + "2").times(Connected) == "-10 6.5");
}

TEST_CASE("Without broker_connection_retry it drains and exits at a lost connection", "[rules]") {
  const Run run = cut_for("0s", "workers.a.settings.broker_connection_retry = false");
  CHECK(run.endings() == "ok@1");
  CHECK(run.times(Connected) == "-10");
  CHECK(run.count(WorkerExited) == 1);
}

TEST_CASE("Without broker_connection_retry_on_startup it tries its first connection twice", "[rules]") {
  const Run run =
      cut_for("5s", "workers.a.start = 1s; workers.a.settings.broker_connection_retry_on_startup = false");
  CHECK(run.count(Connected) == 0);
  CHECK(run.with("faults.0.disconnect = 2s").times(Connected) == "3");
  CHECK(run.with("workers.a.version = '5.2'").times(Connected) == "7");
  CHECK(run.with("workers.a.start = -10s").times(Connected) == "-10 6.5");
}

TEST_CASE("With a quorum queue anywhere in the app, the broker holds countdowns for any topic exchange",
          "[rules]") {
  const Run run =
      late_ack("tasks.job.queue = jobs; queues.jobs.exchange_type = topic; tasks.job.countdown = 60s");
  CHECK(run.times(Received) == "0");
  CHECK(run.with("queues.other = { type = quorum }").times(Received) == "60");
  CHECK(run.with("queues.other = { type = quorum }; queues.jobs.exchange_type = direct").times(Received) ==
        "0");
}

TEST_CASE("Heartbeats while it drains came with 5.6.1", "[rules]") {
  const Run run = late_ack(R"(
    tasks.job.duration = 20s; workers.a.settings.broker_heartbeat = 2
    faults = [{ at = 500ms, signal = TERM, target = main }])");
  CHECK(run.with("workers.a.version = '5.6.0'").facts(Requeued, "{reason}") == "missed_heartbeats");
  CHECK(run.with("workers.a.version = '5.6.1'").count(Requeued) == 0);
}

TEST_CASE("From 5.7 a hard limit follows task_acks_on_timeout, and the rest task_acks_on_failure",
          "[rules]") {
  const Run base = late_ack("workers.a.version = '5.7'; tasks.job.quarantine_after = 1");
  const Run raised = base.with("tasks.job.failures = [{ kind = raise }]");
  const Run soft = base.with("tasks.job.options.soft_time_limit = 0.5");
  const Run hard = base.with("tasks.job.options.time_limit = 0.5");
  const auto answers = [&](std::string_view changes) {
    return raised.with(changes).answers() + ", " + soft.with(changes).answers() + ", " +
           hard.with(changes).answers();
  };
  CHECK(answers("workers.a.settings.task_acks_on_failure = false") == "reject, reject, ack");
  CHECK(answers("workers.a.settings.task_acks_on_timeout = false") == "ack, ack, requeue reject");
  CHECK(answers("workers.a.settings.task_acks_on_failure_or_timeout = false") ==
        "reject, reject, requeue reject");
  CHECK(answers("tasks.job.options.acks_on_failure_or_timeout = false; "
                "workers.a.settings.task_acks_on_timeout = true") == "reject, reject, ack");
  CHECK(late_ack("workers.a.version = '5.7'; tasks.job.failures = [{ kind = reject }]")
            .facts(Stored, "{state}") == "FAILURE");
}

TEST_CASE("From 5.7 it remembers busy children, and narrows only a shared window", "[rules]") {
  const Run run = cut_for("0s", R"(
    workers.a.settings.task_acks_late = false; workers.a.concurrency = 2
    tasks.job.arrivals = { at = [0s, 1s] }; tasks.job.duration = 5s)");
  CHECK(run.starts() == "1@0 2@5");
  CHECK(run.with("workers.a.version = '5.7'").starts() == "1@0 2@1");
  CHECK(run.with("queues.jobs.type = quorum").facts(WindowChanged, "{window}") == "8 4");
  CHECK(run.with("queues.jobs.type = quorum; workers.a.version = '5.7'").facts(WindowChanged, "{window}") ==
        "8 8");
}

}  // namespace acksim::rules
