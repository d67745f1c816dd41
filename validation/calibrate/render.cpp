#include <cmath>
#include <sstream>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "study/text/fields.hpp"
#include "study/text/table.hpp"
#include "study/text/words.hpp"
#include "validation/calibrate/calibrate.hpp"
#include "validation/compare/output/wording.hpp"

namespace acksim::validation {
namespace {

double error_of(double predicted, const HeldOutError& error) { return predicted / error.measured - 1; }

std::string with_error(double predicted, const HeldOutError& error) {
  if (std::isnan(predicted)) return "-";
  return fmt::format("{} ({:+.1f}%)", text::quantity(predicted, error.unit),
                     100 * error_of(predicted, error));
}

std::string calibration_table(const Calibration& calibration, std::size_t width) {
  constexpr auto kLeft = text::Align::Left;
  text::Table settings{{{"setting", kLeft}, {"fitted", kLeft}, {"from", kLeft}}};
  for (const Fitted& fitted : calibration.settings) {
    const std::string before = fitted.fitted == fitted.stated ? "unchanged" : "was " + fitted.stated;
    settings.add_row({fitted.path, fitted.fitted, fmt::format("{}; {}", fitted.basis, before)});
  }
  std::string out = settings.render(width);

  text::Table errors{{{"held back", kLeft}, {"", kLeft}, {"measured"}, {"as stated"}, {"calibrated"}}};
  const std::string* previous = nullptr;
  for (const HeldOutError& error : calibration.errors) {
    errors.add_row({previous != nullptr && *previous == error.held_out ? "" : error.held_out,
                    label_of(error.metric), text::quantity(error.measured, error.unit),
                    with_error(error.stated, error), with_error(error.calibrated, error)});
    previous = &error.held_out;
  }
  if (!errors.empty())
    out +=
        "\nThe error on measurements that were held back from a fit to the rest:\n\n" + errors.render(width);
  if (!calibration.notes.empty()) out += "\n";
  for (const std::string& note : calibration.notes) out += text::paragraph(note + ".", "Note: ", width);
  return out;
}

std::string calibration_csv(const Calibration& calibration) {
  std::string out = "name,held_out,measured,stated,calibrated\n";
  for (const Fitted& fitted : calibration.settings)
    out += text::csv_row(std::vector<std::string>{fitted.path, "", "", fitted.stated, fitted.fitted});
  for (const HeldOutError& error : calibration.errors) {
    out += text::csv_row(std::vector{error.metric, error.held_out, text::csv_number(error.measured),
                                     text::csv_number(error.stated), text::csv_number(error.calibrated)});
  }
  return out;
}

nlohmann::ordered_json to_json(const Calibration& calibration) {
  auto settings = nlohmann::ordered_json::array();
  for (const Fitted& fitted : calibration.settings) {
    settings.push_back({{"path", fitted.path},
                        {"stated", fitted.stated},
                        {"fitted", fitted.fitted},
                        {"basis", fitted.basis}});
  }
  auto errors = nlohmann::ordered_json::array();
  for (const HeldOutError& error : calibration.errors) {
    errors.push_back({{"held_out", error.held_out},
                      {"metric", error.metric},
                      {"measured", error.measured},
                      {"stated", error.stated},
                      {"calibrated", error.calibrated},
                      {"error", error_of(error.calibrated, error)}});
  }
  return {{"settings", settings},
          {"errors", errors},
          {"notes", calibration.notes},
          {"scenario", to_toml(calibration)}};
}

}  // namespace

std::string to_toml(const Calibration& calibration, const std::filesystem::path& folder) {
  std::string text = "# Calibrated by acksim.\n#\n";
  std::istringstream report{calibration_table(calibration, text::kPageWidth - 2)};
  for (std::string line; std::getline(report, line);) text += (line.empty() ? "#" : "# " + line) + "\n";
  return text + "\n" + calibration.scenario.to_toml(folder);
}

std::string render(const Calibration& calibration, text::Format format) {
  if (format == text::Format::Json) return text::json_dump(to_json(calibration)) + "\n";
  return format == text::Format::Csv ? calibration_csv(calibration)
                                     : calibration_table(calibration, text::kPageWidth);
}

}  // namespace acksim::validation
