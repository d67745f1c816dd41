// What the analyses say of Celery's other pools, and of memory.
#include <cmath>
#include <string>

#include "study/check/check.hpp"
#include "study/estimate/backlog.hpp"
#include "study/explain/remarks.hpp"
#include "study/simulation/simulation.hpp"
#include "study/theory/analysis.hpp"
#include "study/tune/code.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/scenarios.hpp"

namespace acksim::testing {
namespace {

Scenario worker_with(const std::vector<std::string>& overrides) {
  return scenario_with(R"(
    queues.jobs = {}
    tasks.job = { count = 40, duration = "100ms" }
    workers.w = { kind = "celery", settings = { task_acks_late = true, worker_prefetch_multiplier = 1 } })",
                       overrides);
}

std::string told_of(const Scenario& scenario) {
  std::string text;
  for (const Remark& remark : remarks_on(scenario, 1, Simulation{scenario}.run(1))) text += remark.text;
  return text;
}

}  // namespace

TEST_CASE("a gevent worker with late acks and a window of one runs a task every 2 s", "[pools]") {
  const Scenario scenario = worker_with({"workers.w.pool=gevent"});
  CHECK(Simulation{scenario}.run(1)[Metric::Elapsed] == Approx(78).margin(1));
  CHECK(says(told_of(scenario), "pool = gevent, whose acks wait"));

  const Description description{scenario};
  const theory::Analysis analysis = theory::analyse(description);
  CHECK(std::isnan(analysis.top_rate));
  CHECK(says(analysis.gaps, "acks that wait for its loop"));
  CHECK(simulate_backlog(description, analysis, nullptr).top_rate.mean == Approx(0.5).epsilon(0.02));
}

TEST_CASE("a message that waits unread, or for a child to be forked, waits for a slot", "[pools]") {
  const std::string pool =
      GENERATE("workers.w.pool=solo", "workers.w.pool=gevent", "workers.w.pool_autoscale={max=8, min=1}");
  const Scenario scenario = worker_with({pool, "workers.w.settings.worker_prefetch_multiplier=64",
                                         "workers.w.start=-1s", "timing.child_replacement=1s"});
  CHECK(Simulation{scenario}.run(1)[share_of(WaitCause::NoFreeSlot)] > 0.95);
}

TEST_CASE("check widens the window where its late acks would stall the worker", "[pools]") {
  const auto remedy_on = [](const std::string& pool) {
    const Scenario scenario = worker_with(
        {"workers.w.pool=" + pool, "workers.w.settings.task_acks_late=false", "workers.w.concurrency=2",
         "tasks.job.arrivals={every='300ms'}", "tasks.job.duration=400ms", "tasks.job.unique_key=true"});
    const CheckReport report = check_safety(scenario, {.faults = 1, .messages = 1});
    REQUIRE(report.cure);
    return report.cure.value_or(Remedy{}).settings;
  };
  CHECK(says(remedy_on("threads"), "task_acks_late=true"));
  CHECK(says(remedy_on("threads"), "worker_prefetch_multiplier="));
  CHECK_FALSE(says(remedy_on("prefork"), "worker_prefetch_multiplier="));
}

TEST_CASE("the code of tune names the pool", "[pools]") {
  const std::vector<Parameter> varied{{"workers.w.pool", "gevent"}};
  CHECK(says(tune::code_for(worker_with({"workers.w.pool=gevent"}), varied), "--pool=gevent"));
}

TEST_CASE("theory counts the children that are replaced for their memory", "[pools]") {
  const Scenario scenario =
      worker_with({"tasks.job.memory.leak=10MB", "tasks.job.duration={exponential='300ms'}",
                   "workers.w.settings.worker_max_memory_per_child=130000"});
  const Description description{scenario};
  const theory::Analysis analysis = theory::analyse(description);
  CHECK(analysis.top_rate < 2.5);
  CHECK(analysis.top_rate ==
        Approx(simulate_backlog(description, analysis, nullptr).top_rate.mean).epsilon(0.15));
}

TEST_CASE("a loss for lack of memory is told with the limit", "[pools]") {
  const std::string victim = GENERATE("worker", "process");
  const Scenario scenario =
      worker_with({"tasks.job.memory.leak=0.1GB", "workers.w.settings.task_acks_late=false",
                   "workers.w.memory={limit='512Mi', kills='" + victim + "'}"});
  CHECK(says(told_of(scenario), "for lack of memory (memory.limit = 512MiB)"));
}

TEST_CASE("a size needs a unit, and a limit has to let the worker start", "[pools]") {
  using Catch::Matchers::Contains;
  CHECK_THROWS_WITH(worker_with({"tasks.job.memory.leak=100"}), Contains("a size such as"));
  CHECK_THROWS_WITH(worker_with({"tasks.job.memory.leak=-1MB"}), Contains("a size such as"));
  CHECK_THROWS_WITH(worker_with({"workers.w.memory.limit=60MiB"}), Contains("needs 64MiB at rest"));
}

}  // namespace acksim::testing
