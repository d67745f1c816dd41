#include "study/tune/tune.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/format.h>

#include "study/simulation/simulation.hpp"
#include "study/text/words.hpp"
#include "study/topology/hazards.hpp"
#include "study/tune/code.hpp"
#include "study/tune/opening.hpp"
#include "study/tune/search.hpp"
#include "study/tune/table.hpp"

namespace acksim {
namespace {

struct CellToTune {
  std::size_t index;
  std::string name;
};

bool is_varied(const TuneTable& table, const std::string& path) {
  return std::ranges::count(table.vary, path, &Axis::path) > 0;
}

/// The cell as written or, if it is only valid with the varied keys set, with their first valid values.
Cell readable_cell(const Document& document, std::size_t index, const TuneTable& table) {
  try {
    return document.cell(index);
  } catch (const InputError&) {
    const tune::Question question{document, index, table};
    return question.cell(question.first_valid());
  }
}

/// Cells that differ only in what is varied anyway ask the same question.
std::vector<CellToTune> cells_to_tune(const Document& document, const TuneTable& table,
                                      const TuneOptions& options) {
  if (options.only) {
    const std::size_t index = document.find_cell(*options.only);
    return {{index, readable_cell(document, index, table).name}};
  }
  if (document.cell_count() > TuneOptions::kMostCells) {
    throw InputError{
        {document.name()},
        fmt::format("{} are too many to tune one by one", text::counted(document.cell_count(), "cell")),
        fmt::format("sweep at most {}, or pick one with --case", text::number(TuneOptions::kMostCells))};
  }
  std::vector<CellToTune> cells;
  std::map<std::string, std::size_t> seen;
  for (std::size_t index = 0; index < document.cell_count(); ++index) {
    Cell cell = readable_cell(document, index, table);
    const auto varied = std::erase_if(
        cell.parameters, [&](const Parameter& parameter) { return is_varied(table, parameter.path); });
    const std::string rest = tune::as_assignments(cell.parameters);
    const auto [known, is_new] = seen.try_emplace(rest, cells.size());
    if (is_new) cells.push_back({index, cell.name});
    if (varied > 0 || !is_new)
      cells[known->second].name = cell.scenario.title + (rest.empty() ? "" : ": " + rest);
  }
  return cells;
}

/// Sentences on what the answer does not promise.
void add_cautions(const Scenario& scenario, const tune::Question& question, const TunedAnswer& answer,
                  std::vector<std::string>& notes) {
  for (const auto& [metric, line] : question.requirements) {
    if (answer.confirmation.empty() || question.metrics[metric].unit == Unit::Count) continue;
    const Estimate& fresh = answer.confirmation[metric];
    if (std::isnan(fresh.low) || (line.bound.holds(fresh.low) && line.bound.holds(fresh.high))) continue;
    notes.push_back(fmt::format(
        "The margin is thin: the 95% interval of {} reaches past its bound. More replications would tell.",
        line.metric));
  }
  if (is_random(scenario) && scenario.replications == 1) {
    notes.emplace_back(
        "The search judged each setting by one run, so chance may have ruled out a better one. Give it "
        "--replications.");
  }
  for (const topology::Hazard& hazard : topology::find_hazards(scenario)) {
    notes.push_back(fmt::format("With this answer, {}.", describe(hazard)));
  }
}

void describe_question(const tune::Question& question, Tuning& tuning) {
  for (std::size_t goal = 0; goal < question.goals.size(); ++goal) {
    tuning.goals.push_back(
        fmt::format("{} {}", question.goals[goal].sign > 0 ? "least" : "most", question.goals[goal].name));
    if (goal >= 2 || question.goals.size() < 2) continue;
    const std::optional<std::size_t> metric = question.goals[goal].metric;
    tuning.front_axes.push_back(metric ? question.metrics[*metric] : MetricName{question.goals[goal].name});
  }
  for (const tune::Requirement& requirement : question.requirements)
    tuning.require.push_back(requirement.line);
  tuning.metrics = question.metrics;
}

}  // namespace

std::vector<Tuning> tune_settings(const Document& document, const TuneOptions& options) {
  const TuneTable table = tune::table_in_force(document, options);
  Document base = document;
  if (std::ranges::all_of(document.axes(), [&](const Axis& axis) { return is_varied(table, axis.path); }))
    base.erase("sweep");

  const std::size_t combinations = document.cell_count() / base.cell_count();

  const std::vector<CellToTune> cells = cells_to_tune(base, table, options);
  std::vector<tune::Question> questions;
  questions.reserve(cells.size());
  for (const CellToTune& cell : cells) questions.emplace_back(base, cell.index, table);

  std::vector<Tuning> tunings;
  for (const tune::Question& question : questions) {
    const auto progress = [&](std::size_t done) {
      if (!options.progress) return;
      options.progress(static_cast<double>(tunings.size() * question.settings() + done),
                       static_cast<double>(cells.size() * question.settings()));
    };
    std::optional<Tuning> tuning = tune::search(question, options, progress);
    if (!tuning) break;
    const CellToTune& cell = cells[tunings.size()];
    const Scenario scenario = tuning->answer
                                  ? base.cell(cell.index, tuning->answer->setting.parameters).scenario
                                  : question.cell(question.first_valid()).scenario;
    tuning->title = scenario.title;
    tuning->name = cell.name;
    tuning->cell = cell.index * combinations;
    tuning->replications = is_random(scenario) ? scenario.replications : 1;
    describe_question(question, *tuning);
    if (tuning->answer) add_cautions(scenario, question, *tuning->answer, tuning->notes);
    tuning->opening = tune::opening_sentences(question, *tuning, scenario);
    tunings.push_back(std::move(*tuning));
  }
  return tunings;
}

bool all_feasible(const std::vector<Tuning>& tunings) {
  return std::ranges::all_of(tunings, [](const Tuning& tuning) { return tuning.answer.has_value(); });
}

Expectation parse_requirement(std::string_view text, std::string_view option) {
  const Origin origin{fmt::format("{} {}", option, excerpt(text))};
  try {
    auto [metric, bound] = parse_metric_bound(text);
    return {std::move(metric), std::move(bound), origin};
  } catch (const InputError& error) {
    throw error.at(origin);
  }
}

}  // namespace acksim
