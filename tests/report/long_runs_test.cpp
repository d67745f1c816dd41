#include <algorithm>
#include <numeric>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "study/report/dashboard.hpp"
#include "study/report/run_page.hpp"
#include "study/simulation/simulation.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/scenarios.hpp"

namespace acksim::report {
namespace {

constexpr std::string_view kBusyHour = R"(
[queues.jobs]
[tasks.job]
arrivals = [{ every = "2s", for = "20m" }, { burst = 300 }, { every = "2s", for = "40m" }]
duration = "9s"
[workers.w]
kind = "celery"
count = 3
concurrency = 2
restart_after = "5s"
[[faults]]
worker = "w1"
at = "10m"
signal = "KILL"
[[faults]]
worker = "w2"
at = "30m"
signal = "KILL"
[[faults]]
worker = "w3"
at = "50m"
signal = "KILL"
)";

struct Drawn {
  explicit Drawn(const Document& document, std::size_t room = 3000)
      : scenario(document.cell(0).scenario),
        run{1, Simulation{scenario}.run(1)},
        panel(panel_of(scenario, run, {.room = room}, nullptr)) {}

  [[nodiscard]] std::vector<Item> items(ItemKind kind) const {
    std::vector<Item> found = panel.timeline.items;
    std::erase_if(found, [&](const Item& item) { return item.kind != kind; });
    return found;
  }

  Scenario scenario;
  NotableRun run;
  Panel panel;
};

Document busy_hour(std::string_view more = "") {
  return Document::parse(fmt::format("{}{}", kBusyHour, more));
}

nlohmann::json page_of(const Document& document) {
  RunPage page{document, {.stories = false}};
  for (const CellResult& cell : run(document).cells) page.add(cell);
  return to_json(with_options(page.page(), document));
}

TEST_CASE("every lost message of a long run is listed, with its story and its crash in full") {
  const Drawn drawn{busy_hour()};
  const Timeline& timeline = drawn.panel.timeline;
  REQUIRE(drawn.run.result[Metric::Lost] >= 4);
  REQUIRE(static_cast<double>(timeline.harmed.size()) == drawn.run.result[Metric::Lost]);
  for (const HarmedMessage& harmed : timeline.harmed) {
    const auto story = std::ranges::find(drawn.panel.stories, harmed.message, &Story::message);
    REQUIRE(story != drawn.panel.stories.end());
    CHECK(story->fate == Fate::Lost);
    CHECK(std::ranges::count(drawn.items(ItemKind::Killed), harmed.message, &Item::message) == 1);
  }
}

TEST_CASE("of thousands of doubled messages a timeline lists the first, and knows that there are more") {
  const Drawn drawn{Document::parse(R"(
[queues.jobs]
[tasks.job]
count = 1100
duration = "1s"
commit_at = "100ms"
failures = [{ kind = "requeue", times = 1 }]
[workers.w]
prefetch = 1
)")};
  REQUIRE(drawn.run.result[Metric::DuplicateEffects] > 1000);
  CHECK(drawn.panel.timeline.harmed.size() == 1000);
  CHECK_FALSE(drawn.panel.timeline.harmed.front().is_lost);
  CHECK(drawn.panel.timeline.has_more_harmed);
}

TEST_CASE("a short burst has its true peak in the overview and on the dashboard") {
  const Drawn drawn{busy_hour()};
  const double peak = drawn.run.result.values[MetricLayout{drawn.scenario}.of(0, QueueMetric::PeakReady)];
  REQUIRE(peak > 250);
  CHECK(std::ranges::max(drawn.panel.timeline.queues[0].ready) == peak);

  DashboardRecorder recorder{drawn.scenario, drawn.run};
  Simulation{drawn.scenario}.watch(1, recorder);
  const Dashboard dashboard = recorder.dashboard();
  const std::vector<double>& ready = dashboard.charts[0].lines[0].values;
  const auto highest = std::ranges::max_element(ready);
  CHECK(*highest == peak);
  CHECK(std::chrono::round<std::chrono::minutes>((highest - ready.begin()) * dashboard.stretch) == 20min);
  const auto total = [&](std::string_view name) {
    const auto line = std::ranges::find(dashboard.events, name, &Dashboard::Line::name);
    return line == dashboard.events.end() ? 0 : std::reduce(line->values.begin(), line->values.end());
  };
  CHECK(total("worker crashes") == 3);
  CHECK(total("messages lost") == drawn.run.result[Metric::Lost]);
  CHECK(total("workers stopped by a deploy") == 0);
  CHECK(dashboard.waits.front().share == drawn.run.result[share_of(WaitCause::NoFreeSlot)]);
}

TEST_CASE("measuring the first run for the charts changes neither the figures nor the page") {
  Document document = busy_hour();
  document.set("until=1h");
  document.set("tasks.job.arrivals={ every = '250ms' }");
  document.set("tasks.job.duration=1s");
  const auto page_with = [&](bool for_charts) {
    const CellResult cell = run(document, {.for_charts = for_charts}).cells.front();
    CHECK(cell.endings.notable.window == (for_charts ? 10s : 0s));
    RunPage page{document, {.stories = false}};
    page.add(cell);
    return to_json(page.page()).dump();
  };
  const std::string page = page_with(true);
  CHECK(testing::says(page, "worker crashes"));
  CHECK(page == page_with(false));
}

TEST_CASE("lanes go to the workers that crashed and to the deepest queues") {
  Document document = busy_hour();
  for (const char* setting : {"workers.w.count=40", "faults.0.worker=w31", "faults.1.worker=w40"})
    document.set(setting);
  const Drawn many{document};
  std::vector<std::string> killed;
  for (const Item& item : many.items(ItemKind::Kill))
    killed.push_back(many.panel.timeline.workers[item.owner].name);
  CHECK(killed == std::vector<std::string>{"w31", "w40", "w3"});
  CHECK(many.panel.timeline.workers_left_out == 16);

  std::string text;
  for (int queue = 1; queue <= 8; ++queue) {
    text += fmt::format(R"([queues.q{0}]
[tasks.t{0}]
queue = "q{0}"
count = {1}
duration = "1s"
[workers.w{0}_]
queues = ["q{0}"]
prefetch = 1
)",
                        queue, queue == 8 ? 30 : 2);
  }
  const Timeline queues = Drawn{Document::parse(text)}.panel.timeline;
  REQUIRE(queues.queues.back().name == "q8");
  CHECK(std::ranges::max(queues.depths, {}, &Depth::ready).queue == queues.queues.size() - 1);
}

TEST_CASE("a spare pod that ran nothing has no lane") {
  const Drawn drawn{Document::parse(R"(
[queues.jobs]
[tasks.job]
count = 20
arrivals = { every = "1s" }
duration = "1s"
queue = "jobs"
[workers.idle]
kind = "celery"
count = 2
queues = ["other"]
[queues.other]
[workers.w]
kind = "celery"
count = 2
queues = ["jobs"]
[[deploys]]
workers = "idle"
at = "5s"
[[deploys]]
workers = "w"
at = "5s"
)")};
  const auto is_spare_of = [](std::string_view group) {
    return [group](const auto& worker) { return worker.name.starts_with(fmt::format("{}+", group)); };
  };
  REQUIRE(std::ranges::any_of(drawn.scenario.workers, is_spare_of("idle")));
  CHECK(std::ranges::any_of(drawn.panel.timeline.workers, is_spare_of("w")));
  CHECK(std::ranges::none_of(drawn.panel.timeline.workers, is_spare_of("idle")));
}

TEST_CASE("signals are drawn to the end of a run, and a KILL outlasts any number of TERMs") {
  const Drawn drawn{busy_hour("[[deploys]]\nworkers = 'w'\nat = '20s'\nevery = '70s'\nbatch = 1\n"), 600};
  CHECK(drawn.panel.timeline.lacks_signals);
  CHECK(drawn.items(ItemKind::Term).back().from > 54min);
  CHECK(drawn.items(ItemKind::Kill).size() == 3);
  CHECK(drawn.panel.timeline.items.size() < 600);
}

TEST_CASE("a page states its settings, and that they switched the expectations off") {
  Document document = Document::load("profile-a");
  CHECK(page_of(document)["options"].empty());
  document.set("workers.w.count=2");
  const nlohmann::json page = page_of(document);
  CHECK(page["options"] == nlohmann::json{"--set workers.w.count=2"});
  CHECK(testing::says(page["verdict"]["text"].get<std::string>(), "[expect] is skipped under --set"));
}

}  // namespace
}  // namespace acksim::report
