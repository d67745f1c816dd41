#include <string>

#include "tests/rules/run.hpp"
#include "tests/support/catch.hpp"

namespace acksim::rules {
namespace {

const std::string kNext = R"(tasks.next = { duration = "1s" }; workers.a.restart_after = 1s;)";
const std::string kCall = kNext + R"(tasks.job.publishes = [{ task = "next", count = 2 }];)";
const std::string kWorkflow =
    kNext + R"(tasks.job.count = 0; tasks.job.arrivals = "burst"; workflows.flow.count = 1;)";
const std::string kChain = kWorkflow + R"(workflows.flow.steps = ["job", "next"];)";
const std::string kChord = kWorkflow + R"(workflows.flow.steps = [{ group = "job", count = 2 }, "next"];)";
const std::string kCleanUp = R"(tasks.undo = { duration = "1s" };)";
const std::string kPolling = R"(workers.a.settings.result_backend = "db+postgresql://";)";
const std::string kDeduplication = "workers.a.settings.worker_deduplicate_successful_tasks = true;";
const std::string kLock = R"(tasks.job.arrivals = { at = ["0s", "250ms"] }; workers.a.concurrency = 2;)";

std::string kill_at(const std::string& point, int message = 1) {
  return "faults = [{ at = { message = " + std::to_string(message) + ", point = \"" + point +
         R"(" }, signal = "KILL" }];)";
}

std::string failing(const std::string& kind) {
  return R"(tasks.job.failures = [{ kind = ")" + kind + R"(", messages = [1] }];)";
}

std::string published(const Run& run) { return run.facts(Published, "{task}<{parent}@{time}"); }

}  // namespace

TEST_CASE("A call in a task's body publishes a message with a new task id", "[rules]") {
  CHECK(published(late_ack(kCall)) == "job<0@0 next<1@1 next<1@1");
  CHECK(published(plain(kCall + "tasks.job.publishes.0.at = 300ms")) == "job<0@0 next<1@0.3 next<1@0.3");
  const Run rerun = late_ack(kCall + kill_at("before_ack") + "tasks.next.unique_key = true");
  CHECK(rerun["tasks.next.published"] == 4);
  CHECK(rerun["tasks.next.duplicate_effects"] == 2);
  CHECK(early_ack(kCall + kill_at("after_commit"))["tasks.next.published"] == 0);
}

TEST_CASE("After the body come the links, the next step, the stored result", "[rules]") {
  const Run run = late_ack(kChain + kCleanUp + R"(tasks.job.link = "undo")");
  CHECK(published(run) == "job<0@0 undo<1@1 next<1@1");
  CHECK(run["workflows.flow.latency_max"] == 3);
  const Run killed = late_ack(kChain + kDeduplication + kill_at("after_publish"));
  CHECK(killed["tasks.next.published"] == 2);
  CHECK(killed["workflows.flow.completed"] == 1);
  CHECK(early_ack(kChain + kill_at("after_commit"))["workflows.flow.broken"] == 1);
}

TEST_CASE("A step that is published twice has the same id twice, and runs twice", "[rules]") {
  const Run run = late_ack(kChain + kill_at("before_ack"));
  CHECK(run["tasks.next.executions"] == 2);
  CHECK(run["tasks.next.duplicate_effects"] == 1);
  CHECK(run.with("tasks.next.unique_key = true")["tasks.next.effects"] == 1);
}

TEST_CASE("Error links are published when a task is marked as failed", "[rules]") {
  const std::string base = kChain + kCleanUp + R"(workflows.flow.link_error = "undo";)";
  CHECK(published(late_ack(base + failing("raise"))) == "job<0@0 undo<1@1");
  CHECK(late_ack(base + failing("crash"))["tasks.undo.published"] == 1);
  CHECK(late_ack(base + failing("crash_worker") + "workers.a.settings.task_acks_late = false")["published"] ==
        1);
  CHECK(late_ack(base + failing("reject"))["published"] == 1);
}

TEST_CASE("A hard time limit publishes them twice", "[rules]") {
  const Run run = late_ack(kCleanUp + R"(tasks.job.link_error = "undo"; tasks.job.options.time_limit = 0.5)");
  CHECK(run["tasks.undo.published"] == 2);
}

TEST_CASE("On a Redis backend, the last task of a header to be counted publishes the body", "[rules]") {
  CHECK(published(late_ack(kChord)) == "job<0@0 job<0@0 next<2@2");
  const Run failed =
      late_ack(kChord + kCleanUp + R"(workflows.flow.link_error = "undo";)" + failing("raise"));
  CHECK(published(failed) == "job<0@0 job<0@0 undo<2@2");
  CHECK(failed["workflows.flow.broken"] == 1);
}

TEST_CASE("The counter is a set of results", "[rules]") {
  const Run twice = late_ack(kChord + kill_at("before_ack"));
  CHECK(twice["tasks.job.executions"] == 3);
  CHECK(twice["tasks.next.published"] == 1);
  CHECK(late_ack(kChord + kill_at("before_ack", 2))["tasks.next.published"] == 1);
}

TEST_CASE("Other backends get a task that polls", "[rules]") {
  const Run run = late_ack(kChord + kPolling + "workers.a.concurrency = 3; tasks.job.duration = 2500ms");
  CHECK(run["tasks.celery.chord_unlock.executions"] == 3);
  CHECK(published(run) == "celery.chord_unlock<0@0 job<0@0 job<0@0 next<1@3.006");
}

TEST_CASE("A header that is lost leaves its chord open for ever", "[rules]") {
  const Run counted = early_ack(kChord + kill_at("before_commit"));
  CHECK(counted["tasks.next.published"] == 0);
  CHECK(counted["workflows.flow.broken"] == 1);
  const Run polled = early_ack(kChord + kPolling + kill_at("before_commit", 2));
  CHECK(polled["tasks.celery.chord_unlock.unfinished"] == 1);
  CHECK(polled["tasks.celery.chord_unlock.retries"] > 100);
}

TEST_CASE("A task that deduplication skips is not counted for its chord", "[rules]") {
  const Run run = late_ack(kChord + kill_at("after_store"));
  CHECK(run["workflows.flow.completed"] == 1);
  CHECK(run.with(kDeduplication).facts(WorkflowBroken, "{reason}") == "already_succeeded");
}

TEST_CASE("It publishes its links and next step if its stored success lists no children", "[rules]") {
  const Run early =
      late_ack(kChain + kDeduplication + kill_at("after_commit") + "tasks.job.stores_success_at = 500ms");
  CHECK(early["workflows.flow.completed"] == 1);
  CHECK(early.with(R"(workers.a.version = "5.6.2")")["workflows.flow.broken"] == 1);
  const Run usual = late_ack(kChain + kDeduplication + kill_at("before_ack"));
  CHECK(usual["tasks.next.published"] == 1);
  CHECK(usual.with(kPolling)["tasks.next.published"] == 2);
}

TEST_CASE("A backend that fails after the work fails the task", "[rules]") {
  const Run run =
      late_ack(kChain + failing("backend_error") + R"(tasks.job.options.autoretry_for = ["Exception"])");
  CHECK(run.endings() == "failed@1 ok@2");
  CHECK(run["tasks.job.effects"] == 1);
  CHECK(run.facts(Stored, "{task}") == "next");
  CHECK(run.with(R"(workers.a.settings.result_backend = "none")").endings() == "ok@1 ok@2");
  CHECK(late_ack(kChord + failing("backend_error"))["workflows.flow.broken"] == 1);
}

TEST_CASE("A publish that the broker refuses raises", "[rules]") {
  const std::string cut = R"(faults = [{ at = "500ms", worker = "a", disconnect = "5s" }];)";
  CHECK(early_ack(kCall + cut).facts(Ended, "{reason}") == "not_published");
  CHECK(early_ack(kCall + cut + "tasks.job.options.autoretry_for = [Exception]").facts(Ended, "{reason}") ==
        "retry_not_published");
  CHECK(early_ack(kChain + cut).facts(Ended, "{reason}") == "not_published");
}

TEST_CASE("With a key, the store tells the same job under another id", "[rules]") {
  const Run rerun =
      late_ack(kCall + kill_at("before_ack") + R"(tasks.next.unique_key = true; tasks.next.key = "job")");
  CHECK(rerun["tasks.next.executions"] == 4);
  CHECK(rerun["tasks.next.effects"] == 2);
  const Run shared = plain("tasks.job.arrivals = { burst = 3 }; tasks.job.key = [1, 2, 1]");
  CHECK(shared["duplicate_effects"] == 1);
  CHECK(shared.with("tasks.job.unique_key = true").facts(CommitRefused, "{message}") == "3");
}

TEST_CASE("A task that finds its lock held returns, retries, or looks again every 0.1 s", "[rules]") {
  const Run skip = late_ack(kLock + R"(tasks.job.lock = { when_held = "skip" })");
  CHECK(skip.endings() == "ok@0.25 ok@1");
  CHECK(skip["effects"] == 1);
  CHECK(skip["locks.job.contended"] == 1);
  CHECK(skip.with("tasks.job.lock.key = [1, 2]")["effects"] == 2);
  CHECK(skip.with("tasks.job.lock.when_held = wait").endings() == "ok@1 ok@2.05");
  CHECK(skip.with("tasks.job.lock.when_held = retry; tasks.job.options.default_retry_delay = 2").endings() ==
        "retry@0.25 ok@1 ok@3.25");
}

TEST_CASE("A lock that drops the publish is held from the publish", "[rules]") {
  const Run run = late_ack(
      R"(tasks.job.arrivals = { at = ["0s", "500ms", "2s"] }; tasks.job.lock.when_held = drop_publish)");
  CHECK(run.order() == "1 3");
  CHECK(run["dropped"] == 1);
}

TEST_CASE("A holder that gets KILL leaves its lock until that expires", "[rules]") {
  const Run run =
      late_ack("workers.a.restart_after = 1s; tasks.job.lock.when_held = skip;" + kill_at("before_commit"));
  CHECK(run["succeeded"] == 1);
  CHECK(run["effects"] == 0);
  CHECK(run.with("tasks.job.lock.expires = 1500ms")["effects"] == 1);
  const Run limited =
      late_ack(R"(tasks.job.arrivals = { at = ["0s", "3s"] }; tasks.job.duration = ["2s", "100ms"]
                                  tasks.job.lock.when_held = skip; tasks.job.options.time_limit = 1)");
  CHECK(limited["effects"] == 1);
}

}  // namespace acksim::rules
