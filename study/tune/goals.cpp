// The goals of a question, and what a setting costs by those that need no run.
#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "models/formats/path.hpp"
#include "study/run/labels.hpp"
#include "study/run/metric_set.hpp"
#include "study/tune/question.hpp"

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

}  // namespace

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
