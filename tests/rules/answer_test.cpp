#include <array>

#include "tests/rules/run.hpp"
#include "tests/support/catch.hpp"

namespace acksim::rules {
namespace {

constexpr std::string_view kNoAckOnFailure = "workers.a.settings.task_acks_on_failure_or_timeout = false";
constexpr std::string_view kRejectOnWorkerLost = "workers.a.settings.task_reject_on_worker_lost = true";

constexpr std::array kFailures{
    "tasks.job.failures = [{ kind = raise }]",
    "workers.a.settings.task_soft_time_limit = 500ms",
    "workers.a.settings.task_time_limit = 500ms; workers.a.version = '5.4'",
    "tasks.job.failures = [{ kind = retry }]; tasks.job.options.max_retries = 0",
    "tasks.job.failures = [{ kind = crash }]",
};

/// The answers, and then the stored states.
std::string decided(const Run& run) { return run.answers() + "; " + run.facts(Stored, "{state}"); }

}  // namespace

TEST_CASE("With early acks, the default, the ack goes out when a child accepts the task", "[rules]") {
  CHECK(early_ack("tasks.job.arrivals.burst = 2").answers("{answer}@{time}") == "ack@0 ack@1");
  const std::string kind = GENERATE("requeue", "crash", "crash_worker");
  CAPTURE(kind);
  const Run run =
      early_ack("workers.a.restart_after = 1s; tasks.job.failures = [{ times = 1, kind = " + kind + " }]")
          .with(kRejectOnWorkerLost);
  CHECK(run["executions"] == 1);
  CHECK(run.with("tasks.job.options.acks_late = true")["executions"] == 2);
}

TEST_CASE("It succeeded", "[rules]") {
  CHECK(decided(late_ack()) == "ack; SUCCESS");
  CHECK(late_ack().times(AckSent) == "1");
}

TEST_CASE("It published a retry", "[rules]") {
  const Run run = late_ack("tasks.job.failures = [{ kind = retry, times = 1, countdown = 1s }]");
  CHECK(decided(run) == "ack ack; RETRY SUCCESS");
  CHECK(decided(run.with(kNoAckOnFailure)) == "ack ack; RETRY SUCCESS");
}

TEST_CASE("Its child died: task_reject_on_worker_lost", "[rules]") {
  const Run run = late_ack("tasks.job.failures = [{ kind = crash, times = 1 }]").with(kRejectOnWorkerLost);
  CHECK(decided(run) == "requeue ack; SUCCESS");
  CHECK(run.facts(Started, "{retries}{redelivered}") == "0 0*");
  CHECK(decided(run.with(kNoAckOnFailure)) == "requeue ack; SUCCESS");
  CHECK(decided(run.with("workers.a.settings.task_acks_late = false")) == "ack; FAILURE");
}

TEST_CASE("Hard time limit, from 5.5", "[rules]") {
  const Run run =
      late_ack("workers.a.settings.task_time_limit = 500ms; workers.a.version = '5.5'; until = 1s");
  CHECK(decided(run.with(kNoAckOnFailure)) == "requeue; FAILURE");
  CHECK(decided(run) == "ack; FAILURE");
  CHECK(decided(run.with(kRejectOnWorkerLost)) == "ack; FAILURE");
}

TEST_CASE("An exception, a time limit, retries used up, or its child died", "[rules]") {
  for (const char* const failure : kFailures) {
    CAPTURE(failure);
    CHECK(decided(late_ack(failure).with(kNoAckOnFailure)) == "reject; FAILURE");
  }
}

TEST_CASE("The same: Ack, FAILURE", "[rules]") {
  for (const char* const failure : kFailures) {
    CAPTURE(failure);
    CHECK(decided(late_ack(failure)) == "ack; FAILURE");
  }
}

TEST_CASE("It raised Reject", "[rules]") {
  CHECK(decided(late_ack("tasks.job.failures = [{ kind = requeue, times = 1 }]")) == "requeue ack; SUCCESS");
  CHECK(decided(late_ack("tasks.job.failures = [{ kind = reject }]")) == "reject; ");
  CHECK(late_ack("tasks.job.failures = [{ kind = requeue }]; tasks.job.quarantine_after = 1").answers() ==
        "requeue reject");
}

TEST_CASE("Its retry could not be published", "[rules]") {
  CHECK(decided(late_ack(R"(
    workers.a.version = '5.2'
    tasks.job.expires = 1h; tasks.job.failures = [{ kind = retry, times = 1 }])")) == "reject; ");
}

TEST_CASE("It expired in the worker", "[rules]") {
  CHECK(decided(late_ack("tasks.job.arrivals.burst = 2; tasks.job.expires = 500ms")) ==
        "ack ack; SUCCESS REVOKED");
}

TEST_CASE("The whole worker died", "[rules]") {
  const Run run = late_ack("tasks.job.failures = [{ kind = crash_worker }]");
  CHECK(decided(run) == "; ");
  CHECK(run.facts(Requeued, "{reason}@{time}") == "socket_closed@1");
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

}  // namespace acksim::rules
