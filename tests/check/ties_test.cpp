// What check finds in workflows, locks and schedules, and what it offers against that.
#include <algorithm>

#include "study/check/check.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/scenarios.hpp"

namespace acksim::testing {
namespace {

using Settings = std::vector<std::string>;

constexpr std::string_view kSafeTasks = R"(
queues.jobs = {}
tasks.job = { count = 1, duration = "600ms", unique_key = true }
tasks.next = { count = 0, duration = "200ms", unique_key = true }
workers.w = { kind = "celery", settings = { task_acks_late = true, task_reject_on_worker_lost = true } }
)";

CheckReport under_kill(const Settings& settings) {
  return check_safety(scenario_with(kSafeTasks, settings),
                      {.faults = 1, .messages = 1, .kinds = {FaultKind::WorkerKilled}});
}

Settings cure_for(const Settings& settings) {
  const CheckReport report = under_kill(settings);
  CHECK_FALSE(report.passed());
  return report.cure.value_or(Remedy{}).settings;
}

}  // namespace

TEST_CASE("a chain with unique keys completes exactly once", "[check]") {
  CHECK(under_kill({"tasks.job.count=0", "workflows.flow={count=1, steps=[job,next]}"}).passed());
  const Settings across_queues{"tasks.job.count=0",
                               "workflows.flow={count=1, steps=[job,next]}",
                               "queues.late={}",
                               "tasks.job.queue=jobs",
                               "tasks.next.queue=late",
                               "workers.w.queues=[jobs]",
                               "workers.x={queues=[late], kind=celery}"};
  CHECK(cure_for(across_queues) == Settings{"workers.x.settings.task_acks_late=true"});
}

TEST_CASE("the steps of a workflow get their workers' remedies too", "[check]") {
  CHECK(cure_for({"tasks.job.count=0", "workflows.flow={count=1, steps=[job,next]}",
                  "workers.w.settings.task_acks_late=false"}) ==
        Settings{"workers.w.settings.task_acks_late=true"});
}

TEST_CASE("a job that is published twice needs a business key", "[check]") {
  CHECK(cure_for({"tasks.job.publishes=[{task=next}]"}) == Settings{"tasks.next.key=job"});
  CHECK(cure_for({"tasks.job.count=2", "tasks.job.arrivals={schedule=5}", "beat.count=2"}) ==
        Settings{"tasks.job.key=job"});
}

TEST_CASE("deduplication can end a chord", "[check]") {
  CHECK(cure_for({"tasks.job.count=0", "workflows.flow={count=1, steps=[{group=job,count=2},next]}",
                  "workers.w.settings.worker_deduplicate_successful_tasks=true"}) ==
        Settings{"workers.w.settings.worker_deduplicate_successful_tasks=false"});
}

TEST_CASE("the lock of a killed holder has to expire, and be waited for", "[check]") {
  CHECK(cure_for({"tasks.job.lock={when_held=wait}"}) == Settings{"tasks.job.lock.expires=2s"});
  CHECK(cure_for({"tasks.job.lock={when_held=skip, expires=1m}"}) ==
        Settings{"tasks.job.lock.when_held=wait"});
}

}  // namespace acksim::testing
