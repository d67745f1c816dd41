#include "study/check/render.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "study/check/counterexample_file.hpp"
#include "study/explain/render.hpp"
#include "study/run/as_json.hpp"
#include "study/text/table.hpp"

namespace acksim {
namespace {

using Json = nlohmann::ordered_json;

std::string verdict_table(const CheckReport& report) {
  std::vector<text::Column> columns{{"fault", text::Align::Left}};
  for (const Property property : report.properties)
    columns.push_back({std::string{label_of(property)}, text::Align::Left});
  text::Table table{std::move(columns)};
  for (const Verdicts& row : report.verdicts) {
    std::vector<std::string> fields{std::string{row.label()}};
    for (const Property property : report.properties) fields.push_back(verdict_word(row, property));
    table.add_row(std::move(fields));
  }
  return table.render();
}

/// Leaves out the costs that are already in `told`.
std::string remedy_text(std::string_view heading, const Remedy& remedy, std::vector<std::string>& told) {
  std::string out = text::paragraph(heading);
  for (const std::string& setting : remedy.settings)
    out += "    --set " + text::printable(text::shell_word(setting)) + '\n';
  std::vector<std::string> costs = remedy.costs;
  std::erase_if(costs, [&](const std::string& cost) { return std::ranges::count(told, cost) > 0; });
  const std::string_view lead =
      costs.size() < remedy.costs.size() ? "What else it costs:\n" : "What it costs:\n";
  told.insert(told.end(), costs.begin(), costs.end());
  return costs.empty() ? out : out + std::string{lead} + text::bullets(costs);
}

std::string violation_text(const CheckReport& report, std::size_t index,
                           std::vector<std::string>& costs_told) {
  const Violation& violation = report.violations[index];
  const Counterexample& example = violation.counterexample;
  std::string out = render_heading(fmt::format("Violation {}: {}", index + 1, violation.title), '-');
  out += text::paragraph(task_list(violation.tasks), "At risk:   ");
  out += text::paragraph(label_of(violation.combinations), "Caused by: ");
  if (!violation.extent.empty()) out += text::paragraph(violation.extent, "Extent:    ");
  if (!violation.combinations.front().empty()) out += text::paragraph(example.faults, "Example:   ");
  const auto story_text = [](const Violation& one) {
    return '\n' + text::paragraph(one.counterexample.story.headline) + '\n' +
           render_steps(one.counterexample.story);
  };
  std::size_t first = 0;
  while (story_text(report.violations[first]) != story_text(violation)) ++first;
  out += first == index ? story_text(violation)
                        : fmt::format("\nThe story is that of violation {}.\n", first + 1);
  if (!violation.why_no_remedy.empty()) out += '\n' + text::paragraph(violation.why_no_remedy);
  if (!violation.remedy) return out;
  return out + '\n' +
         remedy_text("The smallest change that removes it, checked in the same way:", *violation.remedy,
                     costs_told);
}

std::string tolerated_text(const CheckReport& report, std::vector<std::string>& costs_told) {
  if (report.tolerated.empty()) return {};
  std::string out =
      '\n' + render_heading(kToleratedHeading, '-') + text::bullets(tolerated_sentences(report));
  if (report.outage_cure)
    out += '\n' + remedy_text(outage_cure_heading(report), *report.outage_cure, costs_told);
  return out;
}

bool is_by_fetch(const ToleratedLoss& loss) { return loss.by == LostBy::Fetch; }

/// Reads on from a promise that nothing is lost.
std::string exceptions_to_promise(const CheckReport& report) {
  std::vector<std::string> exceptions;
  if (std::ranges::any_of(report.tolerated, is_by_fetch))
    exceptions.emplace_back("the loss that no setting prevents");
  if (!std::ranges::all_of(report.tolerated, is_by_fetch))
    exceptions.emplace_back("what can be lost when the broker goes down");
  return exceptions.empty() ? "" : ", apart from " + text::listed(exceptions);
}

/// All but the heading.
std::string report_text(const CheckReport& report) {
  std::string out = '\n' + verdict_table(report);
  if (!report.hazards.empty()) out += "\nFrom the topology:\n";
  for (const topology::Hazard& hazard : report.hazards)
    out += text::paragraph(topology::describe(hazard), "- ");
  std::vector<std::string> costs_told;
  for (std::size_t index = 0; index < report.violations.size(); ++index) {
    out += '\n' + violation_text(report, index, costs_told);
  }
  out += tolerated_text(report, costs_told);
  if (!report.set_apart.empty()) out += "\nNot counted as lost:\n" + text::bullets(report.set_apart);
  out += "\nWhat was tried:\n" + text::bullets(report.bounds) + '\n' + text::paragraph(conclusion_of(report));
  return report.cure ? out + remedy_text(cure_heading(report), *report.cure, costs_told) : out;
}

std::string reports_text(std::span<const CheckReport> reports) {
  std::string out;
  std::vector<std::string> told;
  for (const CheckReport& report : reports) {
    std::string body = report_text(report);
    const auto same = static_cast<std::size_t>(std::ranges::find(told, body) - told.begin());
    out += (out.empty() ? "" : "\n") + render_heading(report.title);
    out += same == told.size()
               ? body
               : '\n' + text::paragraph(fmt::format("The same as for \"{}\".", reports[same].title));
    told.push_back(std::move(body));
  }
  return out;
}

std::string reports_csv(std::span<const CheckReport> reports) {
  std::string out = "cell,fault,property,holds,fewest_faults,but\n";
  for (const CheckReport& report : reports) {
    for (const Verdicts& row : report.verdicts) {
      for (const Property property : report.properties) {
        const std::optional<std::int64_t> fewest = row.fewest_faults(property);
        out += text::csv_row(std::vector<std::string>{
            report.title, std::string{row.name()}, std::string{name_of(property)}, fewest ? "false" : "true",
            fewest ? std::to_string(*fewest) : "", std::string{row.exception_to(property)}});
      }
    }
  }
  return out;
}

Json remedy_json(const std::optional<Remedy>& remedy) {
  return remedy ? Json{{"settings", remedy->settings}, {"costs", remedy->costs}} : Json{};
}

Json violation_json(const Violation& violation) {
  Json combinations = Json::array();
  for (const auto& combination : violation.combinations) {
    combinations.push_back(Json::array());
    for (const FaultKind kind : combination) combinations.back().push_back(name_of(kind));
  }
  return {{"name", violation.counterexample.name},
          {"property", name_of(violation.property)},
          {"tasks", violation.tasks},
          {"extent", violation.extent.empty() ? Json{} : Json(violation.extent)},
          {"combinations", std::move(combinations)},
          {"faults", violation.counterexample.faults},
          {"story", to_json(violation.counterexample.story)},
          {"scenario", counterexample_file(violation)},
          {"remedy", remedy_json(violation.remedy)}};
}

Json report_json(const CheckReport& report) {
  Json json{{"name", report.title},
            {"passed", report.passed()},
            {"complete", report.complete},
            {"faults", report.faults},
            {"runs", report.runs}};
  for (const Property property : report.properties)
    json["holds"][std::string{name_of(property)}] = report.holds(property);
  for (const char* list : {"verdicts", "hazards", "violations", "tolerated"}) json[list] = Json::array();
  for (const Verdicts& row : report.verdicts) {
    for (const Property property : report.properties) {
      const std::optional<std::int64_t> fewest = row.fewest_faults(property);
      const std::string_view but = row.exception_to(property);
      json["verdicts"].push_back({{"fault", row.name()},
                                  {"property", name_of(property)},
                                  {"holds", !fewest},
                                  {"fewest_faults", fewest ? Json(*fewest) : Json{}},
                                  {"but", but.empty() ? Json{} : Json(but)}});
    }
  }
  for (const topology::Hazard& hazard : report.hazards) {
    json["hazards"].push_back(
        {{"kind", name_of(hazard.kind)}, {"problem", hazard.problem}, {"remedy", hazard.remedy}});
  }
  for (const Violation& violation : report.violations)
    json["violations"].push_back(violation_json(violation));
  for (const auto& [by, violation] : report.tolerated)
    json["tolerated"].emplace_back(violation_json(violation))["by"] = name_of(by);
  json["outage_cure"] = remedy_json(report.outage_cure);
  json["unknown"] = report.unknown.empty() ? Json{} : Json(report.unknown);
  json["set_apart"] = report.set_apart;
  json["cure"] = remedy_json(report.cure);
  json["bounds"] = report.bounds;
  return json;
}

}  // namespace

std::string verdict_word(const Verdicts& row, Property property) {
  const std::optional<std::int64_t> fewest = row.fewest_faults(property);
  if (!fewest) return std::string{row.exception_to(property).empty() ? "holds" : row.exception_to(property)};
  if (*fewest == 0 && row.kind) return "fails anyway";
  return *fewest <= 1 ? "FAILS" : fmt::format("FAILS with {} faults", *fewest);
}

std::string task_list(std::span<const std::string> tasks) {
  constexpr std::size_t kMostNamed = 8;
  if (tasks.size() <= kMostNamed) return text::listed(tasks);
  std::vector<std::string> named{tasks.begin(), tasks.begin() + kMostNamed - 1};
  named.push_back(text::number(tasks.size() - named.size()) + " more");
  return text::listed(named);
}

std::string cure_heading(const CheckReport& report) {
  if (std::ranges::any_of(report.violations, &Violation::is_stated_failure))
    return "Only the stated failures remain with:";
  if (!report.tolerated.empty() || !report.unknown.empty()) return "No violation remains with:";
  return report.properties.size() == kProperties.size() ? "All three properties hold with:"
                                                        : "Every checked property holds with:";
}

std::vector<std::string> tolerated_sentences(const CheckReport& report) {
  std::vector<std::string> sentences;
  for (const auto& [by, loss] : report.tolerated) {
    sentences.push_back(
        fmt::format("{} ({}). {}{}{}",
                    by == LostBy::Fetch ? "On the way to a worker" : fmt::format("By the {}", name_of(by)),
                    label_of(loss.combinations), loss.counterexample.story.headline,
                    loss.why_no_remedy.empty() ? "" : " ", loss.why_no_remedy));
  }
  if (!std::ranges::all_of(report.tolerated, is_by_fetch))
    sentences.emplace_back(
        "With --strict, what the publisher and the broker lose fails the check, and each loss is told step "
        "by step.");
  return sentences;
}

std::string outage_cure_heading(const CheckReport& report) {
  const bool leaves_some = std::ranges::any_of(
      report.tolerated, [](const ToleratedLoss& loss) { return !loss.violation.why_no_remedy.empty(); });
  return fmt::format("These settings prevent {}:", leaves_some ? "the other losses" : "them");
}

std::string conclusion_of(const CheckReport& report) {
  std::vector<std::string> broken;
  std::set<std::string> at_risk;
  for (const Violation& violation : report.violations) {
    if (std::ranges::count(broken, violation.title) == 0) broken.push_back(violation.title);
    at_risk.insert(violation.tasks.begin(), violation.tasks.end());
  }
  if (!report.hazards.empty())
    broken.push_back("the topology has " + text::counted(report.hazards.size(), "hazard"));
  if (!broken.empty()) {
    const std::vector<std::string> tasks{at_risk.begin(), at_risk.end()};
    return fmt::format("Failed: {}.{}", text::listed(broken),
                       tasks.empty() ? "" : fmt::format(" At risk: {}.", task_list(tasks)));
  }
  const std::string faults = text::counted(report.faults, "fault");
  if (!report.complete)
    return fmt::format("Undecided: with up to {} no violation was found, but the search did not finish.",
                       faults);
  if (!report.unknown.empty())
    return fmt::format("Undecided: with up to {} no violation was found, but {}.", faults, report.unknown);
  std::vector<std::string> promises;
  for (const Property property : report.properties) promises.emplace_back(promise_of(property));
  if (promises.size() > 2) promises[promises.size() - 2] += ',';
  return fmt::format("Passed{}: with up to {}, {}{}.",
                     report.tasks.empty() ? "" : " for " + task_list(report.tasks), faults,
                     text::listed(promises), exceptions_to_promise(report));
}

Json to_json(std::span<const CheckReport> reports) {
  Json cells = Json::array();
  for (const CheckReport& report : reports) cells.push_back(report_json(report));
  return {{"passed", std::ranges::all_of(reports, &CheckReport::passed)}, {"cells", std::move(cells)}};
}

std::string render(std::span<const CheckReport> reports, text::Format format) {
  if (format == text::Format::Json) return json_page(to_json(reports));
  return format == text::Format::Csv ? reports_csv(reports) : reports_text(reports);
}

}  // namespace acksim
