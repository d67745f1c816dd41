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

double as_number(const Value& value, const std::string& path) {
  if (value.is_number()) return value.number();
  if (value.is(Value::Kind::Boolean)) return value.boolean() ? 1 : 0;
  try {
    return seconds(parse_time(to_text(value)));
  } catch (const InputError&) {
    throw InputError{fmt::format("{} cannot be a goal: its value {} is neither a number nor a time", path,
                                 excerpt(to_text(value))),
                     "choose a key whose values have an order, or a metric"};
  }
}

InputError not_a_size(const std::string& count) {
  return {fmt::format("{} is only where the autoscaler starts, and not the size of the fleet", count),
          fmt::format("vary {}.autoscale.max instead, or take the autoscaler out of the scenario",
                      count.substr(0, count.rfind('.')))};
}

/// Without the quotes that a name with dots may have.
std::string plain_path(std::string_view path) { return fmt::to_string(fmt::join(parse_path(path), ".")); }

std::size_t place_among(std::vector<MetricName>& metrics, const MetricName& metric) {
  const auto place =
      static_cast<std::size_t>(std::ranges::find(metrics, metric.name, &MetricName::name) - metrics.begin());
  if (place == metrics.size()) metrics.push_back(metric);
  return place;
}

template <class Entry, class Name>
void lay_over(std::vector<Entry>& entries, const std::vector<Entry>& stronger, Name name) {
  std::erase_if(entries,
                [&](const Entry& entry) { return std::ranges::count(stronger, entry.*name, name) > 0; });
  entries.insert(entries.end(), stronger.begin(), stronger.end());
}

}  // namespace

TuneTable table_in_force(const Document& document, const TuneOptions& options) {
  TuneTable table = document.tune();
  if (!options.goals.empty()) table.goals = options.goals;
  table.faults = options.faults.value_or(table.faults);
  if (table.faults < 0 || table.faults > TuneOptions::kMostFaults) {
    throw InputError{fmt::format("tune cannot check {} faults", table.faults),
                     fmt::format("give 0 to {}", TuneOptions::kMostFaults)};
  }
  lay_over(table.require, options.require, &Expectation::metric);

  if (table.vary.empty() && options.vary.empty()) table.vary = document.axes();
  Document plain = document;
  plain.erase("cases");
  plain.erase("sweep");
  const std::vector<std::string> fixed = plain.parameter_paths();
  std::erase_if(table.vary, [&](const Axis& axis) { return std::ranges::count(fixed, axis.path) > 0; });
  for (const Axis& axis : options.vary) {
    if (std::ranges::count(fixed, axis.path) > 0) {
      throw InputError{fmt::format("{} is both set and varied", excerpt(axis.path)),
                       "leave out one of the two"};
    }
    const auto same = std::ranges::find(table.vary, axis.path, &Axis::path);
    (same == table.vary.end() ? table.vary.emplace_back() : *same) = axis;
  }
  if (table.vary.empty()) {
    throw InputError{{document.name()},
                     "there is nothing to vary",
                     "give a range, as in --vary workers.NAME.count=1..32, or a [tune.vary] table"};
  }
  return table;
}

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

bool Question::is_starting_count(std::string_view path) const {
  const std::string keys = plain_path(path);
  const auto starts_group = [&](const WorkerGroup& group) {
    return group.autoscale && keys == fmt::format("workers.{}.count", group.name);
  };
  return keys.ends_with(".count") && (std::ranges::any_of(cell(first_valid_).scenario.groups, starts_group) ||
                                      std::ranges::any_of(cell(last_valid_).scenario.groups, starts_group));
}

TuneTable::Goal Question::usual_goal() const {
  const Scenario scenario = cell(first_valid_).scenario;
  if (has_price(scenario)) return {"cost", false, {document_.name()}};
  if (has_cost(scenario)) return {"worker_hours", false, {document_.name()}};
  std::vector<std::string> sizes;
  for (const Axis& axis : axes_) {
    if (matches("workers.*.count", axis.path) && !is_starting_count(axis.path)) sizes.push_back(axis.path);
  }
  if (sizes.empty()) {
    throw InputError{{document_.name()},
                     "tune needs a goal, since no count of workers is varied and none has a price",
                     "name a metric or a varied key, as in --minimize latency_p95"};
  }
  return {fmt::to_string(fmt::join(sizes, " + "))};
}

/// Where fixed numbers of workers stay for a fixed time, their cost is known without a run.
void Question::work_out_cost(Goal& goal) {
  const Scenario scenario = cell(first_valid_).scenario;
  const bool is_money = goal.name == "cost";
  for (const WorkerGroup& group : scenario.groups) {
    if (is_money && !group.price && (varies(group) || !has_price(scenario))) {
      throw InputError{fmt::format("workers.{} has no price, so the cost would leave it out", group.name),
                       "give it a price, or minimize worker_hours"};
    }
  }
  const auto changes_the_time_paid = [](const Axis& axis) {
    const std::string path = plain_path(axis.path);
    return path == "until" || path.starts_with("deploys") || path.starts_with("faults") ||
           path.ends_with(".price") || path.ends_with(".start") || matches("workers.*.autoscale*", path) ||
           (path.starts_with("workers") && std::ranges::any_of(axis.values, [](const Value& value) {
              return value.is(Value::Kind::Table);
            }));
  };
  const auto is_counted = [&](const WorkerGroup& group) { return axis_of(group, "count").has_value(); };
  const auto is_scaled = [](const WorkerGroup& group) { return group.autoscale.has_value(); };
  if (scenario.until == kNever || std::ranges::any_of(axes_, changes_the_time_paid) ||
      std::ranges::any_of(scenario.groups, is_scaled) || std::ranges::none_of(scenario.groups, is_counted))
    return;
  goal.metric.reset();
  for (const WorkerGroup& group : scenario.groups) {
    const Time paid = scenario.until - std::clamp(group.start.value_or(0s), Time{}, scenario.until);
    Goal::Term term{.weight = static_cast<double>(group.count.value_or(1))};
    if (const auto axis = axis_of(group, "count")) term = key_goal(axes_[*axis].path).terms.front();
    term.weight *= seconds(paid) / seconds(1h) * (is_money ? group.price.value_or(0) : 1);
    goal.terms.push_back(std::move(term));
  }
}

void Question::add_goals(std::vector<TuneTable::Goal> stated) {
  if (stated.empty()) stated.push_back(usual_goal());
  for (const TuneTable::Goal& goal : stated) {
    try {
      const bool of_keys = goal.name.find_first_of("+*") != std::string::npos ||
                           std::ranges::count(axes_, goal.name, &Axis::path) > 0;
      goals.push_back(of_keys ? key_goal(goal.name)
                              : Goal{.name = goal.name, .metric = watch(goal.name, nullptr)});
      goals.back().sign = goal.maximize ? -1 : 1;
      if (goal.name == "cost" || goal.name == "worker_hours") work_out_cost(goals.back());
    } catch (const InputError& error) {
      throw error.at(goal.origin);
    }
  }
}

Goal Question::key_goal(const std::string& name) {
  Goal goal{.name = name};
  for (const std::string_view product : split_trimmed(name, '+')) {
    Goal::Term& term = goal.terms.emplace_back();
    for (const std::string_view factor : split_trimmed(product, '*')) {
      if (const auto number = parse_number(factor)) {
        term.weight *= *number;
        continue;
      }
      const auto axis = std::ranges::find(axes_, factor, &Axis::path);
      if (axis == axes_.end()) {
        throw InputError{fmt::format("{} is not a varied key", excerpt(factor)),
                         "a sum or a product takes varied keys and numbers"};
      }
      if (is_starting_count(axis->path)) throw not_a_size(axis->path);
      std::vector<double>& numbers = numbers_[term.axes.emplace_back(axis - axes_.begin())];
      numbers.clear();
      for (const Value& value : axis->values) numbers.push_back(as_number(value, axis->path));
    }
  }
  return goal;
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

double Question::cost(const Goal& goal, Setting setting) const {
  double sum = 0;
  for (const Goal::Term& term : goal.terms) {
    double product = term.weight;
    for (const std::size_t axis : term.axes) product *= numbers_[axis][position(setting, axis)];
    sum += product;
  }
  return goal.sign * sum;
}

bool Question::are_alike(Setting one, Setting other) const {
  const auto counts = [&](std::size_t axis) {
    const auto in_term = [&](const Goal::Term& term) { return std::ranges::count(term.axes, axis) > 0; };
    return std::ranges::any_of(goals.front().terms, in_term);
  };
  for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
    if (!counts(axis) && position(one, axis) != position(other, axis)) return false;
  }
  return true;
}

}  // namespace acksim::tune
