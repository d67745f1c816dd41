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

/// Whether the worker consumes from RabbitMQ 4.3, which permits no transient queue.
bool is_admitted(std::string_view changes) {
  return late_ack("broker.version = '4.3'").with(changes)["succeeded"] == 1;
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

TEST_CASE("It retries the task's own exception unless it lists only Celery's", "[rules]") {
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

TEST_CASE("A task that ignores its result stores no state", "[rules]") {
  const Run run = late_ack(R"(
    workers.a.settings.task_ignore_result = true; tasks.job.failures = [{ kind = retry, times = 1 }])");
  CHECK(run.count(Stored) == 0);
  CHECK(run.with("workers.a.settings.task_store_errors_even_if_ignored = true").facts(Stored, "{state}") ==
        "RETRY");
}

TEST_CASE("Remote control and mingle declare control queues, and gossip an event queue", "[rules]") {
  const std::string control = "workers.a.settings.control_queue_exclusive = true; ";
  CHECK_FALSE(is_admitted(control));
  CHECK(is_admitted(control + "workers.a.flags = ['--without-gossip']"));
  CHECK(is_admitted(control + "workers.a.settings.event_queue_exclusive = true"));
  CHECK(is_admitted("workers.a.settings = { control_queue_durable = true, event_queue_durable = true }"));
  const std::string no_remote = "workers.a.settings.worker_enable_remote_control = false; ";
  CHECK_FALSE(is_admitted(no_remote + "workers.a.flags = ['--without-gossip']"));
  CHECK(is_admitted(no_remote + "workers.a.flags = ['--without-gossip', '--without-mingle']"));
  CHECK_FALSE(is_admitted("workers.a.flags = ['--without-gossip', '--without-mingle']"));
}

TEST_CASE("They are exclusive by default", "[rules]") {
  CHECK(is_admitted("workers.a.version = '5.7'"));
  CHECK_FALSE(is_admitted("workers.a.version = '5.7'; workers.a.settings.event_queue_exclusive = false"));
}

TEST_CASE("A broker that permits no transient queue refuses a worker that declares one", "[rules]") {
  CHECK_FALSE(is_admitted(""));
  CHECK_FALSE(is_admitted("workers.a.version = '5.2'"));
  CHECK(is_admitted("broker.permit_transient_nonexcl_queues = true"));
  CHECK(is_admitted("broker.version = '4.2'"));
  CHECK_FALSE(is_admitted("broker.version = '4.2'; broker.permit_transient_nonexcl_queues = false"));
}

}  // namespace acksim::rules
