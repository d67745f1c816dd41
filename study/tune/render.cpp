#include "study/tune/render.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "study/run/as_json.hpp"
#include "study/run/digest.hpp"
#include "study/text/table.hpp"
#include "study/tune/code.hpp"

namespace acksim {
namespace {

using Json = nlohmann::ordered_json;

std::string question_text(const Tuning& tuning) {
  std::vector<std::string> bounds;
  bounds.reserve(tuning.require.size());
  for (const Expectation& line : tuning.require)
    bounds.push_back(fmt::format("{} {}", line.metric, line.bound.text));
  return text::paragraph(fmt::format("The {}{}.", fmt::join(tuning.goals, ", then the "),
                                     bounds.empty() ? "" : ", with " + text::listed(bounds)));
}

std::string figures_table(const Tuning& tuning, const TunedSetting& setting, const TunedAnswer* answer) {
  if (tuning.metrics.empty()) return {};
  const bool confirmed = answer != nullptr && !answer->confirmation.empty();
  const auto runs = [](std::int64_t count, std::string_view noun) {
    return text::counted(static_cast<double>(count), noun);
  };
  std::vector<text::Column> columns{
      {"", text::Align::Left}, {"required"}, {runs(tuning.replications, "run")}};
  if (confirmed) columns.push_back({runs(answer->fresh_replications, "fresh run")});
  text::Table table{std::move(columns)};
  for (std::size_t index = 0; index < tuning.metrics.size(); ++index) {
    const auto& [name, unit] = tuning.metrics[index];
    const auto line = std::ranges::find(tuning.require, name, &Expectation::metric);
    std::vector<std::string> row{name, line == tuning.require.end() ? "" : line->bound.text,
                                 describe(setting.figures[index], unit)};
    if (confirmed) row.push_back(describe(answer->confirmation[index], unit));
    table.add_row(std::move(row));
  }
  return "\n" + table.render();
}

std::string front_table(const Tuning& tuning) {
  constexpr std::ptrdiff_t kMostRows = 12;
  if (tuning.front.size() < 2) return {};
  std::vector<text::Column> columns;
  for (const Parameter& parameter : tuning.front.front().parameters) columns.push_back({parameter.path});
  for (const MetricName& metric : tuning.metrics) columns.push_back({metric.name});
  columns.push_back({"", text::Align::Left});

  const auto is_answer = [&](const TunedSetting& point) {
    return tuning.answer && std::ranges::equal(point.parameters, tuning.answer->setting.parameters, {},
                                               &Parameter::value, &Parameter::value);
  };
  const std::ptrdiff_t rows = std::min(std::ssize(tuning.front), kMostRows);
  const std::ptrdiff_t centre = std::ranges::find_if(tuning.front, is_answer) - tuning.front.begin();
  const std::ptrdiff_t first =
      std::clamp<std::ptrdiff_t>(centre - kMostRows / 3, 0, std::ssize(tuning.front) - rows);
  text::Table table{std::move(columns)};
  for (const TunedSetting& point :
       std::span{tuning.front}.subspan(static_cast<std::size_t>(first), static_cast<std::size_t>(rows))) {
    std::vector<std::string> row;
    for (const Parameter& parameter : point.parameters) row.push_back(to_text(parameter.value));
    for (std::size_t metric = 0; metric < tuning.metrics.size(); ++metric) {
      row.push_back(text::quantity(point.figures[metric].mean, tuning.metrics[metric].unit));
    }
    row.push_back(is_answer(point) ? "<- the answer" : point.objection);
    table.add_row(std::move(row));
  }
  const bool whole = tuning.effort.in_full == tuning.effort.settings;
  const std::string part =
      rows < std::ssize(tuning.front) ? fmt::format(" ({} of its {} points)", rows, tuning.front.size()) : "";
  return "\n" +
         text::paragraph(fmt::format("The front of {}{}{}", fmt::join(tuning.front_axes, " against "),
                                     whole ? "" : ", among the settings run in full", part)) +
         table.render();
}

std::string effort_text(const TuneEffort& effort) {
  const auto number = [](auto count) { return text::number(static_cast<double>(count)); };
  const std::string settings = text::counted(static_cast<double>(effort.settings), "setting");
  if (effort.in_full == effort.settings) return fmt::format("Ran each of {} in full.", settings);
  return fmt::format(
      "Of {}, {} ran in full, {} stopped once they could not win, and {} needed no run: {} messages, {} of "
      "an enumeration.",
      settings, number(effort.in_full), number(effort.cut_short),
      number(effort.settings - effort.in_full - effort.cut_short), number(effort.messages),
      text::percent(static_cast<double>(effort.messages) / static_cast<double>(effort.enumeration)));
}

std::string tuning_table(const Tuning& tuning) {
  std::string out = text::paragraph(tuning.name) + question_text(tuning) + "\n";
  std::vector<std::string> sentences = tuning.notes;
  if (const auto& answer = tuning.answer) {
    out += text::paragraph(tuner::as_assignments(answer->setting.parameters), "Answer: ") +
           figures_table(tuning, answer->setting, &*answer);
    if (!answer->checked.empty()) {
      sentences.insert(
          sentences.begin(),
          fmt::format("check confirms it: {}, with up to {} at any point.", text::listed(answer->checked),
                      text::counted(static_cast<double>(answer->checked_faults), "fault")));
    }
  } else {
    out += "No setting is feasible.\n";
    if (const auto& closest = tuning.closest) {
      out += text::paragraph(
                 fmt::format("{} ({})", tuner::as_assignments(closest->parameters), closest->objection),
                 "Closest: ") +
             figures_table(tuning, *closest, nullptr);
    }
  }
  out += front_table(tuning) + "\n";
  sentences.push_back(effort_text(tuning.effort));
  for (const std::string& sentence : sentences) out += text::paragraph(sentence, "- ");
  if (!tuning.answer) return out;
  if (!tuning.answer->code.empty()) out += "\n" + tuning.answer->code;
  return out + fmt::format("\n# acksim: {}\n", tuner::as_options(tuning.answer->setting.parameters));
}

Json figures_json(const Tuning& tuning, const std::vector<Estimate>& figures) {
  Json json = Json::object();
  for (std::size_t metric = 0; metric < figures.size(); ++metric)
    json[tuning.metrics[metric].name] = as_json(figures[metric]);
  return json;
}

Json setting_json(const Tuning& tuning, const TunedSetting& setting) {
  return {{"parameters", as_json(setting.parameters)},
          {"metrics", figures_json(tuning, setting.figures)},
          {"objection", setting.objection.empty() ? Json{} : Json(setting.objection)}};
}

Json answer_json(const Tuning& tuning, const TunedAnswer& answer) {
  Json json = setting_json(tuning, answer.setting);
  json.erase("objection");
  json["confirmation"] = answer.confirmation.empty()
                             ? Json{}
                             : Json{{"seed", answer.fresh_seed},
                                    {"replications", answer.fresh_replications},
                                    {"metrics", figures_json(tuning, answer.confirmation)}};
  json["check"] =
      answer.checked.empty() ? Json{} : Json{{"holds", answer.checked}, {"faults", answer.checked_faults}};
  json["code"] = answer.code;
  return json;
}

Json tuning_json(const Tuning& tuning) {
  Json require = Json::object();
  for (const Expectation& line : tuning.require) require[line.metric] = line.bound.text;
  Json front = Json::array();
  for (const TunedSetting& point : tuning.front) front.push_back(setting_json(tuning, point));
  const TuneEffort& effort = tuning.effort;
  return {{"name", tuning.name},
          {"goals", tuning.goals},
          {"require", std::move(require)},
          {"replications", tuning.replications},
          {"answer", tuning.answer ? answer_json(tuning, *tuning.answer) : Json{}},
          {"closest", tuning.closest ? setting_json(tuning, *tuning.closest) : Json{}},
          {"front_axes", tuning.front_axes},
          {"front", std::move(front)},
          {"notes", tuning.notes},
          {"effort",
           {{"settings", effort.settings},
            {"in_full", effort.in_full},
            {"cut_short", effort.cut_short},
            {"messages", effort.messages},
            {"enumeration_messages", effort.enumeration}}}};
}

/// Every cell varies the same keys and watches the same metrics.
std::string tunings_csv(std::span<const Tuning> tunings) {
  std::string out;
  for (const Tuning& tuning : tunings) {
    const auto add = [&](std::string_view role, const TunedSetting& setting,
                         const std::vector<Estimate>& figures) {
      if (out.empty()) {
        std::vector<std::string> header{"cell", "role"};
        for (const Parameter& parameter : setting.parameters) header.push_back(parameter.path);
        for (const MetricName& metric : tuning.metrics)
          header.insert(header.end(), {metric.name, metric.name + "_low", metric.name + "_high"});
        header.emplace_back("objection");
        out = text::csv_row(header);
      }
      out += fmt::format("{},{},", text::csv_text(tuning.name), role);
      for (const Parameter& parameter : setting.parameters)
        out += text::csv_text(to_text(parameter.value)) + ",";
      for (const Estimate& figure : figures) {
        out += fmt::format("{},{},{},", text::csv_number(figure.mean), text::csv_number(figure.low),
                           text::csv_number(figure.high));
      }
      out += text::csv_text(setting.objection) + "\n";
    };
    if (const auto& answer = tuning.answer) {
      add("answer", answer->setting, answer->setting.figures);
      if (!answer->confirmation.empty()) add("confirmation", answer->setting, answer->confirmation);
    }
    if (tuning.closest) add("closest", *tuning.closest, tuning.closest->figures);
    for (const TunedSetting& point : tuning.front) add("front", point, point.figures);
  }
  return out;
}

}  // namespace

nlohmann::ordered_json to_json(std::span<const Tuning> tunings) {
  Json cells = Json::array();
  for (const Tuning& tuning : tunings) cells.push_back(tuning_json(tuning));
  return {{"cells", std::move(cells)}};
}

std::string render(std::span<const Tuning> tunings, text::Format format) {
  if (format == text::Format::Json) return json_page(to_json(tunings));
  if (format == text::Format::Csv) return tunings_csv(tunings);
  std::string out;
  for (const Tuning& tuning : tunings) out += (out.empty() ? "" : "\n") + tuning_table(tuning);
  return out;
}

}  // namespace acksim
