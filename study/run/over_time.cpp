#include "study/run/over_time.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "models/formats/input_error.hpp"
#include "study/metrics/stretches.hpp"
#include "study/run/metric_set.hpp"

namespace acksim {
namespace {

bool has(std::string_view name, std::string_view part) { return name.find(part) != name.npos; }

/// A name whose metric is unknown adds nothing, and so is refused where it is looked up.
void add_times_beyond(std::string_view name, std::string_view word, const MetricSet& known, OverTime& asked) {
  const std::size_t at = name.rfind(word);
  if (at == name.npos) return;
  const bool is_above = word == kTimeAbove;
  const std::string_view limit = name.substr(at + word.size());
  if (has(limit, "*")) return;
  const Bound bound = parse_bound(fmt::format("{}{}", is_above ? '>' : '<', limit));
  for (std::size_t metric = 0; metric < known.names.size(); ++metric) {
    const auto& [base, unit] = known.names[metric];
    if (base.empty() || !matches(name.substr(0, at), base)) continue;
    if (!is_of_stretch(base))
      throw InputError{fmt::format("{} is of the whole run, and no stretch has it", base),
                       "choose another metric"};
    if (!suits(bound, unit)) static_cast<void>(known.index_of(base, bound));
    std::string whole = base + std::string{name.substr(at)};
    if (std::ranges::count(asked.times_beyond, whole, &OverTime::TimeBeyond::name) == 0)
      asked.times_beyond.push_back({std::move(whole), metric, is_above ? bound.low : bound.high, is_above});
  }
}

}  // namespace

void ask_over_time(Scenario& scenario, std::span<const std::string> names, bool wants_series) {
  const auto has_bound = [](std::string_view name) { return has(name, kTimeAbove) || has(name, kTimeBelow); };
  const auto is_worst = [](std::string_view name) { return has(name.substr(name.rfind('.') + 1), "worst_"); };
  const bool has_bounds = std::ranges::any_of(names, has_bound);
  if (!scenario.window && !wants_series && !has_bounds && std::ranges::none_of(names, is_worst)) return;
  OverTime& asked = scenario.over_time.emplace(OverTime{scenario.window.value_or(kUsualWindow)});
  if (!has_bounds) return;
  const MetricSet known{.names = metric_names(scenario)};
  for (const std::string& name : names) {
    for (const std::string_view word : {kTimeAbove, kTimeBelow}) add_times_beyond(name, word, known, asked);
  }
}

Time window_for_charts(const Scenario& scenario, Time end) {
  constexpr Time::rep kMostStretches = 360;
  // A run makes sure of room for its stretches up to `until`, though it may end long before.
  const auto room = static_cast<Time::rep>(Stretches::kMostValues / (2 * MetricLayout{scenario}.size()) + 1);
  const Time least = std::max(end / kMostStretches, (scenario.until == kNever ? end : scenario.until) / room);
  if (scenario.window >= least) return *scenario.window;
  for (const Time round : std::to_array<Time>({1ms, 10ms, 50ms, 100ms, 250ms, 500ms, 1s, 2s, 5s, 10s, 15s,
                                               30s, 1min, 2min, 5min, 10min, 15min, 30min})) {
    if (round >= least) return round;
  }
  return std::chrono::ceil<std::chrono::hours>(least);
}

std::optional<Scenario> with_stretches_for_charts(const Scenario& scenario) {
  if (scenario.over_time || scenario.until == kNever) return std::nullopt;
  Scenario charted = scenario;
  charted.over_time = OverTime{window_for_charts(scenario, scenario.until)};
  return charted;
}

void SeriesTally::add(std::span<const double> series) {
  ++runs_;
  sums_.resize(std::max(sums_.size(), series.size()));
  samples_.resize(sums_.size());
  for (std::size_t place = 0; place < series.size(); ++place) {
    if (std::isnan(series[place])) continue;
    sums_[place] += series[place];
    ++samples_[place];
  }
}

std::vector<double> SeriesTally::means(std::span<const MetricName> row) const {
  std::vector<double> means(sums_.size(), kNoSample);
  for (std::size_t place = 0; place < sums_.size(); ++place) {
    if (samples_[place] > 0)
      means[place] = sums_[place] / (row[place % row.size()].unit == Unit::Count ? runs_ : samples_[place]);
  }
  return means;
}

}  // namespace acksim
