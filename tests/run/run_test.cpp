#include "study/run/run.hpp"

#include <cmath>

#include "study/run/labels.hpp"
#include "study/simulation/simulation.hpp"
#include "study/sweep/columns.hpp"
#include "study/sweep/write.hpp"
#include "tests/support/catch.hpp"

namespace acksim {
namespace {

constexpr std::string_view kPoissonJobs = R"(
replications = 40
[queues.jobs]
[tasks.job]
count = 20
arrivals = { poisson = "20/s" }
duration = { exponential = "100ms" }
[workers.w]
count = 2
prefetch = 1
)";

Document poisson_jobs(std::string_view more = {}) {
  return Document::parse(std::string{kPoissonJobs}.append(more), "jobs.toml");
}

std::string written(const Document& document, const RunOptions& options, text::Format format) {
  std::string out;
  write_results(document, options, {format}, [&](std::string_view text) { out += text; });
  return out;
}

double margin_of(const Estimate& estimate) { return estimate.high - estimate.mean; }

}  // namespace

TEST_CASE("a metric is the mean of its runs") {
  const Document document = poisson_jobs();
  const Cell cell = document.cell(0);
  Simulation simulation{cell.scenario};
  double sum = 0;
  for (int replication = 1; replication <= 40; ++replication)
    sum += simulation.run(replication)[Metric::LatencyP95];

  const CellResult result = run(document).cells.at(0);
  CHECK(result[Metric::LatencyP95].mean == Approx(sum / 40).epsilon(1e-12));
  CHECK(margin_of(result[Metric::LatencyP95]) > 0);
  CHECK(result[Metric::Lost].high == unseen_bound(40));
  CHECK(result[Metric::FailureLatencyP95].missing == 40);
}

TEST_CASE("with nothing random there are no intervals") {
  Document document = Document::load("profile-a");
  document.put("replications", 1000);
  const CellResult result = run(document).cells.at(0);
  CHECK_FALSE(result.random);
  CHECK(result.replications == 1000);
  CHECK(result.endings.stops.front() == 1000);
  CHECK(result[Metric::Lost].mean == 1);
  CHECK(std::isnan(result[Metric::Dropped].high));
  CHECK(result[Metric::FailureLatencyP95].missing == 1000);
}

TEST_CASE("the bytes are the same at any number of jobs", "[threads]") {
  // One cell shares its replications out, a few cells do both, and many are shared out whole.
  const auto [sweep, replications] =
      GENERATE(table<std::string, int>({{"seed=1", 150}, {"seed=1,2", 5}, {"workers.w.count=1..30", 3}}));
  Document document = poisson_jobs();
  document.put("replications", replications);
  document.sweep(sweep);
  for (const text::Format format : {text::Format::Json, text::Format::Csv, text::Format::Table}) {
    const std::string alone = written(document, {.baseline = 0}, format);
    CHECK(written(document, {.jobs = 3, .baseline = 0}, format) == alone);
    CHECK(render_results(document, {.baseline = 0}, format, run(document, {.baseline = 0}).cells) == alone);
  }
}

TEST_CASE("paired differences are far tighter than the cells' own intervals") {
  const Document document = poisson_jobs("[sweep]\nbroker.network_delay = ['0s', '1ms']");
  const std::vector<CellResult> cells = run(document, {.baseline = 0}).cells;
  const Estimate difference = cells.at(1).differences.at(MetricLayout::of(Metric::LatencyMean));
  CHECK(cells[0].differences.empty());
  CHECK(difference.mean == Approx(cells[1][Metric::LatencyMean].mean - cells[0][Metric::LatencyMean].mean));
  CHECK(difference.low > 0);
  CHECK(margin_of(difference) < margin_of(cells[1][Metric::LatencyMean]) / 10);
}

TEST_CASE("differences match metrics by name, and run the baseline as often as the cell") {
  const Document document = poisson_jobs(R"(
[[cases]]
name = "few runs"
set.replications = 2
[[cases]]
name = "another queue"
set.queues.idle = {}
set.tasks.job.queue = "jobs"
set.workers.w.queues = ["jobs"]
)");
  const CellResult cell = run(document, {.cells = {1, 2}, .baseline = 0}).cells.at(0);
  const Estimate busy = cell.differences.at(cell.metrics->index_of("workers.w2.busy"));
  CHECK(busy.mean == 0);
  CHECK(busy.missing == 0);
  CHECK(std::isnan(cell.differences.at(cell.metrics->index_of("queues.idle.peak_ready")).mean));
}

TEST_CASE("replication goes on until the precision is reached", "[threads]") {
  const Document document = poisson_jobs();
  RunOptions options{.precision = {parse_precision("5%"), parse_precision("wait_mean=20ms")}};
  const CellResult result = run(document, options).cells.at(0);
  CHECK(result.precise == true);
  CHECK(margin_of(result[Metric::WaitMean]) <= 0.02);
  const double share = margin_of(result[Metric::LatencyP95]) / result[Metric::LatencyP95].mean;
  CHECK(share <= 0.05);
  CHECK(share > 0.03);

  options.jobs = 3;
  CHECK(run(document, options).cells.at(0).replications == result.replications);
  options.most_replications = 50;
  const CellResult cut_short = run(document, options).cells.at(0);
  CHECK(cut_short.precise == false);
  CHECK(cut_short.replications == 50);
}

TEST_CASE("expectations are held against the means") {
  const RunSummary summary =
      run(poisson_jobs("[expect]\nlost = 0\nsucceeded = 21\nfailure_latency_p95 = '<1s'")).summary;
  CHECK(summary.unmet == 1);
  CHECK(summary.misses ==
        std::vector<std::string>{"succeeded is 20, expected = 21 (jobs.toml:13)",
                                 "failure_latency_p95 has no sample, expected < 1s (jobs.toml:14)"});
  CHECK_THROWS_WITH(run(poisson_jobs("[expect]\nlosst = 0")),
                    "jobs.toml:12: there is no metric \"losst\"\n  fix: did you mean \"lost\"?");
  CHECK_THROWS_AS(run(poisson_jobs("[expect]\nlatency_p95 = '<2'")), InputError);
  CHECK_THROWS_AS(run(poisson_jobs("[expect]\nlost = '<2s'")), InputError);
}

TEST_CASE("an interrupt keeps the cells that are finished", "[threads]") {
  Document document = poisson_jobs();
  document.sweep("seed=1..100000");
  std::atomic<bool> interrupt = false;
  std::size_t taken = 0;
  const RunSummary summary =
      run_cells(document, {.jobs = 2, .interrupt = &interrupt}, [&](const CellResult& cell) {
        CHECK(cell.index == taken++);
        CHECK(cell[Metric::Succeeded].mean == 20);
        interrupt = true;
      });
  CHECK(summary.interrupted);
  CHECK(summary.finished == taken);
}

TEST_CASE("every range of a large sweep has the columns of the whole") {
  Document document = poisson_jobs();
  document.put("replications", 1);
  document.sweep("workers.w.count=1,3,2");
  document.sweep("seed=1..30");
  const auto column = [](const ResultColumns& table, std::string_view name) {
    const auto found = std::ranges::find_if(
        table.columns, [&](const ResultColumn& each) { return each.field.name == name; });
    REQUIRE(found != table.columns.end());
    return found->numbers;
  };
  const ResultColumns whole = run_columns(document, {});
  const ResultColumns part = run_columns(document, {.cells = {29, 31}});
  CHECK(part.columns.size() == whole.columns.size());
  CHECK(column(part, "number") == std::vector<double>{30, 31});
  CHECK(std::isnan(column(part, "workers.w3.busy").at(0)));
  CHECK(column(part, "workers.w3.busy").at(1) == column(whole, "workers.w3.busy").at(30));
}

TEST_CASE("shards cover the cells once") {
  for (const std::size_t cells : std::initializer_list<std::size_t>{1, 7, 100}) {
    std::size_t next = 0;
    for (int shard = 1; shard <= 8; ++shard) {
      const CellRange range = parse_shard(std::to_string(shard) + "/8", cells);
      CHECK(range.first == next);
      CHECK(range.size() <= cells / 8 + 1);
      next = range.last;
    }
    CHECK(next == cells);
  }
  for (const char* bad : {"0/2", "3/2", "1", "1/", "-1/2", "1/2/3", "1/99999999999999999999"})
    CHECK_THROWS_AS(parse_shard(bad, 10), InputError);
}

TEST_CASE("results say which rules ran and what the work is") {
  Document document = Document::load("profile-a");
  document.set("broker.version='3.11'");
  const Scenario scenario = document.cell(0).scenario;
  const std::vector<RuleSet> sets = rule_sets(scenario);
  REQUIRE(sets.size() == 2);
  CHECK(describe(sets[0]) == "RabbitMQ 3.11 (rules of 3.10, not measured)");
  CHECK(describe(sets[1]) == "Celery 5.6 (measured)");
  CHECK(kind_of_work(scenario) == "sleep");
  const Document on_cpu =
      poisson_jobs("[resources.cores]\nkind = 'cpu'\n[tasks.job.uses]\nresource = 'cores'");
  CHECK(kind_of_work(on_cpu.cell(0).scenario) == "cpu");
}

}  // namespace acksim
