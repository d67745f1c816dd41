#include "study/run/over_time.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "study/run/run.hpp"
#include "study/simulation/simulation.hpp"
#include "study/trace/attempts.hpp"
#include "tests/engine/invariants.hpp"
#include "tests/engine/random_scenario.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/scenarios.hpp"

namespace acksim::testing {
namespace {

/// One message a second that takes half of one, and at 60 s forty more at once.
constexpr std::string_view kBurst = R"(
  until = "3m"
  timing.overheads = "none"
  queues = { mail = {}, idle = {} }
  tasks.steady = { queue = "mail", arrivals = { every = "1s" }, duration = "500ms" }
  tasks.burst = { queue = "mail", arrivals = [{ pause = "60s" }, { burst = 40 }], duration = "500ms" }
  workers.w = { count = 1, queues = ["mail"], prefetch = 1, price = 6 }
)";

class Figures {
 public:
  explicit Figures(const Document& document, std::vector<std::string> metrics = {}, std::size_t jobs = 1)
      : result_(run(document, {.jobs = jobs, .metrics = std::move(metrics), .detail = Detail::Stretches})
                    .cells.at(0)) {}

  double operator[](std::string_view name) const {
    return result_.estimates[result_.metrics->index_of(name)].mean;
  }

  [[nodiscard]] std::vector<double> series(std::string_view name) const {
    const std::size_t width = MetricLayout{result_.cell.scenario}.size_of_stretch();
    std::vector<double> column;
    for (std::size_t place = result_.metrics->index_of(name); place < result_.detail.size(); place += width)
      column.push_back(result_.detail[place]);
    return column;
  }

 private:
  CellResult result_;
};

bool are_same(double left, double right) { return left == right || (std::isnan(left) && std::isnan(right)); }

double p95_of(std::vector<double> values) {
  if (values.empty()) return kNoSample;
  std::ranges::sort(values);
  return values[(values.size() * 95 + 99) / 100 - 1];
}

using Row = std::vector<double>;

}  // namespace

TEST_CASE("a burst shows in its own stretch, and as the worst", "[series]") {
  const Figures figures{document_with(kBurst, {"window=1m"}),
                        {"*", "latency_p95_time_above_10s", "utilization_time_below_60%"}};
  CHECK(figures.series("tasks.burst.published") == Row{0, 40, 0});
  CHECK(figures.series("queues.mail.peak_ready") == Row{0, 40, 0});
  CHECK(figures.series("queues.mail.ready") == Row{0, 0, 0});
  CHECK_THAT(figures.series("workers.w.utilization"),
             Catch::Matchers::Approx(Row{0.5, 50.0 / 60, 0.5}).margin(0.001));
  CHECK_THAT(figures.series("cost"), Catch::Matchers::Approx(Row{0.1, 0.1, 0.1}));
  CHECK(figures.series("wait_share_no_free_slot").at(1) > 0.99);
  CHECK(figures["worst_latency_p95"] == figures.series("latency_p95").at(1));
  CHECK(figures["queues.mail.worst_latency_p95"] > 18);
  CHECK(figures["tasks.steady.latency_p50"] < 0.6);
  CHECK(std::isnan(figures["queues.idle.worst_latency_p95"]));
  CHECK(figures["latency_p95_time_above_10s"] == 60);
  CHECK(figures["utilization_time_below_60%"] == 120);
}

TEST_CASE("a backlog that stands through a stretch is that stretch's peak", "[series]") {
  const Figures figures{document_with(kBurst, {"window=1m", "tasks.steady.count=1", "workers.w.start=150s"})};
  CHECK(figures.series("queues.mail.peak_ready") == Row{1, 41, 41});
  CHECK(figures.series("workers.w.mean_replicas") == Row{0, 0, 0.5});
  CHECK(figures["queues.mail.peak_ready"] == 41);
  // It was busy for all the time that it existed and there was work.
  CHECK(figures["workers.w1.utilization"] == Approx(1).margin(0.001));
  CHECK(figures["cost"] == Approx(6 * 30.0 / 3600));
}

TEST_CASE("a queue's times are those of the messages published to it", "[series]") {
  const Figures figures{Document::parse(R"(
    timing.overheads = "none"
    queues = { a = {}, b = {} }
    tasks.both = { queue = ["a", "b"], count = 10, arrivals = { every = "10s" }, duration = ["1s", "3s"] }
    tasks.one = { queue = "b", count = 5, arrivals = { every = "10s" }, duration = "5s" }
    workers.w = { queues = ["a", "b"], concurrency = 4 }
  )")};
  CHECK(figures["queues.a.latency_mean"] == Approx(1));
  CHECK(figures["queues.b.latency_mean"] == Approx(4));
  CHECK(figures["queues.b.wait_samples"] == 10);
  CHECK(figures["tasks.both.latency_mean"] == Approx(2));
}

TEST_CASE("workers that wait for a lock are busy while the CPU is idle", "[series]") {
  const Figures figures{Document::parse(R"(
    window = "2s"
    timing.overheads = "none"
    queues.jobs = {}
    resources = { row.capacity = 1, cores = { kind = "cpu", capacity = 2 } }
    tasks.locked = { count = 4, duration = "1s", uses.resource = "row" }
    tasks.sums = { count = 4, duration = "500ms", uses.resource = "cores" }
    workers.w = { concurrency = 8, prefetch = 8 }
  )")};
  CHECK(figures["resources.row.utilization"] == Approx(1));
  CHECK(figures["resources.row.wait_time"] == Approx(1 + 2 + 3));
  CHECK(figures["resources.row.peak_waiting"] == 3);
  CHECK(figures["resources.cores.utilization"] == Approx(0.25));
  CHECK(figures["resources.cores.wait_time"] == Approx(4 * 0.5));
  CHECK(figures.series("resources.row.wait_time").at(1) == Approx(1));
  CHECK(figures.series("resources.cores.utilization").at(1) == 0);
}

TEST_CASE("a pod is paid for while it starts beside the one that it replaces", "[series]") {
  const Figures figures{document_with(kBurst, {"window=1m", "deploys=[{at='130s', startup='30s'}]"})};
  CHECK(figures.series("workers.w.peak_replicas") == Row{1, 1, 2});
  CHECK(figures["worker_hours"] == Approx(210.0 / 3600).epsilon(0.005));
}

TEST_CASE("the fleet lives on after the last message, and is paid for as it really is", "[series]") {
  const auto hours = [](std::vector<std::string> changes) {
    changes.insert(changes.begin(), {"until=1h", "tasks.steady.count=1", "tasks.burst.count=0"});
    return Figures{document_with(kBurst, changes)}["worker_hours"];
  };
  CHECK(hours({"workers.late={queues=['idle'], start='30m'}"}) == Approx(1.5));
  CHECK(hours({"workers.w.count=2", "faults=[{at='15m', worker='w2', signal='KILL'}]"}) == Approx(1.25));
  // KEDA last sees a message at its first poll, and goes to zero at the first poll after its cooldown.
  const std::vector<std::string> scaled{"workers.w.count=0", "workers.w.autoscale={max=1}"};
  CHECK(hours(scaled) == Approx(360.0 / 3600).margin(31.0 / 3600));
  std::vector<std::string> stuck = scaled;
  stuck.emplace_back("tasks.stray={queue='idle', count=1, duration='1s'}");
  CHECK(hours(stuck) == Approx(hours(scaled)));
}

TEST_CASE("a bound on a stretch must suit its metric", "[series]") {
  const Document document = Document::parse(kBurst);
  CHECK_THROWS_WITH(Figures(document, {"lost_time_above_3s"}),
                    Catch::Matchers::StartsWith("lost is a count"));
  CHECK_THROWS_WITH(Figures(document, {"elapsed_time_above_3s"}),
                    Catch::Matchers::StartsWith("elapsed is of the whole run"));
  CHECK_THROWS_WITH(Figures(document_with(kBurst, {"window=1ms", "until=1d"})),
                    Catch::Matchers::EndsWith("or an earlier until"));
}

TEST_CASE("a series is the same on any number of threads", "[series][threads]") {
  const Document document =
      document_with(kBurst, {"window=20s", "replications=120", "tasks.steady.arrivals={poisson='1/s'}"});
  CHECK(Figures(document, {}, 3).series("latency_p95") == Figures(document).series("latency_p95"));
}

TEST_CASE("stretches change no run, add up to it, and agree with its attempts", "[series][property]") {
  for (std::uint64_t seed = 1; seed <= 150; ++seed) {
    CAPTURE(seed);
    Scenario scenario = random_scenario(seed);
    scenario.warmup = {};
    if (seed % 2 == 0) scenario.until = 20s;
    Invariants watcher{scenario};
    const RunResult plain = Simulation{scenario}.run(1, watcher);
    if (plain.ending.stop == Stop::Interrupted || plain.ending.time > 2h) continue;

    const Time window = *(scenario.window = plain.ending.time / 7 + 500ms);
    ask_over_time(scenario, {});
    std::map<std::size_t, Row> waits;
    AttemptRecorder recorder{[&](std::span<const Attempt> rows) {
      if (rows[0].started != kNever)
        waits[static_cast<std::size_t>(rows[0].published / window)].push_back(
            seconds(rows[0].started - rows[0].published));
    }};
    Simulation simulation{scenario};
    simulation.run(2);
    const RunResult& result = simulation.run(1, recorder);
    CHECK(std::ranges::equal(plain.values, std::span{result.values}.first(plain.values.size()), are_same));

    const MetricLayout layout{scenario};
    const std::size_t width = layout.size_of_stretch();
    for (const std::size_t place :
         {MetricLayout::of(Metric::Published), MetricLayout::of(Metric::Unfinished),
          MetricLayout::of(0, Metric::Executions), MetricLayout::of(Metric::LatencySamples),
          layout.of(WorkerId{0}, WorkerMetric::Busy), layout.of(kNone, FleetMetric::WorkerHours)}) {
      double sum = 0;
      for (std::size_t at = place; at < result.series.size(); at += width) sum += result.series[at];
      CHECK(sum == Approx(result.values[place]).margin(1e-9));
    }
    for (std::size_t stretch = 0; stretch < result.series.size() / width; ++stretch) {
      const double* const row = &result.series[stretch * width];
      CHECK(are_same(row[MetricLayout::of(Metric::WaitP95)], p95_of(waits[stretch])));
      CHECK_FALSE(row[layout.of(kNone, FleetMetric::Utilization)] > 1 + 1e-9);
    }
  }
}

}  // namespace acksim::testing
