#include "study/report/check_page.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "study/check/render.hpp"
#include "study/simulation/simulation.hpp"
#include "study/text/words.hpp"

namespace acksim::report {
namespace {

constexpr std::size_t kMostCounterexamplesDrawn = 40;

Table verdicts_of(const CheckReport& report) {
  Table table{.columns = {"fault"}};
  for (const Property property : report.properties) table.columns.emplace_back(label_of(property));
  for (const Verdicts& verdicts : report.verdicts) {
    Table::Row row{{std::string{verdicts.label()}}, {Tone::Plain}};
    for (const Property property : report.properties) {
      row.cells.push_back(verdict_word(verdicts, property));
      const Tone unbroken =
          report.complete && verdicts.exception_to(property).empty() ? Tone::Good : Tone::Plain;
      row.tones.push_back(verdicts.fewest_faults(property) ? Tone::Bad : unbroken);
    }
    table.rows.push_back(std::move(row));
  }
  return table;
}

void add_remedy(Section& section, std::string heading, const Remedy& remedy) {
  Code settings{std::move(heading)};
  for (const std::string& setting : remedy.settings)
    settings.text += "--set " + text::shell_word(setting) + '\n';
  Notes costs = notes_of(remedy.costs);
  if (!costs.notes.empty()) costs.notes.front().label = "What it costs:";
  section.blocks.insert(section.blocks.end(), {settings, costs});
}

Notes summary_of(const Violation& violation) {
  Notes summary{
      .notes = {{"At risk:", task_list(violation.tasks)}, {"Caused by:", label_of(violation.combinations)}}};
  if (!violation.extent.empty()) summary.notes.push_back({"Extent:", violation.extent});
  if (!violation.combinations.front().empty())
    summary.notes.push_back({"Example:", violation.counterexample.faults});
  return summary;
}

/// For a counterexample that gets no timeline.
Notes story_in_words(const Story& story) {
  Notes told = notes_of({story.headline});
  for (const Step& step : story.steps) {
    told.notes.push_back(
        {text::instant(step.time), step.setting.empty() ? step.text : step.text + " [" + step.setting + "]"});
  }
  return told;
}

Timelines timeline_of(const Counterexample& example, const Allowance& allowance,
                      const std::atomic<bool>* interrupt) {
  const std::int64_t replication = example.scenario.replications;
  const NotableRun run{replication, Simulation{example.scenario, interrupt}.run(replication)};
  Panel panel = panel_of(example.scenario, run, allowance, interrupt);
  std::erase_if(panel.stories, [&](const Story& story) { return story.message == example.story.message; });
  panel.stories.push_back(example.story);
  return {.panels = {std::move(panel)}, .message = example.story.message};
}

}  // namespace

Page check_page(const std::string& title, std::span<const CheckReport> cases,
                const std::atomic<bool>* interrupt) {
  Page page{.command = "check", .title = title};
  if (cases.size() == 1 && cases.front().title != title) page.about = "Case: " + cases.front().title;
  const auto passed = std::ranges::count_if(cases, &CheckReport::passed);
  page.verdict = {passed == std::ssize(cases) ? Tone::Good : Tone::Bad,
                  cases.size() == 1 ? conclusion_of(cases.front())
                                    : fmt::format("{} of {} cases passed.", passed, cases.size())};
  std::size_t violations = 0;
  for (const CheckReport& report : cases) violations += report.violations.size();
  const Allowance allowance =
      Allowance{}.shared_by(std::clamp<std::size_t>(violations, 1, kMostCounterexamplesDrawn));
  std::size_t drawn = 0;
  for (const CheckReport& report : cases) {
    const std::string prefix = cases.size() > 1 ? report.title + ": " : "";
    Notes hazards;
    for (const topology::Hazard& hazard : report.hazards)
      hazards.notes.push_back({"From the topology:", topology::describe(hazard)});
    Section verdicts{cases.size() > 1 ? report.title : "Verdicts",
                     cases.size() > 1 ? conclusion_of(report) : "",
                     {verdicts_of(report), hazards}};
    if (report.cure) add_remedy(verdicts, cure_heading(report), *report.cure);
    page.sections.push_back(std::move(verdicts));

    for (std::size_t index = 0; index < report.violations.size(); ++index) {
      const Violation& violation = report.violations[index];
      const Counterexample& example = violation.counterexample;
      Section section{
          fmt::format("{}Violation {}: {}", prefix, index + 1, violation.title), "", {summary_of(violation)}};
      if (drawn++ < kMostCounterexamplesDrawn) {
        section.blocks.emplace_back(timeline_of(example, allowance, interrupt));
      } else {
        section.blocks.emplace_back(story_in_words(example.story));
      }
      if (!violation.why_no_remedy.empty()) section.blocks.emplace_back(notes_of({violation.why_no_remedy}));
      if (const std::optional<Remedy>& remedy = violation.remedy)
        add_remedy(section, "The smallest change that removes it, checked in the same way:", *remedy);
      page.sections.push_back(std::move(section));
    }

    if (!report.tolerated.empty()) {
      Section losses{prefix + std::string{kToleratedHeading}, "", {notes_of(tolerated_sentences(report))}};
      if (report.outage_cure) add_remedy(losses, outage_cure_heading(report), *report.outage_cure);
      page.sections.push_back(std::move(losses));
    }
    Notes apart = notes_of(report.set_apart);
    for (Notes::Note& note : apart.notes) note.label = "Not counted as lost:";
    page.sections.push_back({prefix + "What was tried", "", {notes_of(report.bounds), apart}});
  }
  return page;
}

}  // namespace acksim::report
