#include "study/report/run_page.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "study/report/dashboard.hpp"
#include "study/run/explain_hint.hpp"
#include "study/run/summary_rows.hpp"
#include "study/sweep/sweep_header.hpp"
#include "study/text/words.hpp"

namespace acksim::report {
namespace {

bool has_intervals(const CellResult& cell) { return cell.replication_to_name() > 0; }

/// The figures that tell most about a timeline.
std::string caption_of(const CellResult& cell) {
  const RunResult& result = cell.endings.notable.result;
  std::string caption =
      has_intervals(cell) ? fmt::format("replication {}", cell.endings.notable.replication) : "";
  const auto add = [&](const std::string& part) { caption += (caption.empty() ? "" : " · ") + part; };
  if (const Trouble trouble = trouble_of(cell); trouble != Trouble::None) add(std::string{name_of(trouble)});
  if (result[Metric::LatencySamples] > 1) {
    add("p50 " + text::duration(result[Metric::LatencyP50]));
    add("p95 " + text::duration(result[Metric::LatencyP95]));
  }
  for (const auto& [metric, label] : {std::pair{Metric::Lost, "lost"},
                                      {Metric::Dropped, "dropped"},
                                      {Metric::Failed, "failed"},
                                      {Metric::Unfinished, "unfinished"},
                                      {Metric::DuplicateEffects, "duplicated"}}) {
    if (result[metric] > 0) add(fmt::format("{} {}", text::number(result[metric]), label));
  }
  return caption;
}

/// A cell that is stuck or overloaded runs far longer, and on a shared scale would squeeze the others.
void focus_on_sound_cells(Timelines& timelines, std::span<const CellResult> cells) {
  Time longest{};
  for (std::size_t index = 0; index < cells.size(); ++index) {
    if (trouble_of(cells[index]) == Trouble::None)
      longest = std::max(longest, timelines.panels[index].timeline.focus);
  }
  if (longest == 0s) return;
  for (Panel& panel : timelines.panels) panel.timeline.focus = std::min(panel.timeline.focus, longest);
}

Distributions distributions_of(std::string label, const Timelines& timelines,
                               std::vector<CurvePoint> Timeline::* curve) {
  Distributions block{std::move(label)};
  for (const Panel& panel : timelines.panels) block.series.push_back({panel.name, panel.timeline.*curve});
  return block;
}

Bars split_of(std::string label, Unit unit, std::span<const CellResult> cells, WorkerMetric metric) {
  constexpr std::size_t kMostBars = 400;
  Bars block{std::move(label), unit};
  for (const CellResult& cell : cells) {
    const Scenario& scenario = cell.cell.scenario;
    Bars::Series& series = block.series.emplace_back(Bars::Series{cell.cell.name});
    for (WorkerId worker = 0; worker < std::min(scenario.workers.size(), kMostBars / cells.size());
         ++worker) {
      if (cell.is_unused_spare(worker)) continue;
      series.bars.push_back(
          {scenario.workers[worker].name, cell.estimates[MetricLayout{scenario}.of(worker, metric)]});
    }
  }
  return block;
}

/// The rows of the command's table. Many workers are left to the bars.
Table figures_of(const Document& document, std::span<const CellResult> cells) {
  Table table{.columns = {""}};
  for (const CellResult& cell : cells)
    table.columns.push_back(document.cell_count() > 1 ? cell.cell.name : "");
  const bool many = std::ranges::any_of(
      cells, [](const CellResult& cell) { return cell.cell.scenario.workers.size() > 4; });
  std::optional<SummarySection> section;
  for (SummaryRow& row : summary_rows(ParameterColumns{document}, cells, SummaryDepth::Full)) {
    if (many && row.section == SummarySection::Workers) continue;
    if (std::exchange(section, row.section) != row.section)
      table.rows.push_back({{std::string{name_of(row.section)}}});
    row.figures.insert(row.figures.begin(), row.subject.empty() ? row.label : row.subject + " " + row.label);
    table.rows.push_back({std::move(row.figures)});
  }
  return table;
}

}  // namespace

std::vector<std::size_t> cells_to_draw(const Document& document, CellRange range) {
  constexpr std::size_t kAllUpTo = 8;
  constexpr std::size_t kOfMany = 4;
  range = range.within(document.cell_count());
  const std::size_t count = range.size() <= kAllUpTo ? range.size() : kOfMany;
  std::vector<std::size_t> cells(count, range.first);
  for (std::size_t at = 1; at < count; ++at) cells[at] += at * (range.size() - 1) / (count - 1);
  return cells;
}

bool draws_every_cell(const Document& document, CellRange range) {
  return cells_to_draw(document, range).size() == range.within(document.cell_count()).size();
}

RunPage::RunPage(const Document& document, RunPageOptions options)
    : document_(document),
      options_(std::move(options)),
      to_draw_(cells_to_draw(document, options_.cells)),
      notes_(document.cell_count() == to_draw_.size(), options_.interrupt) {
  const bool is_sweep = !document.axes().empty() || document.cell_count() > to_draw_.size();
  if (is_sweep && document.cell_count() > 1 && !options_.bare) grid_.emplace(document);
}

void RunPage::add(const CellResult& result) {
  ++cells_;
  if (std::ranges::count(to_draw_, result.index) > 0) drawn_.push_back(result);
  if (options_.bare) return;
  if (grid_) grid_->add(result);
  notes_.add(result);
}

Timelines RunPage::timelines(Dashboards& dashboards) const {
  Allowance allowance = Allowance{}.shared_by(drawn_.size());
  if (grid_) allowance.story_bytes /= 2;
  if (!options_.stories) allowance.story_bytes = 0;
  const ExplainHint hint{document_, options_.explain};
  Timelines timelines;
  for (const CellResult& cell : drawn_) {
    const Scenario& scenario = cell.cell.scenario;
    const NotableRun& run = cell.endings.notable;
    DashboardRecorder dashboard{scenario, run};
    Panel panel = panel_of(scenario, run, allowance, options_.interrupt, &dashboard);
    panel.name = document_.cell_count() > 1 ? cell.cell.name : "";
    panel.caption = caption_of(cell);
    panel.explain = hint.for_run(cell.cell.case_index, cell.cell.parameters, cell.replication_to_name());
    const bool is_long = !panel.timeline.windows.empty() && run.result.ending.stop != Stop::Loop;
    if (options_.dashboards && !options_.bare && (is_long || scenario.window))
      dashboards.runs.emplace_back(dashboard.dashboard(options_.interrupt)).name = panel.name;
    timelines.panels.push_back(std::move(panel));
  }
  if (grid_) focus_on_sound_cells(timelines, drawn_);
  return timelines;
}

/// That `[expect]` was missed, or was not held against these runs.
Page::Verdict RunPage::verdict() const {
  for (const std::string& note : document_.notes()) {
    if (note.starts_with("[expect]")) return {Tone::Plain, note + "."};
  }
  return notes_.misses().empty() ? Page::Verdict{} : Page::Verdict{Tone::Bad, notes_.verdict()};
}

Section RunPage::sweep() const {
  std::string lead = text::counted(cells_, "cell") + ".";
  if (std::ranges::any_of(drawn_, has_intervals))
    lead += " Bands and margins are 95% confidence intervals of the mean.";
  if (grid_->is_thinned())
    lead += " The charts show evenly spaced values of the longest axes; --format csv has every cell.";
  if (grid_->lacks_metrics()) lead += " The page has room for only some metrics; --metrics chooses them.";
  return {"The sweep", lead, {grid_->grid()}};
}

Section RunPage::remarks() const {
  Notes notes = notes_of(warnings_about(document_));
  for (Notes::Note& warning : notes.notes) warning.label = "Warning:";
  for (const CellRemark& told : notes_.remarks()) {
    std::string label = document_.cell_count() > 1 ? text::listed(told.cells) : "";
    if (told.replication > 0)
      label += fmt::format("{}eplication {}", label.empty() ? "R" : ", r", told.replication);
    notes.notes.push_back({label.empty() ? "" : label + ":", told.remark.text});
  }
  return {"Worth noticing", "", {notes_of(notes_.misses(), Tone::Bad), std::move(notes)}};
}

Page RunPage::page() const {
  Page page{.command = "run", .bare = options_.bare};
  if (drawn_.empty()) return page;
  page.title = drawn_.front().cell.scenario.title;
  Dashboards dashboards;
  Timelines drawn = timelines(dashboards);
  if (options_.bare) {
    page.sections.push_back({.blocks = {std::move(drawn)}});
    return page;
  }
  for (const std::string& sentence : notes_.labels()) page.about += sentence + " ";
  page.verdict = verdict();
  const bool is_one_of_many = std::ranges::any_of(drawn_, has_intervals);
  const Section spread{"How long messages take",
                       is_one_of_many ? "In the replications that are drawn above." : "",
                       {distributions_of("Latency, from first publish to success", drawn, &Timeline::latency),
                        distributions_of("Wait, from first publish to first start", drawn, &Timeline::wait)}};
  const std::string some = drawn_.size() < cells_ ? fmt::format("For {} of the cells.", drawn_.size()) : "";

  if (grid_) page.sections.push_back(sweep());
  page.sections.push_back({"Over time",
                           is_one_of_many ? "In the replication that the timeline draws." : "",
                           {std::move(dashboards)}});
  page.sections.push_back({"Timeline", some, {std::move(drawn)}});
  page.sections.push_back(remarks());
  page.sections.push_back(spread);
  if (std::ranges::any_of(drawn_,
                          [](const CellResult& cell) { return cell.cell.scenario.workers.size() > 1; })) {
    page.sections.push_back(
        {"The split over workers",
         "",
         {split_of("Messages completed", Unit::Count, drawn_, WorkerMetric::Completed),
          split_of("Share of the time that it was busy", Unit::Share, drawn_, WorkerMetric::Utilization)}});
  }
  page.sections.push_back(
      {"Figures", some.empty() ? notes_.verdict() : some, {figures_of(document_, drawn_)}});
  return page;
}

std::string run_report(const Document& document, RunOptions options, bool bare) {
  require_html();
  RunPage page{document, {.bare = bare, .cells = options.cells, .interrupt = options.interrupt}};
  const auto add = [&](CellResult&& result) { page.add(result); };
  if (bare) {
    for (const std::size_t cell : cells_to_draw(document, options.cells)) {
      options.cells = {cell, cell + 1};
      run_cells(document, options, add);
    }
  } else {
    options.for_charts = draws_every_cell(document, options.cells);
    run_cells(document, options, add);
  }
  return to_html(with_options(page.page(), document));
}

}  // namespace acksim::report
