#include "study/run/labels.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

#include "models/contract/kinds.hpp"
#include "study/text/words.hpp"

namespace acksim {

std::vector<RuleSet> rule_sets(const Scenario& scenario) {
  std::vector<RuleSet> sets;
  for (const WorkerGroup& group : scenario.groups) {
    const std::optional<RuleSet> set = group.kind->words().rule_set(group);
    if (set && std::ranges::find(sets, *set) == sets.end()) sets.push_back(*set);
  }
  scenario.broker.kind->words().add_rule_set(scenario, sets);
  return sets;
}

std::string describe(const RuleSet& rules) {
  const std::string version = rules.version.text();
  const bool has_own_rules = (version + '.').starts_with(fmt::format("{}.", rules.rules));
  return fmt::format("{} {} ({}{})", rules.product, version,
                     has_own_rules ? "" : fmt::format("rules of {}, ", rules.rules),
                     !rules.measured          ? "not measured"
                     : rules.stand_in.empty() ? "measured"
                                              : fmt::format("measured only on {}", rules.stand_in));
}

std::string_view kind_of_work(const Scenario& scenario) {
  const auto uses_cpu = [&](const Task& task) {
    return std::ranges::any_of(task.uses, [&](const workload::ResourceUse& use) {
      return scenario.resources[use.resource].kind == workload::ResourceKind::Cpu;
    });
  };
  if (std::ranges::none_of(scenario.tasks, uses_cpu)) return "sleep";
  return std::ranges::all_of(scenario.tasks, uses_cpu) ? "cpu" : "mixed";
}

bool has_price(const Scenario& scenario) {
  return std::ranges::any_of(scenario.groups,
                             [](const WorkerGroup& group) { return group.price.has_value(); });
}

bool has_cost(const Scenario& scenario) {
  return std::ranges::any_of(scenario.groups,
                             [](const WorkerGroup& group) { return group.price || group.autoscale; });
}

std::string describe_worst_stretch(const Scenario& scenario, const RunResult& run) {
  const MetricLayout layout{scenario};
  const std::size_t width = layout.size_of_stretch();
  if (!scenario.over_time || run.series.size() <= width) return {};
  const auto p95_of = [&](std::size_t stretch) {
    return run.series[stretch * width + MetricLayout::of(Metric::LatencyP95)];
  };
  std::optional<std::size_t> worst;
  for (std::size_t stretch = 0; stretch < run.series.size() / width; ++stretch) {
    if (p95_of(stretch) > (worst ? p95_of(*worst) : -1)) worst = stretch;
  }
  if (!worst) return {};
  const Time window = scenario.over_time->window;
  return fmt::format("The worst stretch of {} begins at {}: its messages have a latency p95 of {}.",
                     text::duration(window), text::instant(static_cast<Time::rep>(*worst) * window),
                     text::duration(p95_of(*worst)));
}

std::string_view name_of(Stop stop) {
  constexpr std::array<std::string_view, kStopCount> kNames{"done",    "until",    "stuck",    "loop",
                                                            "backlog", "too_many", "too_long", "interrupted"};
  return kNames.at(static_cast<std::size_t>(stop));
}

std::string describe_miss(const CellResult& result, std::size_t line) {
  const Expectation& expectation = (*result.cell.expect)[line];
  const std::size_t metric = result.expectations[line].metric;
  const double mean = result.estimates[metric].mean;
  const Unit unit = result.metrics->names[metric].unit;
  std::string figure = text::quantity(mean, unit);
  // Rounded, a near miss would look like a hit.
  if (figure == text::quantity(expectation.bound.low, unit) ||
      figure == text::quantity(expectation.bound.high, unit)) {
    figure = fmt::format("{:.9g}{}", mean, unit == Unit::Seconds ? " s" : "");
  }
  const Origin& origin = expectation.origin;
  return fmt::format("{} {}, expected {}{}", expectation.metric,
                     std::isnan(mean) ? "has no sample" : "is " + figure, expectation.bound.text,
                     origin.line > 0 ? fmt::format(" ({}:{})", origin.file, origin.line) : "");
}

}  // namespace acksim
