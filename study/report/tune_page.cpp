#include "study/report/tune_page.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "study/simulation/simulation.hpp"
#include "study/tune/code.hpp"
#include "study/tune/wording.hpp"

namespace acksim::report {
namespace {

constexpr std::size_t kMostTuningsInFull = 8;

Table headed_table(const tune::Rows& rows) {
  Table table;
  if (!rows.empty()) table.columns = rows.front();
  for (std::size_t row = 1; row < rows.size(); ++row) table.rows.push_back({rows[row]});
  return table;
}

std::string answer_of(const Tuning& tuning) {
  if (tuning.answer) return tune::as_assignments(tuning.answer->setting.parameters);
  if (!tuning.closest) return "No setting is feasible.";
  return fmt::format("No setting is feasible. The closest is {} ({}).",
                     tune::as_assignments(tuning.closest->parameters), tuning.closest->objection);
}

Front front_of(const Tuning& tuning) {
  if (tuning.front_axes.size() != 2) return {};
  Front front{tuning.front_axes[0], tuning.front_axes[1]};
  for (const TunedSetting& setting : tuning.front) {
    if (!std::isfinite(setting.place.at(0)) || !std::isfinite(setting.place.at(1))) continue;
    const std::string name = tune::as_assignments(setting.parameters);
    front.points.push_back(
        {name, setting.place[0], setting.place[1], setting.objection.empty(), name == answer_of(tuning)});
  }
  return front;
}

Section timeline_of(const Document& document, const Tuning& tuning, const TunedSetting& setting,
                    const Allowance& allowance, const std::atomic<bool>* interrupt) {
  const Scenario scenario = document.cell(tuning.cell, setting.parameters).scenario;
  Panel panel = panel_of(scenario, {1, Simulation{scenario, interrupt}.run(1)}, allowance, interrupt);
  panel.name = tuning.answer ? "The answer" : "The closest setting";
  if (is_random(scenario)) panel.caption = "replication 1";
  return {"Timeline", "", {Timelines{{std::move(panel)}}}};
}

}  // namespace

Page tune_page(const Document& document, std::span<const Tuning> tunings,
               const std::atomic<bool>* interrupt) {
  Page page{.command = "tune"};
  if (tunings.empty()) return page;
  page.title = tunings.front().title;
  page.about = tune::question_sentence(tunings.front());
  const auto answered =
      std::ranges::count_if(tunings, [](const Tuning& tuning) { return tuning.answer.has_value(); });
  page.verdict.tone = answered == std::ssize(tunings) ? Tone::Good : Tone::Bad;
  if (tunings.size() == 1) {
    page.verdict.text = (answered == 1 ? "Answer: " : "") + answer_of(tunings.front());
  } else {
    page.verdict.text = fmt::format("{} of {} cells have an answer.", answered, tunings.size());
    Notes answers;
    for (const Tuning& tuning : tunings) answers.notes.push_back({tuning.name + ":", answer_of(tuning)});
    page.sections.push_back({"Answers", "", {std::move(answers)}});
  }

  const std::span in_full = tunings.first(std::min(tunings.size(), kMostTuningsInFull));
  for (const Tuning& tuning : in_full) {
    std::vector<Section> sections{
        {tuning.answer ? "The answer" : "The closest setting",
         "",
         {headed_table(tune::figure_rows(tuning)), notes_of(tune::closing_sentences(tuning))}}};
    if (tuning.answer && !tuning.answer->code.empty())
      sections.back().blocks.emplace_back(Code{"To paste", tuning.answer->code});
    if (!tuning.opening.empty())
      sections.insert(sections.begin(), Section{"In short", "", {notes_of(tuning.opening)}});
    if (tuning.front.size() > 1) {
      sections.push_back({"The trade-off",
                          tune::front_heading(tuning),
                          {front_of(tuning), headed_table(tune::front_rows(tuning))}});
    }
    if (tuning.answer || tuning.closest) {
      const TunedSetting& setting = tuning.answer ? tuning.answer->setting : *tuning.closest;
      sections.push_back(
          timeline_of(document, tuning, setting, Allowance{}.shared_by(in_full.size()), interrupt));
    }
    for (Section& section : sections) {
      if (tunings.size() > 1) section.title = tuning.name + " · " + section.title;
      page.sections.push_back(std::move(section));
    }
  }
  return page;
}

}  // namespace acksim::report
