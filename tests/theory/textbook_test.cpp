// The engine against results that were known before it was written.
#include <algorithm>
#include <cmath>

#include <boost/math/distributions/students_t.hpp>
#include <fmt/format.h>

#include "sim/random.hpp"
#include "study/estimate/backlog.hpp"
#include "study/simulation/simulation.hpp"
#include "study/theory/analysis.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/scenarios.hpp"
#include "tests/theory/textbook_queue.hpp"

namespace acksim::testing {
namespace {

class StartLog final : public Observer {
 public:
  void note(const Fact& fact) override {
    if (fact.kind == FactKind::Received) received.push_back(fact.time);
    if (fact.kind == FactKind::Started) started.push_back(fact.time);
  }

  std::vector<Time> received;
  std::vector<Time> started;
};

constexpr int kModels = 20;
constexpr int kLeastRuns = 30;

/// The chance that a right chain fails the test. Bonferroni: the models and their sum share it equally.
constexpr double kFalseAlarm = 0.001;
constexpr double kEachTail = kFalseAlarm / (kModels + 1) / 2;

/// The mean of a metric over runs, with its standard error and its interval.
struct Interval {
  double mean = 0;
  double error = 0;
  double margin = 0;
};

/// Replicates until the whole interval is narrower than `width` of the mean.
Interval measure_until(const Scenario& scenario, Metric metric, double width) {
  Simulation simulation{scenario};
  double sum = 0;
  double squares = 0;
  for (int runs = 1;; ++runs) {
    const double value = simulation.run(runs)[metric];
    sum += value;
    squares += value * value;
    if (runs < kLeastRuns) continue;
    const double mean = sum / runs;
    const double error = std::sqrt((squares - sum * mean) / (runs - 1) / runs);
    const double margin = error * quantile(boost::math::students_t{runs - 1.0}, 1 - kEachTail);
    if (!(2 * margin >= width * mean)) return {mean, error, margin};
  }
}

/// Two or three workers that buffer and differ in speed, so that no closed form applies.
std::string random_model(Random& random) {
  const auto between = [&](std::uint64_t low, std::uint64_t high) { return low + random.up_to(high - low); };
  const bool quorum = random.chance(0.5);
  const bool bounded = !quorum && random.chance(0.4);
  std::string text =
      fmt::format("timing.overheads = 'none'\nwarmup = '2s'\nseed = {}\n[queues.jobs]\ntype = '{}'\n",
                  between(1, 1'000'000'000), quorum ? "quorum" : "classic");
  if (bounded)
    text +=
        fmt::format("arguments = {{ x-max-length = {}, x-overflow = 'reject-publish' }}\n", between(1, 6));
  double capacity = 0;
  for (const char* name : {"a", "b"}) {
    const std::uint64_t count = name[0] == 'a' ? between(1, 2) : 1;
    const std::uint64_t concurrency = between(1, 2);
    const double slowdown = name[0] == 'a' ? 1 : 1.25 + random.uniform();
    const std::uint64_t prefetch = between(1, 4);
    const bool early = random.chance(0.3);
    capacity +=
        100 * static_cast<double>(count * (early ? concurrency : std::min(concurrency, prefetch))) / slowdown;
    text +=
        fmt::format("[workers.{}]\ncount = {}\nconcurrency = {}\nslowdown = {}\nprefetch = {}\nack = '{}'\n",
                    name, count, concurrency, slowdown, prefetch, early ? "early" : "late");
  }
  const double load = bounded ? 0.7 + 0.5 * random.uniform() : 0.35 + 0.3 * random.uniform();
  return text + fmt::format(
                    "[tasks.job]\ncount = 15000\narrivals = {{ poisson = '{}/s' }}\nduration = {{ "
                    "exponential = '10ms' }}\n",
                    load * capacity);
}

void hold_chain_against_runs(std::uint64_t seed) {
  Random random{seed};
  double deviations = 0;
  for (int model = 1; model <= kModels; ++model) {
    const std::string text = random_model(random);
    INFO(text);
    Scenario scenario = scenario_with(text);
    const theory::TaskTheory chain = theory::analyse(scenario).tasks.front();
    REQUIRE(chain.wait.method == theory::WaitMethod::Chain);
    REQUIRE(chain.wait.exact);

    const auto [mean, error, margin] = measure_until(scenario, Metric::LatencyMean, 0.02);
    CHECK(chain.latency == Approx(mean).epsilon(0).margin(margin));
    deviations += (chain.latency - mean) / error;

    // The interval is narrow enough to refuse the chain of workers that are 2% slower.
    for (WorkerGroup& group : scenario.groups) group.slowdown *= 1.02;
    CHECK(theory::analyse(scenario).tasks.front().latency > mean + margin);
  }
  // An error that all models share shows in their sum, though it is too small for any one interval.
  CHECK(std::abs(deviations) / std::sqrt(kModels) <
        quantile(boost::math::students_t{kLeastRuns - 1}, 1 - kEachTail));
}

}  // namespace

// "Some queuing theory: throughput, latency and bandwidth", RabbitMQ's blog, 2012-05-11.
TEST_CASE("one consumer on a standing backlog follows the published arithmetic exactly", "[theory]") {
  struct Row {
    std::size_t prefetch;
    Time job;
    Time buffer_wait;
    double busy;
  };
  const auto [prefetch, job, buffer_wait, busy] =
      GENERATE(Row{1, 4ms, 0ms, 4.0 / 104}, Row{13, 4ms, 0ms, 0.5}, Row{26, 4ms, 0ms, 1},
               Row{51, 4ms, 100ms, 1}, Row{26, 40ms, 900ms, 1}, Row{51, 40ms, 1900ms, 1});
  const std::string type = GENERATE("classic", "quorum");
  const Scenario scenario = scenario_with(
      kTextbookQueue, {"broker.network_delay=50ms", "tasks.job.count=400", "tasks.job.arrivals=burst",
                       "tasks.job.duration=" + spell_time(job), "queues.jobs.type=" + type,
                       fmt::format("workers.w.prefetch={}", prefetch)});
  CAPTURE(prefetch, job.count(), type);
  StartLog log;
  Simulation{scenario}.run(1, log);
  REQUIRE(log.started.size() == 400);

  // Each window after the first takes the same time.
  const auto windows = static_cast<Time::rep>(prefetch);
  for (std::size_t message = prefetch; message + prefetch < log.started.size(); ++message) {
    REQUIRE(log.started[message] - log.received[message] == buffer_wait);
    REQUIRE(log.started[message + prefetch] - log.started[message] == scaled(windows * job, 1 / busy));
  }

  const theory::Analysis analysis = theory::analyse(scenario);
  const theory::GroupTheory& group = analysis.groups.front();
  CHECK(group.most_utilization == Approx(busy));
  CHECK(group.buffer_wait == Approx(seconds(buffer_wait)).margin(1e-12));
  CHECK(group.least_prefetch == (job == 4ms ? 26 : 4));
  CHECK(simulate_backlog(Description{scenario}, analysis, nullptr).least_prefetches.front() ==
        group.least_prefetch);
}

TEST_CASE("one worker is an M/M/1 queue within 1%", "[theory][long]") {
  const Scenario scenario = scenario_with(kTextbookQueue, {"tasks.job.count=3000000"});
  Simulation simulation{scenario};
  const RunResult& result = simulation.run(1);
  // At 50 arrivals and 100 finishes a second, latency is exponential with a mean of 1 / (100 - 50).
  CHECK(result[Metric::LatencyMean] == Approx(0.02).epsilon(0.01));
  CHECK(result[Metric::LatencyP50] == Approx(0.02 * std::log(2)).epsilon(0.01));
  CHECK(result[Metric::LatencyP95] == Approx(0.02 * std::log(20)).epsilon(0.01));
  CHECK(result[Metric::WaitMean] == Approx(0.01).epsilon(0.01));
  CHECK(result.values[MetricLayout{scenario}.of(WorkerId{0}, WorkerMetric::Utilization)] ==
        Approx(0.5).epsilon(0.01));
}

TEST_CASE("three workers at prefetch 1 follow Erlang C within 1%", "[theory][long]") {
  const Scenario scenario = scenario_with(
      kTextbookQueue, {"tasks.job.count=8000000", "tasks.job.arrivals.poisson=200/s", "workers.w.count=3"});
  Simulation simulation{scenario};
  const RunResult& result = simulation.run(1);
  // Two Erlangs on three servers: 4 messages in 9 wait, for an exponential time with a mean of 1 / (300 -
  // 200).
  const double waits = 4.0 / 9;
  CHECK(result[Metric::WaitMean] == Approx(waits / 100).epsilon(0.01));
  CHECK(result[Metric::WaitP95] == Approx(std::log(waits / 0.05) / 100).epsilon(0.01));
  CHECK(result[Metric::LatencyMean] == Approx(0.01 + waits / 100).epsilon(0.01));
  CHECK(theory::analyse(scenario).tasks.front().wait.mean == Approx(waits / 100));
}

TEST_CASE("the Markov chain lies inside the simulation's 99.9% intervals on random models",
          "[theory][long]") {
  hold_chain_against_runs(1);
}

TEST_CASE("the Markov chain on other seeds", "[.][chain-soak]") {
  const auto seed = GENERATE(range<std::uint64_t>(2, 52));
  CAPTURE(seed);
  hold_chain_against_runs(seed);
}

}  // namespace acksim::testing
