#include "study/estimate/render.hpp"

#include <cmath>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "study/run/as_json.hpp"
#include "study/run/summary_rows.hpp"
#include "study/text/table.hpp"

namespace acksim {
namespace {

std::string theory_text(const TheoryFigure& figure) {
  return std::isinf(figure.theory) ? "no end" : text::quantity(figure.theory, figure.unit);
}

std::string simulated_text(const TheoryFigure& figure) {
  return std::isnan(figure.simulated.mean) ? "" : describe(figure.simulated, figure.unit);
}

std::string theory_table(const CellTheory& cell) {
  text::Table table{{{"", text::Align::Left},
                     {"theory"},
                     {cell.replications > 0 ? "simulated" : ""},
                     {"", text::Align::Left}}};
  std::string_view subject;
  for (const TheoryFigure& figure : cell.figures) {
    if (figure.subject != subject) table.add_row({figure.subject});
    subject = figure.subject;
    table.add_row({(subject.empty() ? "" : "  ") + figure.label, theory_text(figure), simulated_text(figure),
                   figure.basis});
  }
  std::string out = text::paragraph(cell.name) + "\n" + table.render();
  const auto add_list = [&](std::string_view heading, const std::vector<std::string>& sentences) {
    if (!sentences.empty()) out += fmt::format("\n{}\n{}", heading, text::bullets(sentences));
  };
  add_list("Where theory does not apply", cell.gaps);
  add_list("Assumptions", cell.assumptions);
  return out;
}

std::string theory_csv(std::span<const CellTheory> cells) {
  std::string out = "cell,figure,theory,simulated,simulated_low,simulated_high,basis\n";
  for (const CellTheory& cell : cells) {
    for (const TheoryFigure& figure : cell.figures) {
      out += fmt::format("{},{},", text::csv_text(cell.name), text::csv_text(figure.name));
      const Estimate& run = figure.simulated;
      for (const double value : {figure.theory, run.mean, run.low, run.high}) {
        out += (std::isinf(value) ? "inf" : text::csv_number(value)) + ",";
      }
      out += text::csv_text(figure.basis) + "\n";
    }
  }
  return out;
}

nlohmann::ordered_json figure_json(const TheoryFigure& figure) {
  nlohmann::ordered_json json{{"theory", finite_or_null(figure.theory)}};
  if (std::isinf(figure.theory)) json["endless"] = true;
  json["simulated"] = as_json(figure.simulated);
  json["basis"] = figure.basis;
  return json;
}

}  // namespace

nlohmann::ordered_json to_json(std::span<const CellTheory> cells) {
  auto list = nlohmann::ordered_json::array();
  for (const CellTheory& cell : cells) {
    auto figures = nlohmann::ordered_json::object();
    for (const TheoryFigure& figure : cell.figures) figures[figure.name] = figure_json(figure);
    list.push_back({{"name", cell.name},
                    {"parameters", as_json(cell.parameters)},
                    {"replications", cell.replications},
                    {"figures", std::move(figures)},
                    {"assumptions", cell.assumptions},
                    {"does_not_apply", cell.gaps}});
  }
  return {{"cells", std::move(list)}};
}

std::string render(std::span<const CellTheory> cells, text::Format format) {
  if (format == text::Format::Json) return json_page(to_json(cells));
  if (format == text::Format::Csv) return theory_csv(cells);
  std::string out;
  for (const CellTheory& cell : cells) out += (out.empty() ? "" : "\n") + theory_table(cell);
  return out;
}

}  // namespace acksim
