#include <algorithm>
#include <map>
#include <numeric>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "study/report/playback.hpp"
#include "study/report/run_page.hpp"
#include "study/report/terminal.hpp"
#include "study/simulation/simulation.hpp"
#include "study/text/words.hpp"
#include "tests/engine/random_scenario.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/scenarios.hpp"
#include "validation/report/measured_timeline.hpp"

namespace acksim::report {
namespace {

constexpr std::string_view kParked = R"(
timing.overheads = "none"
[queues.jobs]
[tasks.job]
count = 4
duration = ["1s", "4s"]
[workers.w]
count = 2
prefetch = 2
)";

constexpr std::string_view kLongRun = R"(
[queues.jobs]
[tasks.job]
count = 3000
arrivals = { poisson = "15/s" }
duration = { exponential = "100ms" }
[workers.w]
count = 2
prefetch = 4
ack = "early"
restart_after = "1s"
[[faults]]
at = { message = 2000, point = "before_commit" }
signal = "KILL"
)";

using testing::scenario_with;

NotableRun first_run(const Scenario& scenario) { return {1, Simulation{scenario}.run(1)}; }

Timeline timeline_with(const Scenario& scenario, std::size_t room) {
  return record_timeline(scenario, first_run(scenario), room);
}

std::vector<Attempt> attempts_in(const Scenario& scenario) {
  std::vector<Attempt> attempts;
  AttemptRecorder recorder{
      [&](std::span<const Attempt> rows) { attempts.insert(attempts.end(), rows.begin(), rows.end()); }};
  Simulation{scenario}.run(1, recorder);
  return attempts;
}

/// "message worker from-to" for each item of the kind.
std::vector<std::string> spans(const Timeline& timeline, ItemKind kind) {
  std::vector<std::string> found;
  for (const Item& item : timeline.items) {
    if (item.kind != kind) continue;
    found.push_back(fmt::format("{} {} {:g}-{:g}", item.message, timeline.workers[item.owner].name,
                                seconds(item.from), seconds(item.to)));
  }
  std::ranges::sort(found);
  return found;
}

TEST_CASE("a timeline shows what is held behind a long job") {
  const Timeline timeline = timeline_with(scenario_with(kParked), 1000);
  CHECK(spans(timeline, ItemKind::Ok) ==
        std::vector<std::string>{"1 w1 0-1", "2 w2 0-4", "3 w1 1-2", "4 w2 4-8"});
  CHECK(spans(timeline, ItemKind::Held) == std::vector<std::string>{"3 w1 0-1", "4 w2 0-4"});
  CHECK(spans(timeline, ItemKind::Ack) ==
        std::vector<std::string>{"1 w1 1-1", "2 w2 4-4", "3 w1 2-2", "4 w2 8-8"});
  CHECK(timeline.windows.empty());
  REQUIRE(timeline.latency.size() == 4);
  CHECK(timeline.latency[2].value == 4);
  CHECK(timeline.latency[2].share == 0.75);
}

TEST_CASE("a long run keeps windows in full, around what deserves attention") {
  const Scenario scenario = scenario_with(kLongRun);
  const Timeline whole = timeline_with(scenario, 100'000);
  const Timeline excerpt = timeline_with(scenario, 2400);
  REQUIRE(whole.windows.empty());
  CHECK(excerpt.items.size() + excerpt.depths.size() < 2400);
  CHECK(std::ranges::count(excerpt.windows, "message 2000 (lost)", &Window::label) == 1);

  for (const Window& window : excerpt.windows) {
    const auto touches = [&](const Item& item) { return item.to > window.from && item.from < window.to; };
    const auto inside = [&](const Depth& depth) {
      return depth.time > window.from && depth.time < window.to;
    };
    CHECK(std::ranges::count_if(whole.items, touches) > 20);
    CHECK(std::ranges::count_if(excerpt.items, touches) == std::ranges::count_if(whole.items, touches));
    CHECK(std::ranges::count_if(excerpt.depths, inside) == std::ranges::count_if(whole.depths, inside));
  }

  const std::vector<double>& busy = excerpt.workers[0].busy;
  const double drawn =
      std::reduce(busy.begin(), busy.end()) / static_cast<double>(busy.size()) * seconds(excerpt.end);
  CHECK(std::abs(drawn -
                 first_run(scenario).result.values[MetricLayout{scenario}.of(0, WorkerMetric::Busy)]) < 1e-6);
}

TEST_CASE("in random scenarios every execution is drawn, and no slot runs two at once") {
  for (std::uint64_t seed = 2; seed <= 100; ++seed) {
    INFO("seed " << seed);
    const Scenario scenario = testing::random_scenario(seed);
    const NotableRun run = first_run(scenario);
    if (run.result[Metric::Executions] > 2000) continue;
    const Timeline timeline = record_timeline(scenario, run, 1'000'000);
    std::map<std::pair<WorkerId, std::uint32_t>, Time> free_from;
    double executions = 0;
    bool overlaps = false;
    for (const Item& item : timeline.items) {
      if (item.kind > ItemKind::Running) continue;
      ++executions;
      overlaps = overlaps || std::exchange(free_from[{item.owner, item.slot}], item.to) > item.from;
    }
    CHECK(executions == run.result[Metric::Executions]);
    CHECK_FALSE(overlaps);
  }
}

TEST_CASE("in random scenarios playback leaves no settled message behind") {
  for (std::uint64_t seed = 2; seed <= 100; ++seed) {
    INFO("seed " << seed);
    const Scenario scenario = testing::random_scenario(seed);
    const Playback playback = record_playback(scenario, 1, 3000);
    if (!playback.complete || first_run(scenario).result.ending.stop != Stop::Done) continue;
    std::multimap<std::string, std::uint32_t> places;
    for (const Move& move : playback.moves) {
      for (const std::string& place : move.from) {
        const auto found = std::ranges::find(places, decltype(places)::value_type{place, move.message});
        if (found != places.end()) places.erase(found);
      }
      if (move.to.starts_with("buffer") || move.to.starts_with("slot") || move.to == "delay")
        places.emplace(move.to, move.message);
    }
    CHECK(places.empty());
  }
}

TEST_CASE("playback around a later moment shows what playback from the start does") {
  const Scenario scenario = scenario_with(kParked);
  const Playback whole = record_playback(scenario, 1, 3000);
  const std::size_t wanted = whole.moves.size() / 2;
  for (const Moment& moment : {Moment{.move = wanted}, Moment{.time = whole.moves[wanted].time}}) {
    const Playback part = record_playback(scenario, 1, 8, moment);
    REQUIRE(part.skipped > 0);
    CHECK(part.moves.front().text == whole.moves[part.skipped].text);
    CHECK(part.moves.front().time <= whole.moves[wanted].time);
    CHECK(part.skipped + part.moves.size() > wanted);
    Scene scene;
    for (std::size_t index = 0; index < part.skipped; ++index) scene.apply(whole.moves[index]);
    CHECK(part.opening.places == scene.places);
  }
}

TEST_CASE("an attempts table draws as its run does") {
  const Scenario scenario = scenario_with(kParked);
  const std::vector<std::string> names{"w1", "w2"};
  const Timeline measured = validation::measured_timeline(scenario, attempts_in(scenario), names, 1000);
  CHECK(spans(measured, ItemKind::Ok) == spans(timeline_with(scenario, 1000), ItemKind::Ok));
  CHECK(measured.workers[0].slots == 1);
  CHECK(validation::measured_timeline(scenario, attempts_in(scenario), {}, 1000).workers[0].slots == 2);
}

TEST_CASE("the terminal's timeline is to scale, and fits the page") {
  const std::string drawn = draw_timelines(run(Document::parse(kParked)).cells);
  const auto bar = [](std::string_view number, int columns) {
    std::string text{number};
    while (--columns > 0) text += "━";
    return text;
  };
  CHECK(drawn.find(bar("1", 10) + bar("3", 10) + "\n") != std::string::npos);
  CHECK(drawn.find(bar("2", 40) + bar("4", 40) + "\n") != std::string::npos);
  CHECK(drawn.find("held " + std::string(40, '1') + "\n") != std::string::npos);

  const std::string cut = draw_timelines(run(Document::parse(kLongRun)).cells);
  CHECK(cut.find(": the first ") != std::string::npos);
  for (std::size_t at = 0; at < cut.size(); at = cut.find('\n', at) + 1) {
    CHECK(text::width_of(cut.substr(at, cut.find('\n', at) - at)) <= text::kPageWidth);
  }
}

TEST_CASE("the grid of a huge sweep keeps evenly spaced cells, each in its place") {
  Document document = Document::parse(kParked);
  document.sweep("tasks.job.count=1..3");
  document.sweep("workers.w.prefetch=1..2000");
  CellResult result = *run_cell(document.cell(0));
  GridMaker maker{document};
  for (result.index = 0; result.index < document.cell_count(); ++result.index) {
    result.estimates[MetricLayout::of(Metric::LatencyP95)].mean = static_cast<double>(result.index);
    maker.add(result);
  }
  const Grid grid = maker.grid();
  CHECK(maker.is_thinned());
  CHECK(grid.cells.size() == 3 * grid.axes[1].values.size());
  CHECK(grid.cells.size() <= 2500);
  CHECK(std::ranges::all_of(grid.cells, [&](const Grid::Cell& cell) {
    return cell.values[0].mean ==
           (grid.axes[0].numbers[cell.at[0]] - 1) * 2000 + grid.axes[1].numbers[cell.at[1]] - 1;
  }));
}

TEST_CASE("a page names a swept cell to explain by its settings") {
  Document document = Document::parse(kLongRun);
  document.put("replications", 2);
  document.put("tasks.job.count", 5);
  document.sweep("workers.w.prefetch=1,7");
  RunPage page{document, {.explain = "acksim explain x"}};
  for (const CellResult& cell : run(document).cells) page.add(cell);
  CHECK(testing::says(to_json(page.page()).dump(),
                      "acksim explain x --set workers.w.prefetch=7 --replication 1 --message"));
}

TEST_CASE("a page carries its data as text, or is refused by a build without Node") {
  const Page page{.title = "</script><b>"};
  if (!can_make_html()) {
    CHECK_THROWS_AS(to_html(page), InputError);
    return;
  }
  const std::string html = to_html(page);
  const std::size_t from = html.find('>', html.find(R"(id="page")")) + 1;
  CHECK(nlohmann::json::parse(html.substr(from, html.find('<', from) - from))["title"] == page.title);
}

}  // namespace
}  // namespace acksim::report
