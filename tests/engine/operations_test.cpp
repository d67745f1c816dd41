#include <set>

#include "tests/engine/simulated.hpp"
#include "tests/support/catch.hpp"

namespace acksim::testing {
namespace {

constexpr std::string_view kLongJobs = R"(
  queues.jobs = {}
  tasks.job = { count = 3, duration = "100s" }
  workers.w = { kind = "celery", count = 3, start = "-1s", settings = { worker_prefetch_multiplier = 1 } })";

}  // namespace

TEST_CASE("a deploy in place replaces one worker after another, and kills what outlasts the grace",
          "[engine]") {
  const Simulated run{kLongJobs,
                      {"workers.w.settings.task_acks_late=true",
                       R"(deploys=[{workers="w",at="10s",grace="20s",startup="5s",batch=1}])"}};
  CHECK(run.times(FactKind::WorkerExited) == Times{30s, 55s, 80s});
  CHECK(run[Metric::Redeliveries] == 3);
  CHECK(Simulated{kLongJobs, {R"(deploys=[{workers="w",at="10s",grace="20s",batch=3}])"}}[Metric::Lost] == 3);
  CHECK(Simulated{kLongJobs, {R"(deploys=[{workers="w",at="10s",grace="2m",batch=3}])"}}[Metric::Succeeded] ==
        3);
}

TEST_CASE("an autoscaler that counts only ready messages kills busy workers", "[engine]") {
  const auto scaled = [](const std::string& metric) {
    return Simulated{kLongJobs,
                     {"workers.w.settings.task_acks_late=true",
                      R"(workers.w.autoscale={max=3,target=1,poll="10s",cooldown="20s",grace="5s",metric=")" +
                          metric + "\"}"}};
  };
  CHECK(scaled("ready").result.ending.stop == Stop::Loop);
  CHECK(scaled("ready_and_unacked")[Metric::Executions] == 3);
}

TEST_CASE("with jitter, copies that fall due together run in either order", "[engine]") {
  std::set<bool> first_was_a_copy;
  for (int seed = 1; seed <= 10; ++seed) {
    const Simulated run{
        kLongJobs,
        {"seed=" + std::to_string(seed), "timing.jitter=true", "broker.kind=redis", "workers.w.count=1",
         "tasks.job.count=1", "tasks.job.duration=1s", "tasks.job.countdown=150s",
         "workers.w.settings.broker_transport_options.visibility_timeout=5"}};
    first_was_a_copy.insert(run.all(FactKind::Started, &Fact::redelivered).at(0));
  }
  CHECK(first_was_a_copy.size() == 2);
}

TEST_CASE("with jitter, a dead child sometimes waits for the pool's tick", "[engine]") {
  const Simulated run{
      kLongJobs,
      {"timing.overheads=measured", "timing.jitter=true", "workers.w.count=1", "tasks.job.count=2000",
       "tasks.job.duration=10ms", R"(tasks.job.failures=[{kind="crash"}])"}};
  const Times died = run.times(FactKind::ChildDied);
  const Times replaced = run.times(FactKind::ChildReplaced);
  REQUIRE(replaced.size() >= 1999);
  double stalls = 0;
  for (std::size_t death = 0; death < replaced.size(); ++death)
    stalls += replaced[death] - died[death] > 200ms ? 1 : 0;
  CHECK(stalls / 2000 == Approx(7.0 / 316).margin(0.008));
}

TEST_CASE("an ack in flight survives a kill but not a cut connection", "[engine]") {
  const auto executions = [](const std::string& fault) {
    return Simulated{
        R"(
      broker.network_delay = "5ms"
      queues.jobs = {}
      tasks.job = { count = 1, duration = "1s" }
      workers.w = { restart_after = "1s", reconnect_after = "1s" })",
        {R"(faults=[{at={message=1,point="ack_in_flight"},)" + fault + "}]"}}[Metric::Executions];
  };
  CHECK(executions(R"(signal="KILL")") == 1);
  CHECK(executions(R"(disconnect="0s")") == 2);
}

}  // namespace acksim::testing
