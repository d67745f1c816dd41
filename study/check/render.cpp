#include "study/check/render.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "models/scenario/writer.hpp"
#include "study/explain/render.hpp"
#include "study/run/as_json.hpp"
#include "study/text/output.hpp"
#include "study/text/table.hpp"

namespace acksim {
namespace {

using Json = nlohmann::ordered_json;

std::string verdict_table(const CheckReport& report) {
  std::vector<text::Column> columns{{"fault", text::Align::Left}};
  for (const Property property : kProperties)
    columns.push_back({std::string{label_of(property)}, text::Align::Left});
  text::Table table{std::move(columns)};
  for (const Verdicts& row : report.verdicts) {
    std::vector<std::string> fields{row.kind ? std::string{label_of(*row.kind)} : "none"};
    for (const Property property : kProperties) fields.push_back(verdict_word(row, property));
    table.add_row(std::move(fields));
  }
  return table.render();
}

std::string bullets(std::span<const std::string> sentences, std::string_view lead = "- ") {
  std::string out;
  for (const std::string& sentence : sentences) out += text::paragraph(sentence, lead);
  return out;
}

/// Costs that `told` has are not told again.
std::string remedy_text(std::string_view heading, const Remedy& remedy, std::vector<std::string>& told) {
  std::string out = text::paragraph(heading);
  for (const std::string& setting : remedy.settings) out += "    --set " + text::printable(setting) + '\n';
  std::vector<std::string> costs = remedy.costs;
  std::erase_if(costs, [&](const std::string& cost) { return std::ranges::count(told, cost) > 0; });
  const std::string_view lead =
      costs.size() < remedy.costs.size() ? "Beside the costs above:\n" : "What it costs:\n";
  told.insert(told.end(), costs.begin(), costs.end());
  return costs.empty() ? out : out + std::string{lead} + bullets(costs);
}

std::string violation_text(const CheckReport& report, std::size_t index,
                           std::vector<std::string>& costs_told) {
  const Violation& violation = report.violations[index];
  const Counterexample& example = violation.counterexample;
  std::string out = render_heading(fmt::format("Violation {}: {}", index + 1, violation.title), '-');
  out += text::paragraph(label_of(violation.combinations), "By:      ");
  if (!violation.combinations.front().empty()) out += text::paragraph(example.faults, "Example: ");
  const auto story_text = [](const Violation& one) {
    return '\n' + text::paragraph(one.counterexample.story.headline) + '\n' +
           render_steps(one.counterexample.story);
  };
  std::size_t first = 0;
  while (story_text(report.violations[first]) != story_text(violation)) ++first;
  out += first == index ? story_text(violation)
                        : fmt::format("\nThe story is that of violation {}.\n", first + 1);
  if (violation.remedy)
    return out + '\n' +
           remedy_text("The smallest change that removes it, checked in the same way:", *violation.remedy,
                       costs_told);
  return report.sought_remedies ? out + "\nNone of the changes of settings that check knows removes it.\n"
                                : out;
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
  if (!report.set_apart.empty()) out += "\nNot counted as lost:\n" + bullets(report.set_apart);
  out += "\nBounds:\n" + bullets(report.bounds) + '\n' + text::paragraph(conclusion_of(report));
  return report.cure ? out + remedy_text("All three properties hold with:", *report.cure, costs_told) : out;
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
  std::string out = "cell,fault,property,holds,fewest_faults\n";
  for (const CheckReport& report : reports) {
    for (const Verdicts& row : report.verdicts) {
      for (const Property property : kProperties) {
        const std::optional<std::int64_t> fewest = row.broken_by.at(static_cast<std::size_t>(property));
        out += text::csv_row(std::vector<std::string>{
            report.title, std::string{row.kind ? name_of(*row.kind) : "none"}, std::string{name_of(property)},
            fewest ? "false" : "true", fewest ? std::to_string(*fewest) : ""});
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
  for (const Property property : kProperties)
    json["holds"][std::string{name_of(property)}] = report.holds(property);
  for (const char* list : {"verdicts", "hazards", "violations"}) json[list] = Json::array();
  for (const Verdicts& row : report.verdicts) {
    for (const Property property : kProperties) {
      const std::optional<std::int64_t> fewest = row.broken_by.at(static_cast<std::size_t>(property));
      json["verdicts"].push_back({{"fault", row.kind ? name_of(*row.kind) : "none"},
                                  {"property", name_of(property)},
                                  {"holds", !fewest},
                                  {"fewest_faults", fewest ? Json(*fewest) : Json{}}});
    }
  }
  for (const topology::Hazard& hazard : report.hazards) {
    json["hazards"].push_back(
        {{"kind", name_of(hazard.kind)}, {"problem", hazard.problem}, {"remedy", hazard.remedy}});
  }
  for (const Violation& violation : report.violations)
    json["violations"].push_back(violation_json(violation));
  json["set_apart"] = report.set_apart;
  json["cure"] = remedy_json(report.cure);
  json["bounds"] = report.bounds;
  return json;
}

std::string comment(std::string_view sentences) {
  std::string out;
  for (const std::string& line : text::lines_of(sentences, text::kPageWidth - 2)) out += "# " + line + '\n';
  return out;
}

}  // namespace

std::string verdict_word(const Verdicts& row, Property property) {
  const std::optional<std::int64_t> fewest = row.broken_by.at(static_cast<std::size_t>(property));
  if (!fewest) return "holds";
  if (*fewest == 0 && row.kind) return "fails anyway";
  return *fewest <= 1 ? "FAILS" : fmt::format("FAILS with {} faults", *fewest);
}

std::string conclusion_of(const CheckReport& report) {
  std::vector<std::string> broken;
  for (const Property property : kProperties) {
    if (std::ranges::count(report.violations, property, &Violation::property) > 0)
      broken.emplace_back(broken_words(property));
  }
  if (!report.hazards.empty())
    broken.push_back("the topology has " + text::counted(static_cast<double>(report.hazards.size()), "flaw"));
  if (!broken.empty()) return fmt::format("Failed: {}.", text::listed(broken));
  const std::string faults = text::counted(static_cast<double>(report.faults), "fault");
  if (!report.complete)
    return fmt::format("Undecided: nothing goes wrong with up to {}, but the search did not finish.", faults);
  return fmt::format(
      "Passed: with up to {}, nothing is lost, no effect is applied twice, and every task ends.", faults);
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

std::string counterexample_file(const Violation& violation) {
  const Counterexample& example = violation.counterexample;
  return comment(fmt::format("A counterexample from `acksim check`: {}.", example.faults)) +
         comment(example.story.headline) + "#\n" +
         comment(fmt::format(
             "It differs from its source: the workload is cut down, the faults are those of the check, "
             "dead workers are restarted, and `until` is ignored. `acksim run` replays it, and "
             "`acksim explain --message {}` tells the story.",
             example.story.message)) +
         '\n' + to_toml(example.scenario);
}

std::vector<std::filesystem::path> save_counterexamples(std::span<const CheckReport> reports,
                                                        const std::filesystem::path& folder,
                                                        std::span<const std::filesystem::path> inputs) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error)
    throw OutputError{fmt::format("cannot make the folder {}: {}", folder.string(), error.message())};
  std::vector<std::filesystem::path> paths;
  std::vector<std::string> texts;
  for (std::size_t index = 0; index < reports.size(); ++index) {
    const std::string prefix = reports.size() > 1 ? fmt::format("case-{}-", index + 1) : "";
    for (const Violation& violation : reports[index].violations) {
      paths.push_back(folder / (prefix + violation.counterexample.name + ".toml"));
      texts.push_back(counterexample_file(violation));
      refuse_to_overwrite(paths.back(), inputs);
    }
  }
  for (std::size_t index = 0; index < paths.size(); ++index) write_file(paths[index], texts[index], inputs);
  return paths;
}

}  // namespace acksim
