#include "study/tune/wording.hpp"

#include <algorithm>
#include <span>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "study/run/summary_rows.hpp"
#include "study/text/words.hpp"

namespace acksim::tune {
namespace {

constexpr std::ptrdiff_t kMostFrontRows = 12;

void drop_constant_columns(Rows& rows) {
  for (std::size_t column = rows.front().size() - 1; column-- > 0;) {
    const auto same = [&](const std::vector<std::string>& row) { return row[column] == rows.back()[column]; };
    if (!std::all_of(rows.begin() + 1, rows.end(), same)) continue;
    for (std::vector<std::string>& row : rows) row.erase(row.begin() + static_cast<std::ptrdiff_t>(column));
  }
}

std::string effort_sentence(const TuneEffort& effort) {
  using text::number;
  const std::size_t left = effort.settings - effort.invalid;
  const std::string settings = text::counted(left, effort.invalid > 0 ? "other setting" : "setting");
  if (effort.in_full == left) return fmt::format("Ran {} in full.", settings);
  return fmt::format(
      "Of {}, {} ran in full, {} stopped once they could not win, and {} needed no run. That took {} "
      "messages, {} of "
      "what running them all would take.",
      settings, number(effort.in_full), number(effort.cut_short),
      number(left - effort.in_full - effort.cut_short), number(effort.messages),
      text::percent(static_cast<double>(effort.messages) / static_cast<double>(effort.enumeration)));
}

}  // namespace

std::string question_sentence(const Tuning& tuning) {
  std::vector<std::string> bounds;
  bounds.reserve(tuning.require.size());
  for (const Expectation& line : tuning.require)
    bounds.push_back(fmt::format("{} {}", line.metric, line.bound.text));
  return fmt::format("Looking for the {}{}.", fmt::join(tuning.goals, ", then the "),
                     bounds.empty() ? "" : ", with " + text::listed(bounds));
}

Rows figure_rows(const Tuning& tuning) {
  const std::optional<TunedAnswer>& answer = tuning.answer;
  const TunedSetting* const setting = answer ? &answer->setting : tuning.closest ? &*tuning.closest : nullptr;
  if (setting == nullptr || tuning.metrics.empty()) return {};
  Rows rows{
      {"", tuning.require.empty() ? "" : "required",
       fmt::format("{}, {}", answer ? "answer" : "closest", text::counted(tuning.replications, "run"))}};
  for (std::size_t index = 0; index < tuning.metrics.size(); ++index) {
    const auto& [name, unit] = tuning.metrics[index];
    const auto line = std::ranges::find(tuning.require, name, &Expectation::metric);
    rows.push_back({name, line == tuning.require.end() ? "" : line->bound.text,
                    describe(setting->figures[index], unit)});
  }
  for (std::size_t row = 0; tuning.today && row < rows.size(); ++row) {
    rows[row].insert(
        rows[row].begin() + 2,
        row == 0 ? "today" : describe(tuning.today->figures[row - 1], tuning.metrics[row - 1].unit));
  }
  if (!answer || answer->confirmation.empty()) return rows;
  rows.front().push_back(text::counted(answer->fresh_replications, "fresh run"));
  for (std::size_t index = 0; index < tuning.metrics.size(); ++index) {
    rows[index + 1].push_back(describe(answer->confirmation[index], tuning.metrics[index].unit));
  }
  return rows;
}

std::string front_heading(const Tuning& tuning) {
  if (tuning.front_axes.empty()) return {};
  return fmt::format("The best {} for each {}{}{}", tuning.front_axes.back().name,
                     tuning.front_axes.front().name,
                     tuning.effort.in_full + tuning.effort.invalid == tuning.effort.settings
                         ? ""
                         : ", among the settings run in full",
                     std::ssize(tuning.front) > kMostFrontRows
                         ? fmt::format(" ({} of {} rows)", kMostFrontRows, tuning.front.size())
                         : "");
}

Rows front_rows(const Tuning& tuning) {
  if (tuning.front.size() < 2) return {};
  Rows rows(1);
  std::vector<std::string> paths;
  for (const Parameter& parameter : tuning.front.front().parameters) paths.push_back(parameter.path);
  for (const std::string& path : paths) rows.front().push_back(short_label(path, paths, true));
  for (const MetricName& metric : tuning.metrics) rows.front().push_back(metric.name);
  rows.front().emplace_back();

  const auto is_answer = [&](const TunedSetting& point) {
    return tuning.answer && std::ranges::equal(point.parameters, tuning.answer->setting.parameters, {},
                                               &Parameter::value, &Parameter::value);
  };
  const std::ptrdiff_t shown = std::min(std::ssize(tuning.front), kMostFrontRows);
  const std::ptrdiff_t centre = std::ranges::find_if(tuning.front, is_answer) - tuning.front.begin();
  const std::ptrdiff_t first =
      std::clamp<std::ptrdiff_t>(centre - kMostFrontRows / 3, 0, std::ssize(tuning.front) - shown);
  for (const TunedSetting& point :
       std::span{tuning.front}.subspan(static_cast<std::size_t>(first), static_cast<std::size_t>(shown))) {
    std::vector<std::string>& row = rows.emplace_back();
    for (const Parameter& parameter : point.parameters) row.push_back(to_text(parameter.value));
    for (std::size_t metric = 0; metric < tuning.metrics.size(); ++metric) {
      row.push_back(text::quantity(point.figures[metric].mean, tuning.metrics[metric].unit));
    }
    row.push_back(is_answer(point) ? "the answer" : point.objection);
  }
  drop_constant_columns(rows);
  return rows;
}

std::vector<std::string> closing_sentences(const Tuning& tuning) {
  std::vector<std::string> sentences;
  if (const auto& answer = tuning.answer; answer && !answer->checked.empty()) {
    sentences.push_back(fmt::format("check confirms it: {}, with up to {} of the workers at any point.",
                                    text::listed(answer->checked),
                                    text::counted(answer->checked_faults, "fault")));
  }
  sentences.insert(sentences.end(), tuning.notes.begin(), tuning.notes.end());
  sentences.push_back(effort_sentence(tuning.effort));
  return sentences;
}

}  // namespace acksim::tune
