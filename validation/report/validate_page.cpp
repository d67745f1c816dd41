#include "validation/report/validate_page.hpp"

#include <algorithm>
#include <numeric>

#include <fmt/format.h>

#include "study/simulation/simulation.hpp"
#include "validation/compare/output/wording.hpp"
#include "validation/compare/output/write_up.hpp"
#include "validation/compare/runs/observed_run.hpp"
#include "validation/compare/validate.hpp"
#include "validation/report/measured_timeline.hpp"

namespace acksim::validation {
namespace {

constexpr std::size_t kMostInFull = 4;
constexpr std::size_t kMostRunsInChart = 3;

report::Tone tone_of(Verdict verdict) {
  if (verdict == Verdict::TooLittleData) return report::Tone::Plain;
  return verdict == Verdict::Agrees ? report::Tone::Good : report::Tone::Bad;
}

report::Notes notes_of(const std::vector<Statement>& statements) {
  report::Notes notes;
  for (const auto& [label, text, advice] : statements) {
    if (label != "Verdict") notes.notes.push_back({label + ":", advice.empty() ? text : text + " " + advice});
  }
  return notes;
}

report::Table table_of(std::vector<std::string> columns, const Rows& rows) {
  report::Table table{std::move(columns)};
  for (const std::vector<std::string>& cells : rows) {
    if (cells.empty()) continue;
    const bool differs = cells.back().starts_with("DIFFERS");
    table.rows.push_back(
        {cells, std::vector(cells.size(), differs ? report::Tone::Bad : report::Tone::Plain)});
  }
  return table;
}

report::Timelines timelines_of(const Validation& validation, const report::Allowance& allowance,
                               const std::atomic<bool>* interrupt) {
  const Timelines& runs = *validation.timelines;
  Scenario scenario = runs.scenario;
  // Of a long run, only the opening was compared message by message.
  Time end{};
  for (const std::vector<Attempt>* rows : {&runs.predicted, &runs.measured}) {
    for (const Attempt& row : *rows) end = std::max(end, last_time_of(row));
  }
  scenario.until = std::min(scenario.until, end + end / 50 + 1ms);
  report::Panel predicted =
      panel_of(scenario, {runs.replication, Simulation{scenario, interrupt}.run(runs.replication)}, allowance,
               interrupt);
  predicted.name = "Predicted";
  predicted.caption = runs.is_replay ? "the simulation most like the run, on the workload that the run had"
                                     : "the simulation most like the run";
  predicted.explain.clear();  // No command repeats that simulation's noise.
  report::Panel measured{
      "Measured", "run " + runs.run + " · its workers are paired with those above by their early messages",
      measured_timeline(scenario, runs.measured, runs.measured_workers, allowance.room,
                        paired_lanes(runs.predicted, runs.measured, runs.measured_workers.size()))};
  if (std::ranges::count(runs.measured, Outcome::Killed, &Attempt::outcome) > 0) {
    measured.caption += " · a crash stands where its execution was last heard of";
  }
  return {.panels = {std::move(predicted), std::move(measured)},
          .stacked = true,
          .message = validation.divergence ? validation.divergence->message : 0};
}

report::Ranges ranges_of(const Validation& validation) {
  report::Ranges ranges;
  for (const Figure& figure : validation.figures) {
    // As shares of the prediction, these would swamp the rest.
    const bool minor = figure.name.starts_with("split.") || figure.name.starts_with("arrivals_");
    if (figure.measured.empty() || !(figure.predicted > 0) || minor) continue;
    const double mean = std::reduce(figure.measured.begin(), figure.measured.end()) /
                        static_cast<double>(figure.measured.size());
    const Range spread = measured_range(figure);
    ranges.rows.push_back({label_of(figure.name),
                           figure.unit,
                           {figure.predicted, figure.expected.low, figure.expected.high},
                           {mean, spread.low, spread.high},
                           figure.judgement != Judgement::Differs});
  }
  return ranges;
}

report::Distributions distributions_of(const Curve& curve) {
  report::Distributions block{"Distribution of " + label_of(curve.name)};
  const auto add = [&](std::string name, const std::vector<double>& times) {
    auto& points = block.series.emplace_back(report::Distributions::Series{std::move(name)}).points;
    for (std::size_t at = 0; at < times.size(); ++at) {
      if (times[at] >= 0) points.push_back({times[at], curve.shares[at]});
    }
  };
  add("predicted", curve.predicted);
  for (std::size_t run = 0; run < std::min(curve.measured.size(), kMostRunsInChart); ++run) {
    add(curve.measured.size() > 1 ? fmt::format("measured {}", run + 1) : "measured", curve.measured[run]);
  }
  return block;
}

void add_write_up(report::Page& page, std::span<const Validation> validations) {
  WriteUp table = write_up(validations);
  table.headings.insert(table.headings.begin(), "");
  if (!table.rows.empty())
    page.sections.push_back({"For a write-up", table.caption, {table_of(table.headings, table.rows)}});
}

void add_in_full(report::Page& page, const Validation& validation, const std::string& prefix,
                 const report::Allowance& allowance, const std::atomic<bool>* interrupt) {
  page.sections.push_back({prefix + "Where they part", "", {notes_of(conclusion(validation))}});
  if (validation.timelines) {
    page.sections.push_back({prefix + "Timeline", "", {timelines_of(validation, allowance, interrupt)}});
  }
  report::Section charts{prefix + "Predicted against measured", "", {ranges_of(validation)}};
  for (const Curve& curve : validation.curves) charts.blocks.emplace_back(distributions_of(curve));
  page.sections.push_back(std::move(charts));
  report::Notes checks;
  for (const auto& row : check_rows(validation))
    checks.notes.push_back({fmt::format("{}: {}.", row.at(0), row.at(1)), row.at(2)});
  page.sections.push_back({prefix + "Figures",
                           "",
                           {table_of({"", "predicted", "expected", "measured", ""}, figure_rows(validation)),
                            checks, notes_of(caveats(validation))}});
}

}  // namespace

report::Page validate_page(std::span<const Validation> validations, const std::atomic<bool>* interrupt) {
  report::Page page{.command = "validate"};
  const Verdict verdict = overall(validations);
  if (validations.size() == 1) {
    const Validation& only = validations.front();
    page.title = only.name;
    if (!only.runs.empty()) page.about = heading_of(only);
    page.verdict = {tone_of(verdict), fmt::format("Verdict: {}: {}.", name_of(verdict), only.reason)};
    add_in_full(page, only, "", report::Allowance{}.shared_by(2), interrupt);
    add_write_up(page, validations);
    return page;
  }

  page.title = fmt::format("{} validations", validations.size());
  page.verdict = {
      tone_of(verdict),
      fmt::format("{} of {} agree.", std::ranges::count(validations, Verdict::Agrees, &Validation::verdict),
                  validations.size())};
  report::Table list{{"", "verdict"}};
  std::vector<const Validation*> order;
  for (const Validation& validation : validations) {
    list.rows.push_back({{validation.name, std::string{name_of(validation.verdict)}},
                         {report::Tone::Plain, tone_of(validation.verdict)}});
    order.push_back(&validation);
  }
  page.sections.push_back({"Verdicts", "", {std::move(list)}});
  add_write_up(page, validations);
  std::ranges::stable_partition(
      order, [](const Validation* validation) { return validation->verdict != Verdict::Agrees; });
  order.resize(std::min(order.size(), kMostInFull));
  for (const Validation* validation : order) {
    add_in_full(page, *validation, validation->name + " · ", report::Allowance{}.shared_by(2 * order.size()),
                interrupt);
  }
  return page;
}

}  // namespace acksim::validation
