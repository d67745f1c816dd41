#include "validation/import/traces/series_checks.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>

#include <fmt/format.h>

#include "models/formats/input_error.hpp"
#include "models/formats/quantity.hpp"
#include "study/text/words.hpp"
#include "validation/import/traces/draft.hpp"

namespace acksim::validation {
namespace {

/// The time that some series cover.
struct Period {
  double from = HUGE_VAL;
  double to = -HUGE_VAL;
  const MetricSeries* first = nullptr;

  void add(const MetricSeries& series) {
    from = std::min(from, series.points.begin()->first);
    to = std::max(to, series.points.rbegin()->first);
    if (first == nullptr) first = &series;
  }

  /// As a share of the shorter.
  [[nodiscard]] double overlap(const Period& other) const {
    return (std::min(to, other.to) - std::max(from, other.from)) / std::min(to - from, other.to - other.from);
  }
};

/// When one counter of a sum begins anew, the sum falls by an amount that hides what the others counted.
void check_resets(const MetricSeries& series) {
  if (!series.metric.empty() || !is_counter(series)) return;
  double largest_rise = 0;
  double last = kAbsent;
  for (const auto& [time, value] : series.points) {
    if (value < last && value > 2 * largest_rise) {
      throw InputError{
          {series.file},
          fmt::format("a sum of counters falls from {} to {}, so only some of them began anew", last, value),
          "sum the rates instead, as in sum by (name) (rate(celery_task_sent_total[5m]))"};
    }
    largest_rise = std::fmax(largest_rise, value - last);
    last = value;
  }
}

/// Each replica of an exporter hears every event. One that replaces another does not overlap it for long.
void check_copies(const std::vector<const MetricSeries*>& all) {
  std::map<std::pair<Meaning, std::string>, Period> by_labels;
  for (const MetricSeries* series : all) {
    Period own;
    own.add(*series);
    Period& others = by_labels[{series->meaning, series->counted}];
    if (others.first != nullptr && own.overlap(others) > 0.5) {
      throw InputError{
          {series->file},
          fmt::format(
              "two series differ only in where they were scraped, {} and {}, so they may count the same",
              excerpt(trimmed(others.first->scraped)), excerpt(trimmed(series->scraped))),
          "select one in the query, or use sum() if they count different messages"};
    }
    others = own.to > others.to ? own : others;
  }
}

void check_sums_beside_parts(const std::vector<const MetricSeries*>& all) {
  std::map<std::tuple<Meaning, std::string, double>, std::array<Period, 2>> by_subject;
  for (const MetricSeries* series : all) {
    if (series->meaning >= Meaning::Ready) continue;
    const std::string& subject = series->meaning == Meaning::Published ? series->queue : series->task;
    by_subject[{series->meaning, subject, series->bound}].at(series->metric.empty() ? 0 : 1).add(*series);
  }
  for (const auto& [subject, periods] : by_subject) {
    const auto& [sums, parts] = periods;
    if (sums.first == nullptr || parts.first == nullptr || sums.overlap(parts) <= 0.5) continue;
    throw InputError{{sums.first->file},
                     fmt::format("it counts what {} counts, in the same time", parts.first->file),
                     "give only one of the two"};
  }
}

/// Grafana writes the browser's local time, without saying so.
void check_clocks(const std::vector<const MetricSeries*>& all) {
  constexpr double kSmallestZone = 1800;
  std::map<Meaning, Period> periods;
  for (const MetricSeries* series : all) periods[series->meaning].add(*series);
  for (const auto& [meaning, period] : periods) {
    const Period& first = periods.begin()->second;
    const double shift = period.from - first.from;
    const bool is_shifted = std::abs(shift) >= kSmallestZone && shift == period.to - first.to;
    if (period.first->file == first.first->file || (!is_shifted && period.overlap(first) > 0)) continue;
    throw InputError{
        {period.first->file},
        fmt::format("it begins {} {} {}, and so shows another stretch of time",
                    text::duration(std::abs(shift)), shift > 0 ? "after" : "before", first.first->file),
        "export the same stretch for all, with Grafana's time zone set to UTC"};
  }
}

}  // namespace

bool is_counter(const MetricSeries& series) {
  if (!series.metric.empty()) return true;
  std::size_t rises = 0;
  std::size_t falls = 0;
  double last = kAbsent;
  for (const auto& [time, value] : series.points) {
    if (value != std::floor(value) && series.meaning != Meaning::RuntimeSum) return false;
    rises += value > last ? 1 : 0;
    falls += value < last ? 1 : 0;
    last = value;
  }
  return rises > 10 * falls && 2 * rises >= series.points.size();
}

void check_series(const AllSeries& all) {
  std::vector<const MetricSeries*> timed;
  for (const auto& [key, series] : all) {
    if (series.points.size() < 2) continue;
    timed.push_back(&series);
    if (series.meaning < Meaning::Ready) check_resets(series);
  }
  std::ranges::stable_sort(timed, {},
                           [](const MetricSeries* series) { return series->points.begin()->first; });
  check_copies(timed);
  check_sums_beside_parts(timed);
  check_clocks(timed);
}

}  // namespace acksim::validation
