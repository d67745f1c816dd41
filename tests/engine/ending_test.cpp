#include "tests/engine/simulated.hpp"
#include "tests/support/catch.hpp"

namespace acksim::testing {
namespace {

constexpr std::string_view kPoison = R"(
  queues.jobs = {}
  tasks.job = { count = 3, duration = "10ms", failures = [{ kind = "requeue", messages = [2] }] }
  workers.w = { prefetch = 2 })";

}  // namespace

TEST_CASE("a poison loop stops by itself and is named", "[engine]") {
  const std::string duration = GENERATE("10ms", "0s");
  const Simulated run{kPoison, {"tasks.job.duration=" + duration}};
  CHECK(run.result.ending.stop == Stop::Loop);
  REQUIRE(run.result.ending.loops.size() == 1);
  CHECK(run.result.ending.loops[0].message == 2);
  CHECK(run.result.ending.loops[0].ending == Reason::RequeueRequested);
  CHECK(run[Metric::Succeeded] == 2);
  CHECK(run[Metric::Executions] < 1000);
}

TEST_CASE("with `until`, only a loop that takes no time is cut short", "[engine]") {
  CHECK(Simulated{kPoison, {"until=30s"}}.result.ending.time == 30s);
  CHECK(Simulated{kPoison, {"until=30s", "tasks.job.duration=0s"}}.result.ending.stop == Stop::Loop);
  CHECK(
      Simulated{kPoison, {"until=30s", "tasks.job.duration=0s", R"(tasks.job.failures.0.during=["0s","1s"])"}}
          .result.ending.stop == Stop::Loop);
}

TEST_CASE("a long loop that has an end is run to it", "[engine]") {
  const std::string bound =
      GENERATE("tasks.job.failures.0.times=3000", R"(tasks.job.failures.0.during=["0s","30s"])",
               "tasks.job.failures.0.probability=0.99995", "tasks.job.quarantine_after=3000",
               "queues.jobs.arguments.x-message-ttl=30000",
               R"(queues.jobs={type="quorum",arguments={x-delivery-limit=3000}})");
  const Simulated run{kPoison, {bound}};
  INFO(bound);
  CHECK(run.result.ending.stop == Stop::Done);
  CHECK(run[Metric::Executions] > 300);
}

TEST_CASE("retries with a limit are no loop, and those without are", "[engine]") {
  const auto stop = [](const std::string& limit) {
    return Simulated{R"(
      queues.jobs = {}
      tasks.job = { count = 1, duration = "1s", failures = [{ kind = "retry" }] }
      workers.w.kind = "celery")",
                     {"tasks.job.options.max_retries=" + limit}}
        .result.ending.stop;
  };
  CHECK(stop("2000") == Stop::Done);
  CHECK(stop("none") == Stop::Loop);
}

TEST_CASE("healthy work finishes beside a loop", "[engine]") {
  const Simulated run{kPoison, {"workers.w.concurrency=2", R"(tasks.job.duration=["1m","10ms","10ms"])"}};
  CHECK(run.result.ending.stop == Stop::Loop);
  CHECK(run[Metric::Succeeded] == 2);
}

TEST_CASE("repeating faults do not keep a stuck run going", "[engine]") {
  const std::string fault = GENERATE(R"(signal="KILL")", R"(disconnect="7s")");
  const Simulated run{R"(
    queues = { jobs = {}, unheard = {} }
    tasks.job = { count = 20, duration = "1s", queue = ["jobs", "unheard"] }
    workers.w = { queues = ["jobs"], restart_after = "1s", reconnect_after = "2s" })",
                      {R"(faults=[{worker="w",every="3s",)" + fault + "}]"}};
  CHECK(run.result.ending.stop == Stop::Stuck);
  CHECK(run.result.ending.time < 1min);
}

TEST_CASE("a batch larger than the window deadlocks", "[engine]") {
  const Simulated run{kPoison, {"tasks.job.failures=[]", "workers.w.ack_batch=3"}};
  CHECK(run.result.ending.stop == Stop::Stuck);
  CHECK(run[Metric::Unfinished] == 1);
}

TEST_CASE("a backlog that grows without bound stops before memory runs out", "[engine][long]") {
  const Scenario scenario = Document::parse(R"(
    queues.jobs = {}
    tasks.job = { count = 100000000, duration = "1s", arrivals = { every = "1us" } }
    workers.w.prefetch = 1)")
                                .cell(0)
                                .scenario;
  Simulation simulation{scenario};
  const RunResult& result = simulation.run(1);
  CHECK(result.ending.stop == Stop::Backlog);
  CHECK(result[Metric::Published] < 1.01 * kLargeBacklog);
}

TEST_CASE("the ending names the workers that the broker refused", "[engine]") {
  const Simulated run{R"(
    queues.jobs.type = "quorum"
    tasks.job = { count = 1, duration = "1s" }
    workers.w = { prefetch = 1, global_qos = true })"};
  CHECK(run.result.ending.refused == Numbers{0});
}

}  // namespace acksim::testing
