#include "validation/compare/output/write_up.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

#include "study/text/words.hpp"
#include "validation/compare/runs/sample.hpp"

namespace acksim::validation {
namespace {

constexpr std::size_t kMostCases = 24;
constexpr std::array<std::string_view, 16> kWrittenUp{
    "published",    "succeeded",         "failed",     "lost",
    "dropped",      "unfinished",        "executions", "retries",
    "redeliveries", "duplicate_effects", "throughput", "latency_mean",
    "latency_p50",  "latency_p95",       "wait_p50",   "wait_p95"};

const Figure* figure_named(const Validation& validation, std::string_view name) {
  for (const std::vector<Figure>* group : {&validation.counts, &validation.figures}) {
    if (const auto found = std::ranges::find(*group, name, &Figure::name); found != group->end())
      return &*found;
  }
  return nullptr;
}

std::string measured_of(const Figure& figure) {
  // A fate that no record tells is not known to be zero.
  if (figure.unrecorded > 0) return "not recorded";
  const std::string mean = text::quantity(Sample{figure.measured}.mean(), figure.unit);
  const double deviation = deviation_of(figure);
  return std::isnan(deviation) ? mean : fmt::format("{} ± {}", mean, text::quantity(deviation, figure.unit));
}

}  // namespace

double deviation_of(const Figure& figure) {
  const Sample sample{figure.measured};
  return sample.size() > 1 ? sample.deviation() : NAN;
}

WriteUp write_up(std::span<const Validation> validations) {
  if (validations.size() > kMostCases || (validations.size() == 1 && validations.front().runs.size() < 2))
    return {};
  WriteUp table{.caption = "Measured figures are the mean ± the standard deviation over the real runs.",
                .rows = {{"real runs"}}};
  for (const Validation& validation : validations) {
    const std::string lead = validations.size() == 1 ? "" : validation.name + ": ";
    table.headings.insert(table.headings.end(), {lead + "predicted", lead + "measured"});
    table.rows.front().insert(table.rows.front().end(), {"", text::number(validation.runs.size())});
  }
  for (const std::string_view name : kWrittenUp) {
    std::vector<std::string> row{label_of(std::string{name})};
    bool says_something = false;
    for (const Validation& validation : validations) {
      const Figure* figure = figure_named(validation, name);
      row.push_back(figure == nullptr ? "-" : text::quantity(figure->predicted, figure->unit));
      row.push_back(figure == nullptr ? "-" : measured_of(*figure));
      says_something = says_something || (figure != nullptr && is_worth_a_row(*figure));
    }
    if (says_something) table.rows.push_back(std::move(row));
  }
  return table;
}

}  // namespace acksim::validation
