#include "study/tune/render.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "study/run/as_json.hpp"
#include "study/text/table.hpp"
#include "study/tune/wording.hpp"

namespace acksim {
namespace {

using Json = nlohmann::ordered_json;

/// The column `worded` holds text, and the others hold figures.
text::Table aligned(const tune::Rows& rows, std::size_t worded) {
  std::vector<text::Column> columns;
  for (const std::string& heading : rows.front())
    columns.push_back({heading, columns.size() == worded ? text::Align::Left : text::Align::Right});
  text::Table table{std::move(columns)};
  for (const std::vector<std::string>& row : std::span{rows}.subspan(1)) table.add_row(row);
  return table;
}

std::string tuning_table(const Tuning& tuning, text::Style style) {
  std::string out = style.title(tuning.name) + style.paragraph(tune::question_sentence(tuning)) + "\n";
  const auto add_bullets = [&](const std::vector<std::string>& sentences) {
    for (const std::string& sentence : sentences) out += style.paragraph(sentence, "- ");
  };
  const auto add_keys = [&](std::string_view heading, const TunedSetting& setting) {
    out += style.paragraph(heading);
    for (const auto& [path, value] : setting.parameters)
      out += style.paragraph(fmt::format("{} = {}", path, to_text(value)), style.is_markdown ? "- " : "  ");
  };
  add_bullets(tuning.opening);
  if (!tuning.opening.empty()) out += '\n';
  if (tuning.answer) {
    add_keys("The answer:", tuning.answer->setting);
  } else if (tuning.closest) {
    add_keys(fmt::format("No setting is feasible. The closest ({}):", tuning.closest->objection),
             *tuning.closest);
  }
  if (const tune::Rows rows = tune::figure_rows(tuning); !rows.empty())
    out += "\n" + style.table(aligned(rows, 0));
  if (const tune::Rows rows = tune::front_rows(tuning); !rows.empty()) {
    out += "\n" + style.paragraph(tune::front_heading(tuning)) + (style.is_markdown ? "\n" : "") +
           style.table(aligned(rows, rows.front().size() - 1));
  }
  out += '\n';
  add_bullets(tune::closing_sentences(tuning));
  if (tuning.answer && !tuning.answer->code.empty()) out += "\n" + style.code(tuning.answer->code);
  return out;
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
          {"fleet",
           {{"cost", finite_or_null(setting.fleet.cost)},
            {"worker_hours", setting.fleet.worker_hours},
            {"peak_replicas", setting.fleet.peak_replicas}}},
          {"objection", setting.objection.empty() ? Json{} : Json(setting.objection)}};
}

Json answer_json(const Tuning& tuning, const TunedAnswer& answer) {
  Json json = setting_json(tuning, answer.setting);
  json.erase("objection");
  json["confirmation"] = answer.confirmation.empty()
                             ? Json{}
                             : Json{{"seed", answer.fresh_seed},
                                    {"replications", answer.fresh_replications},
                                    {"misses", answer.fresh_misses},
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
  Json axes = Json::array();
  for (const MetricName& axis : tuning.front_axes) axes.push_back(axis.name);
  const TuneEffort& effort = tuning.effort;
  return {{"name", tuning.name},
          {"goals", tuning.goals},
          {"require", std::move(require)},
          {"replications", tuning.replications},
          {"opening", tuning.opening},
          {"today", tuning.today ? setting_json(tuning, *tuning.today) : Json{}},
          {"answer", tuning.answer ? answer_json(tuning, *tuning.answer) : Json{}},
          {"closest", tuning.closest ? setting_json(tuning, *tuning.closest) : Json{}},
          {"front_axes", std::move(axes)},
          {"front", std::move(front)},
          {"notes", tuning.notes},
          {"effort",
           {{"settings", effort.settings},
            {"invalid", effort.invalid},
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
  for (const Tuning& tuning : tunings)
    out += (out.empty() ? "" : "\n") + tuning_table(tuning, text::style_of(format));
  return out;
}

}  // namespace acksim
