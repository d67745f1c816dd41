#include "tests/engine/simulated.hpp"
#include "tests/support/catch.hpp"

namespace acksim::testing {
namespace {

constexpr std::string_view kTwoJobs = R"(
  queues.jobs = {}
  tasks.job = { count = 2, duration = "1s" }
  workers.w = { concurrency = 2 })";

}  // namespace

TEST_CASE("stages follow one another", "[engine]") {
  const Simulated run{R"(
    queues.jobs = {}
    workers.w = {}
    tasks.job.duration = "0s"
    tasks.job.arrivals = [{ every = "1s", for = "2s" }, { pause = "3s" }, { burst = 2 }, { at = ["1s", "4s"] }])"};
  CHECK(run.times(FactKind::Published) == Times{0s, 1s, 5s, 5s, 6s, 9s});
}

TEST_CASE("a burst waits for its publisher and a rate does not, yet numbers follow arrival", "[engine]") {
  const Simulated run{R"(
    timing.publish_gap = "1s"
    queues.jobs = {}
    tasks.a = { count = 3, duration = "0s" }
    tasks.b = { count = 2, duration = "0s", arrivals = { every = "500ms" } }
    workers.w = {})"};
  CHECK(run.all(FactKind::Published, &Fact::message) == Numbers{1, 4, 5, 2, 3});
  CHECK(run.times(FactKind::Published) == Times{0s, 0s, 500ms, 1s, 2s});
}

TEST_CASE("jitter does not reorder a burst", "[engine]") {
  const Simulated run{kTwoJobs, {"tasks.job.count=200", "timing.overheads=measured", "timing.jitter=true"}};
  CHECK(std::ranges::is_sorted(run.all(FactKind::Enqueued, &Fact::message)));
}

TEST_CASE("settings do not change the workload", "[engine]") {
  const auto published = [](const std::string& workers) {
    const Simulated run{kTwoJobs,
                        {"tasks.job.count=50", R"(tasks.job.arrivals={poisson="9/s"})",
                         R"(tasks.job.duration={exponential="1s"})", workers}};
    Time work{};
    for (const Fact& fact : run.facts) work += fact.kind == FactKind::Ended ? fact.time - fact.started : 0s;
    return std::pair{run.times(FactKind::Published), work};
  };
  CHECK(published("workers.w.count=1") == published("workers.w.count=7"));
}

TEST_CASE("a failure keeps only the effects that came strictly before it", "[engine]") {
  const auto effects = [](const std::string& after) {
    const Simulated run{
        kTwoJobs,
        {"tasks.job.commit_at=500ms", R"(tasks.job.failures=[{kind="raise",after=")" + after + "\"}]"}};
    return run[Metric::Effects];
  };
  CHECK(effects("500ms") == 0);
  CHECK(effects("501ms") == 2);
}

TEST_CASE("the unique key protects the store but not an external effect", "[engine]") {
  const Simulated run{
      kTwoJobs,
      {"tasks.job.count=1", "tasks.job.unique_key=true", R"(tasks.job.external={at="100ms"})",
       "workers.w.restart_after=1s", R"(faults=[{at={message=1,point="after_commit"},signal="KILL"}])"}};
  CHECK(run[Metric::Executions] == 2);
  CHECK(run[Metric::DuplicateEffects] == 0);
  CHECK(run[Metric::DuplicateExternalEffects] == 1);
}

TEST_CASE("a lock serialises its share of the work", "[engine]") {
  const Simulated run{
      kTwoJobs, {R"(resources.db={kind="lock",capacity=1})", R"(tasks.job.uses={resource="db",share=0.4})"}};
  CHECK(run.times(FactKind::Ended) == Times{1s, 1400ms});
}

TEST_CASE("cores are shared equally, and a stopped process uses none", "[engine]") {
  std::vector<std::string> overrides{R"(resources.cpu={kind="cpu",capacity=1})",
                                     R"(tasks.job.uses={resource="cpu",share=1})",
                                     R"(tasks.job.duration=["1s","3s"])"};
  CHECK(Simulated{kTwoJobs, overrides}.times(FactKind::Ended) == Times{2s, 4s});
  overrides.emplace_back(
      R"(faults=[{worker="w",at="1s",signal="STOP"},{worker="w",at="11s",signal="CONT"}])");
  CHECK(Simulated{kTwoJobs, overrides}.times(FactKind::Ended) == Times{12s, 14s});
}

TEST_CASE("the warm-up stays out of the distributions", "[engine]") {
  const Simulated run{
      kTwoJobs, {"warmup=5s", R"(tasks.job.arrivals={at=["0s","6s"]})", R"(tasks.job.duration=["3s","1s"])"}};
  CHECK(run[Metric::Succeeded] == 2);
  CHECK(run[Metric::LatencyMax] == 1);
  CHECK(run[Metric::Throughput] == 0.5);
}

TEST_CASE("a backlog is flagged when it grows, and only then", "[engine]") {
  const auto grows = [](const std::string& rate) {
    return Simulated{kTwoJobs, {"tasks.job.count=20000", "tasks.job.arrivals={poisson=\"" + rate + "\"}"}}
        .result.backlog_grows;
  };
  CHECK(grows("2.2/s"));
  CHECK_FALSE(grows("1.9/s"));
}

TEST_CASE("a backlog that workflows or a schedule feed is flagged too", "[engine]") {
  constexpr std::string_view kSlow = R"(
    until = "1h"
    tasks = { first = { duration = "100ms" }, slow = { duration = "3s" } }
    workflows.flow = { arrivals = { poisson = "2/s" }, steps = ["first", "slow"] }
    workers.w = { kind = "celery", concurrency = 4 }
  )";
  CHECK(Simulated{kSlow, {}}.result.backlog_grows);
  CHECK(Simulated{kSlow, {"workflows.flow.arrivals={schedule='500ms'}"}}.result.backlog_grows);
  CHECK_FALSE(Simulated{kSlow, {"workers.w.count=2"}}.result.backlog_grows);
}

TEST_CASE("an error link that leads back to its task is a loop", "[engine][long]") {
  constexpr std::string_view kAgain = R"(
    tasks.job = { count = 1, duration = "1s", link_error = "job", failures = [{ kind = "raise" }] }
    workers.w.kind = "celery"
  )";
  CHECK(Simulated{kAgain, {}}.result.ending.stop == Stop::Loop);
  CHECK(Simulated{kAgain, {"tasks.job.failures.0.probability=0.99"}}.result.ending.stop == Stop::Done);
}

}  // namespace acksim::testing
