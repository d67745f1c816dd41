#include "study/tune/question.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "models/formats/conflict_error.hpp"
#include "models/formats/path.hpp"
#include "models/formats/suggest.hpp"
#include "sim/random.hpp"
#include "study/metrics/routes.hpp"
#include "study/run/labels.hpp"
#include "study/run/metric_set.hpp"
#include "study/run/over_time.hpp"
#include "study/text/words.hpp"

namespace acksim::tune {
namespace {

std::size_t place_among(std::vector<MetricName>& metrics, const MetricName& metric) {
  const auto place =
      static_cast<std::size_t>(std::ranges::find(metrics, metric.name, &MetricName::name) - metrics.begin());
  if (place == metrics.size()) metrics.push_back(metric);
  return place;
}

}  // namespace

std::string plain_path(std::string_view path) { return fmt::to_string(fmt::join(parse_path(path), ".")); }

Question::Question(const Document& document, std::size_t cell, const TuneTable& table)
    : faults(table.faults),
      document_(document),
      cell_(cell),
      axes_(table.vary),
      strides_(axes_.size()),
      numbers_(axes_.size()) {
  for (std::size_t axis = axes_.size(); axis-- > 0;) {
    strides_[axis] = settings_;
    const std::size_t values = axes_[axis].values.size();
    if (values == 0)
      throw InputError{fmt::format("{} has no values to try", excerpt(axes_[axis].path)),
                       "list at least one"};
    if (values > TuneOptions::kMostSettings / settings_) {
      throw InputError{
          fmt::format("the ranges make more than {} settings", text::number(TuneOptions::kMostSettings)),
          "vary fewer keys, or take steps, as in 1..1000:x2"};
    }
    settings_ *= values;
  }
  find_valid_settings();
  // So that a malformed value shows before the search, even if the search would never come to it.
  constexpr std::size_t kMostTried = 100;
  for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
    const std::size_t last = axes_[axis].values.size() - 1;
    for (std::size_t value = 0; value < std::min(last, kMostTried); ++value)
      (void)refusal(moved(first_valid_, axis, value));
    (void)refusal(moved(first_valid_, axis, last));
  }
  add_goals(table.goals);
  for (const Expectation& line : table.require) {
    try {
      require(line, table.require);
    } catch (const InputError& error) {
      throw error.at(line.origin);
    }
  }
  const auto has_room = [&](const Requirement& requirement) {
    return metrics[requirement.metric].unit != Unit::Count && requirement.line.metric != goals.front().name &&
           std::isinf(requirement.line.bound.low) != std::isinf(requirement.line.bound.high) &&
           std::ranges::count(goals, requirement.metric, &Goal::metric) == 0;
  };
  if (const auto timed = std::ranges::find_if(requirements, has_room); timed != requirements.end()) {
    goals.push_back({timed->line.metric, std::isinf(timed->line.bound.low) ? 1.0 : -1.0, timed->metric});
  }
  while (leading_goals < goals.size() && !goals[leading_goals].metric) ++leading_goals;
}

void Question::find_valid_settings() {
  // A mistyped key spoils every setting, and reading a million to learn that would take minutes.
  constexpr std::size_t kMostRead = 5000;
  std::vector<Setting> candidates(std::min(settings_, kMostRead));
  std::iota(candidates.begin(), candidates.end(), Setting{0});
  if (settings_ > kMostRead) {
    for (Setting& setting : std::span{candidates}.subspan(2)) setting = Random{setting}() % settings_;
    candidates[1] = settings_ - 1;
    std::ranges::sort(candidates);
  }
  const auto is_valid = [&](Setting setting) { return refusal(setting).empty(); };
  const auto first = std::ranges::find_if(candidates, is_valid);
  if (first == candidates.end()) (void)cell(0);  // Throws the reader's own error.
  first_valid_ = *first;
  last_valid_ = *std::find_if(candidates.rbegin(), candidates.rend(), is_valid);
}

MetricSet Question::metrics_of(Setting setting, const std::string& name) const {
  Scenario scenario = cell(setting).scenario;
  ask_over_time(scenario, std::span{&name, 1});
  return metric_set(scenario);
}

/// A wildcard stands for each metric that has no bound of its own, but not for the times of a queue that no
/// task is published to.
void Question::require(const Expectation& line, std::span<const Expectation> all) {
  if (line.metric.find('*') == std::string::npos)
    return requirements.push_back({watch(line.metric, &line.bound), line});
  const MetricSet known = metrics_of(first_valid_, line.metric);
  const Scenario scenario = cell(first_valid_).scenario;
  const std::vector<Routes::Subject> subjects = Routes{scenario}.subjects();
  std::vector<std::string> unused;
  for (QueueId queue = 0; queue < scenario.queues.size(); ++queue) {
    if (std::span{subjects}.last(scenario.queues.size())[queue].routes.empty())
      unused.push_back("queues." + scenario.queues[queue].name + '.');
  }
  bool has_match = false;
  for (const MetricName& metric : known.names) {
    const auto is_its_time = [&](const std::string& prefix) {
      return metric.name.starts_with(prefix) && metric.unit == Unit::Seconds;
    };
    if (metric.name.empty() || !matches(line.metric, metric.name) || std::ranges::any_of(unused, is_its_time))
      continue;
    has_match = true;
    if (std::ranges::count(all, metric.name, &Expectation::metric) > 0) continue;
    if (!suits(line.bound, metric.unit)) (void)known.index_of(metric.name, line.bound);
    requirements.push_back({place_among(metrics, metric), {metric.name, line.bound, line.origin}});
  }
  if (!has_match) (void)known.index_of(line.metric);  // Throws, with the nearest name.
}

std::size_t Question::watch(const std::string& name, const Bound* bound) {
  // The metrics of a worker exist only where the count reaches it.
  MetricSet known = metrics_of(first_valid_, name);
  if (!known.find(name)) known = metrics_of(last_valid_, name);
  if (bound == nullptr && !known.find(name)) {
    std::vector<std::string> names;
    names.reserve(axes_.size() + known.names.size());
    for (const Axis& axis : axes_) names.push_back(axis.path);
    for (const MetricName& metric : known.names) names.push_back(metric.name);
    throw InputError{fmt::format("the goal {} is neither a varied key nor a metric", excerpt(name)),
                     suggest(name, names)};
  }
  return place_among(metrics,
                     known.names[bound != nullptr ? known.index_of(name, *bound) : known.index_of(name)]);
}

std::size_t Question::position(Setting setting, std::size_t axis) const {
  return setting / strides_[axis] % axes_[axis].values.size();
}

std::vector<Parameter> Question::parameters(Setting setting) const {
  std::vector<Parameter> parameters;
  parameters.reserve(axes_.size());
  for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
    parameters.push_back({axes_[axis].path, axes_[axis].values[position(setting, axis)]});
  }
  return parameters;
}

Cell Question::cell(Setting setting) const { return document_.cell(cell_, parameters(setting)); }

Scenario Question::scenario(std::optional<Setting> setting) const {
  Scenario scenario = (setting ? cell(*setting) : document_.cell(cell_)).scenario;
  std::vector<std::string> names;
  names.reserve(metrics.size());
  for (const MetricName& metric : metrics) names.push_back(metric.name);
  ask_over_time(scenario, names);
  return scenario;
}

std::optional<std::size_t> Question::axis_of(const WorkerGroup& group, std::string_view key) const {
  for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
    if (plain_path(axes_[axis].path) == fmt::format("workers.{}.{}", group.name, key)) return axis;
  }
  return std::nullopt;
}

bool Question::varies(const WorkerGroup& group) const {
  return std::ranges::any_of(axes_, [&](const Axis& axis) {
    return plain_path(axis.path).starts_with("workers." + group.name + '.');
  });
}

std::string Question::refusal(Setting setting) const {
  try {
    (void)cell(setting);
    return {};
  } catch (const ConflictError& error) {
    return error.cause();
  } catch (const InputError& error) {
    // Another key may be what is refused, such as a fault that names a worker beyond a varied count.
    const auto is_refused = [&](const Axis& axis) {
      return error.cause().starts_with(spell_path(parse_path(axis.path)) + ':');
    };
    if (std::ranges::any_of(axes_, is_refused)) throw;
    return error.cause();
  }
}

}  // namespace acksim::tune
