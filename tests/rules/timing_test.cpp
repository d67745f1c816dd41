// Rules that show only with the measured costs, or with the defaults that tests/rules/run.hpp replaces.

#include <algorithm>
#include <set>

#include "tests/engine/simulated.hpp"
#include "tests/support/catch.hpp"

namespace acksim::testing {
namespace {

constexpr std::string_view kCeleryWorker = R"(
  queues.jobs = {}
  tasks.job = { count = 1, duration = "2s" }
  workers.w = { kind = "celery" })";

constexpr std::string_view kIdleRedisFleet = R"(
  until = "3m"
  broker.kind = "redis"
  queues.jobs = {}
  tasks.job = { arrivals = { poisson = "20/s" }, duration = { lognormal = { median = "10s", p95 = "60s" } } }
  workers.w = { kind = "celery", count = 400, concurrency = 4 })";

Simulated measured(std::string_view text, std::vector<std::string> overrides) {
  overrides.emplace_back("timing.overheads=measured");
  return Simulated{text, overrides};
}

double share_of_stalls(const Simulated& run) {
  const Times died = run.times(FactKind::ChildDied);
  const Times replaced = run.times(FactKind::ChildReplaced);
  double stalls = 0;
  for (std::size_t death = 0; death < replaced.size(); ++death)
    stalls += replaced[death] - died[death] > 200ms ? 1 : 0;
  return stalls / static_cast<double>(replaced.size());
}

/// Messages a second, from a backlog of jobs that take no time.
double drain_rate(int workers, int prefetch, const std::string& log_sync = "0.5ms") {
  const Times starts =
      measured(R"(queues.jobs.type = "quorum"
                                   tasks.job = { count = 1000, duration = "0s" }
                                   workers.w.start = "1s")",
               {"workers.w.count=" + std::to_string(workers),
                "workers.w.prefetch=" + std::to_string(prefetch), "timing.log_sync=" + log_sync})
          .times(FactKind::Started);
  return 999 / seconds(starts.back() - starts.front());
}

std::size_t distinct(const Times& times) { return std::set(times.begin(), times.end()).size(); }

}  // namespace

TEST_CASE("A child that has run its share of tasks: at once; 27 in 53, drawn unless jitter = false",
          "[rules]") {
  std::vector<std::string> overrides{"tasks.job.count=1000",
                                     "workers.w.settings.worker_max_tasks_per_child=1"};
  const Simulated unstated = measured(kCeleryWorker, overrides);
  CHECK(share_of_stalls(unstated) == Approx(27.0 / 53).margin(0.06));
  CHECK(is_random(unstated.scenario));

  overrides.emplace_back("timing.jitter=false");
  const Simulated usual = measured(kCeleryWorker, overrides);
  CHECK(share_of_stalls(usual) == 0);
  CHECK_FALSE(is_random(usual.scenario));
  CHECK_FALSE(is_random(measured(kCeleryWorker, {}).scenario));
}

TEST_CASE("For the strategy priority, drawn unless jitter = false", "[rules]") {
  const bool is_stated = GENERATE(false, true);
  std::set<std::uint32_t> firsts;
  for (int seed = 1; seed <= 12; ++seed) {
    std::vector<std::string> overrides{
        "seed=" + std::to_string(seed),
        "broker.kind=redis",
        "queues.more={}",
        "tasks.job.count=2",
        "tasks.job.queue=['jobs', 'more']",
        "workers.w.start=1s",
        "workers.w.queues=['jobs', 'more']",
        "workers.w.settings.broker_transport_options.queue_order_strategy=priority"};
    if (is_stated) overrides.emplace_back("timing.jitter=false");
    const Simulated run{kCeleryWorker, overrides};
    CHECK(is_random(run.scenario) != is_stated);
    firsts.insert(run.start_order().at(0));
  }
  CHECK(firsts.size() == (is_stated ? 1 : 2));
}

TEST_CASE("It exits 0.55 s after it closes", "[rules]") {
  const auto exit_takes = [](const std::string& fault, std::vector<std::string> overrides = {}) {
    overrides.push_back("faults=[{worker='w', at='1s', " + fault + "}]");
    overrides.emplace_back("tasks.job.count=2");
    overrides.emplace_back("tasks.job.arrivals.at=['0s', '1m']");
    overrides.emplace_back("workers.w.restart_after=1s");
    const Simulated run = measured(kCeleryWorker, overrides);
    return seconds(run.times(FactKind::WorkerExited).at(0) - run.times(FactKind::Disconnected).at(0));
  };
  const std::string term = "signal='TERM', target='main'";
  CHECK(exit_takes(term) == Approx(0.55).margin(0.002));
  CHECK(exit_takes(term, {"broker.kind=redis"}) == Approx(0.64).margin(0.002));
  CHECK(exit_takes(term, {"timing.close_to_exit=140ms"}) == Approx(0.14).margin(0.002));
  CHECK(exit_takes("signal='TERM', target='group'") == Approx(0.14).margin(0.002));
  CHECK(exit_takes("signal='QUIT', target='main'") == Approx(0.14).margin(0.002));
  CHECK(exit_takes("signal='QUIT', target='main'", {"workers.w.concurrency=3"}) ==
        Approx(0.55).margin(0.002));
}

TEST_CASE("It makes one write at a time, for all that came during the last", "[rules]") {
  // The medians of real drains on RabbitMQ 4.2.5. From one day to another they differ by a half.
  CHECK(drain_rate(1, 1) == Approx(1426).epsilon(0.1));
  CHECK(drain_rate(2, 1) == Approx(1622).epsilon(0.2));
  CHECK(drain_rate(1, 5) == Approx(3194).epsilon(0.35));
  CHECK(drain_rate(1, 10) < 8856);  // Three real drains gave 4,683, 5,443 and 8,856.
  CHECK(drain_rate(1, 10) > 4683);
  CHECK(drain_rate(1, 100) == Approx(18896).epsilon(0.2));
  CHECK(drain_rate(1, 10, "0s") > 1.8 * drain_rate(1, 10));
}

TEST_CASE("Real workers share no phase", "[rules]") {
  const auto start =
      GENERATE(std::vector<std::string>{}, std::vector<std::string>{"workers.w.start=0s"},
               std::vector<std::string>{"deploys=[{at='0s', batch=400, startup='1s'}]"},
               std::vector<std::string>{"workers.w.count=0",
                                        "workers.w.autoscale={kind='direct', max=400, target=0.01, "
                                        "poll='1s', cooldown='1h', startup='1s'}"});
  CAPTURE(start);
  CHECK(measured(kIdleRedisFleet, start)[Metric::WaitP50] < 0.01);

  std::vector<std::string> in_step = start;
  in_step.emplace_back("timing.start_spread=0s");
  CHECK(measured(kIdleRedisFleet, in_step)[Metric::WaitP50] > 1);
}

TEST_CASE(
    "All but the first keep their periodic timers as if they had been started up to timing.start_spread",
    "[rules]") {
  const auto [spread, moments] = GENERATE(std::pair{"30s", 5U}, std::pair{"0s", 1U});
  const std::vector<std::string> fleet{std::string{"timing.start_spread="} + spread, "until=3m",
                                       "workers.w.count=5", "tasks.job.count=5", "tasks.job.duration=170s"};
  const auto with = [&](std::vector<std::string> overrides) {
    overrides.insert(overrides.begin(), fleet.begin(), fleet.end());
    return Simulated{kCeleryWorker, overrides};
  };
  const Simulated deploy =
      with({"workers.w.flags=['--without-gossip']", "tasks.job.arrivals.at=['0s', '1m']", "tasks.job.count=2",
            "tasks.job.duration=1s", "deploys=[{workers='w', at='10.5s', batch=5}]"});
  CHECK(distinct(deploy.times(FactKind::WorkerExited)) == moments);
  const Simulated timeout =
      with({"workers.w.settings.task_acks_late=true", "broker.consumer_timeout=1s", "until=62s"});
  CHECK(distinct(timeout.times(FactKind::Disconnected)) == moments);
}

TEST_CASE("By the same amounts in every run unless timing.jitter = true", "[rules]") {
  const bool has_jitter = GENERATE(false, true);
  Times cuts;
  for (int seed = 1; seed <= 4; ++seed) {
    const Simulated run{
        kCeleryWorker,
        {"seed=" + std::to_string(seed), has_jitter ? "timing.jitter=true" : "timing.jitter=false",
         "workers.w.count=2", "tasks.job.count=2", "tasks.job.duration=170s",
         "workers.w.settings.task_acks_late=true", "broker.consumer_timeout=1s", "until=62s"}};
    cuts.push_back(run.times(FactKind::Disconnected).at(0));
  }
  CHECK(distinct(cuts) == (has_jitter ? 4 : 1));
}

}  // namespace acksim::testing
