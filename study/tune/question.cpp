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
#include "study/run/metric_set.hpp"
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
    const Setting others = first_valid_ - position(first_valid_, axis) * strides_[axis];
    const std::size_t last = axes_[axis].values.size() - 1;
    for (std::size_t value = 0; value < std::min(last, kMostTried); ++value)
      (void)refusal(others + value * strides_[axis]);
    (void)refusal(others + last * strides_[axis]);
  }
  add_goals(table.goals);
  for (const Expectation& line : table.require) {
    try {
      requirements.push_back({watch(line.metric, &line.bound), line});
    } catch (const InputError& error) {
      throw error.at(line.origin);
    }
  }
  const auto has_room = [&](const Requirement& requirement) {
    return metrics[requirement.metric].unit != Unit::Count &&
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
  const std::string keys = fmt::to_string(fmt::join(parse_path(path), "."));
  const auto starts_group = [&](const WorkerGroup& group) {
    return group.autoscale && keys == fmt::format("workers.{}.count", group.name);
  };
  return keys.ends_with(".count") && (std::ranges::any_of(cell(first_valid_).scenario.groups, starts_group) ||
                                      std::ranges::any_of(cell(last_valid_).scenario.groups, starts_group));
}

void Question::add_goals(std::vector<TuneTable::Goal> stated) {
  if (stated.empty()) {
    std::vector<std::string> sizes;
    for (const Axis& axis : axes_) {
      if (matches("workers.*.autoscale.max", axis.path) ||
          (matches("workers.*.count", axis.path) && !is_starting_count(axis.path))) {
        sizes.push_back(axis.path);
      }
    }
    if (sizes.empty()) {
      for (const Axis& axis : axes_) {
        if (is_starting_count(axis.path)) throw not_a_size(axis.path).at({document_.name()});
      }
      throw InputError{{document_.name()},
                       "tune needs a goal, since no count of workers is varied",
                       "name a metric or a varied key, as in --minimize latency_p95"};
    }
    stated.push_back({fmt::to_string(fmt::join(sizes, " + "))});
  }
  for (const TuneTable::Goal& goal : stated) {
    try {
      const bool of_keys = goal.name.find_first_of("+*") != std::string::npos ||
                           std::ranges::count(axes_, goal.name, &Axis::path) > 0;
      goals.push_back(of_keys ? key_goal(goal.name)
                              : Goal{.name = goal.name, .metric = watch(goal.name, nullptr)});
      goals.back().sign = goal.maximize ? -1 : 1;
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

std::size_t Question::watch(const std::string& name, const Bound* bound) {
  // The metrics of a worker exist only where the count reaches it.
  MetricSet known = metric_set(cell(first_valid_).scenario);
  if (!known.find(name)) known = metric_set(cell(last_valid_).scenario);
  if (bound == nullptr && !known.find(name)) {
    std::vector<std::string> names;
    names.reserve(axes_.size() + known.names.size());
    for (const Axis& axis : axes_) names.push_back(axis.path);
    for (const MetricName& metric : known.names) names.push_back(metric.name);
    throw InputError{fmt::format("the goal {} is neither a varied key nor a metric", excerpt(name)),
                     suggest(name, names)};
  }
  const MetricName& metric =
      known.names[bound != nullptr ? known.index_of(name, *bound) : known.index_of(name)];
  const auto index =
      static_cast<std::size_t>(std::ranges::find(metrics, name, &MetricName::name) - metrics.begin());
  if (index == metrics.size()) metrics.push_back(metric);
  return index;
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
