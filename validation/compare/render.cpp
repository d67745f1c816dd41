#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "study/text/fields.hpp"
#include "study/text/table.hpp"
#include "study/text/words.hpp"
#include "validation/compare/output/wording.hpp"
#include "validation/compare/output/write_up.hpp"
#include "validation/compare/runs/sample.hpp"
#include "validation/compare/validate.hpp"

namespace acksim::validation {
namespace {

using Json = nlohmann::ordered_json;

std::string rows_as_table(text::Style style, std::vector<text::Column> columns, const Rows& rows) {
  text::Table table{std::move(columns)};
  for (const std::vector<std::string>& row : rows) table.add_row(row);
  return rows.empty() ? "" : style.table(table) + "\n";
}

std::string full_text(const Validation& validation, text::Style style) {
  constexpr auto kLeft = text::Align::Left;
  const std::string_view gap = style.is_markdown ? "\n" : "";
  std::string out =
      style.paragraph(heading_of(validation)) + "\n" +
      rows_as_table(style, {{"", kLeft}, {"predicted"}, {"expected"}, {"measured"}, {"", kLeft}},
                    figure_rows(validation)) +
      rows_as_table(style, {{"also compared", kLeft}, {"", kLeft}, {"", kLeft}}, check_rows(validation));
  const auto tell = [&](const Statement& statement) {
    out += style.paragraph(statement.text, statement.label + ": ");
    if (!statement.advice.empty())
      out += style.is_markdown ? style.paragraph(statement.advice)
                               : "  " + text::printable(statement.advice) + "\n";
    out += gap;
  };
  const std::vector<Statement> limits = caveats(validation);
  std::ranges::for_each(limits, tell);
  if (!limits.empty() && !style.is_markdown) out += "\n";
  std::ranges::for_each(conclusion(validation), tell);
  return out;
}

std::string summary_text(std::span<const Validation> validations, text::Style style) {
  text::Table table{{{"", text::Align::Left}, {"verdict", text::Align::Left}, {"", text::Align::Left}}};
  for (const Validation& validation : validations) {
    const std::string why =
        validation.causes.empty() ? validation.reason : validation.causes.front().sentence;
    table.add_row({validation.name, std::string{name_of(validation.verdict)},
                   validation.verdict == Verdict::Agrees ? "" : why});
  }
  return fmt::format("{}\nVerdict: {}: {} of {} agree.\n", style.table(table), name_of(overall(validations)),
                     std::ranges::count(validations, Verdict::Agrees, &Validation::verdict),
                     validations.size());
}

std::string csv_of(std::span<const Validation> validations) {
  std::string out = "name,verdict,metric,predicted,low,high,measured_low,measured_high,judgement\n";
  for (const Validation& validation : validations) {
    const auto add = [&](const std::string& metric, std::array<double, 5> values,
                         std::string_view judgement) {
      out += fmt::format("{},{},{}", text::csv_text(validation.name), name_of(validation.verdict),
                         text::csv_text(metric));
      for (const double value : values) out += "," + text::csv_number(value);
      out += fmt::format(",{}\n", judgement);
    };
    constexpr std::array<double, 5> kNoValues{NAN, NAN, NAN, NAN, NAN};
    for (const std::vector<Figure>* group : {&validation.counts, &validation.figures}) {
      for (const Figure& figure : *group) {
        const Range measured = measured_range(figure);
        add(figure.name,
            {figure.predicted, figure.expected.low, figure.expected.high, measured.low, measured.high},
            name_of(figure.judgement));
      }
    }
    for (const Check& check : validation.checks) add(check.name, kNoValues, name_of(check.judgement));
    for (const Curve& curve : validation.curves)
      add(curve.name + "_distribution", kNoValues, name_of(curve.judgement));
    if (validation.runs.empty()) add("", kNoValues, name_of(Judgement::NotJudged));
  }
  return out;
}

Json figures_json(std::span<const Figure> figures) {
  Json json = Json::object();
  for (const Figure& figure : figures) {
    Json& entry =
        json[figure.name] = {{"predicted", figure.predicted},          {"low", figure.expected.low},
                             {"high", figure.expected.high},           {"measured", figure.measured},
                             {"mean", Sample{figure.measured}.mean()}, {"deviation", deviation_of(figure)},
                             {"judgement", name_of(figure.judgement)}};
    if (figure.unrecorded > 0) entry["unrecorded"] = figure.unrecorded;
  }
  return json;
}

Json curve_json(const Curve& curve) {
  Json low = Json::array();
  Json high = Json::array();
  for (const Range& range : curve.expected) {
    low.push_back(range.low);
    high.push_back(range.high);
  }
  return {{"judgement", name_of(curve.judgement)},
          {"distance", curve.distance},
          {"shares", curve.shares},
          {"predicted", curve.predicted},
          {"low", low},
          {"high", high},
          {"measured", curve.measured}};
}

Json validation_json(const Validation& validation) {
  Json json{{"name", validation.name},
            {"verdict", name_of(validation.verdict)},
            {"reason", validation.reason},
            {"divergence", nullptr},
            {"causes", Json::array()},
            {"format", validation.format},
            {"runs", validation.runs},
            {"replications", validation.replications},
            {"false_alarms", validation.false_alarms},
            {"absent", validation.absent},
            {"not_judged", validation.not_judged},
            {"warnings", validation.warnings},
            {"counts", figures_json(validation.counts)},
            {"figures", figures_json(validation.figures)},
            {"checks", Json::object()},
            {"distributions", Json::object()}};
  if (const std::optional<Divergence>& divergence = validation.divergence) {
    json["divergence"] = {{"run", divergence->run},
                          {"message", divergence->message},
                          {"time", seconds(divergence->time)},
                          {"text", divergence->sentence}};
  }
  for (const Cause& cause : validation.causes) {
    Json changes = Json::object();
    for (const Parameter& change : cause.changes) changes[change.path] = as_json(change.value);
    json["causes"].push_back(
        {{"kind", cause.kind}, {"text", cause.sentence}, {"explains", cause.explains}, {"set", changes}});
  }
  for (const Check& check : validation.checks)
    json["checks"][check.name] = {{"judgement", name_of(check.judgement)}, {"detail", check.detail}};
  for (const Curve& curve : validation.curves) json["distributions"][curve.name] = curve_json(curve);
  return json;
}

Json to_json(std::span<const Validation> validations) {
  Json list = Json::array();
  for (const Validation& validation : validations) list.push_back(validation_json(validation));
  return {{"verdict", name_of(overall(validations))}, {"validations", std::move(list)}};
}

}  // namespace

std::string render(std::span<const Validation> validations, text::Format format) {
  if (format == text::Format::Json) return text::json_dump(to_json(validations)) + "\n";
  if (format == text::Format::Csv) return csv_of(validations);
  const text::Style style = text::style_of(format);
  std::string verdict =
      validations.size() == 1 ? full_text(validations.front(), style) : summary_text(validations, style);
  const WriteUp table = write_up(validations);
  if (table.rows.empty()) return verdict;
  std::vector<text::Column> columns{{"", text::Align::Left}};
  for (const std::string& heading : table.headings) columns.push_back({heading});
  std::string closing = rows_as_table(style, std::move(columns), table.rows);
  closing.pop_back();
  return verdict + "\n" + style.paragraph(table.caption) + "\n" + closing;
}

}  // namespace acksim::validation
