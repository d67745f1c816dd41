#include "study/tune/opening.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "study/run/labels.hpp"
#include "study/text/words.hpp"

namespace acksim::tune {
namespace {

std::string spending_of(const FleetUse& fleet) {
  const std::string use =
      fmt::format("{}, and {} at the peak", text::counted(fleet.worker_hours, "worker-hour"),
                  text::counted(fleet.peak_replicas, "worker"));
  return std::isnan(fleet.cost) ? "takes " + use
                                : fmt::format("costs {}, for {}", text::number(fleet.cost), use);
}

std::string verdict_on(const Question& question, const TunedSetting& setting) {
  if (setting.objection.empty())
    return question.requirements.empty() ? "" : " Its runs meet the requirements.";
  for (const auto& [metric, line] : question.requirements) {
    const double value = setting.figures[metric].mean;
    if (line.bound.holds(value) || std::isnan(value)) continue;
    return fmt::format(" It misses {} {}, with {}.", line.metric, line.bound.text,
                       text::quantity(value, question.metrics[metric].unit));
  }
  return fmt::format(" It will not do: {}.", setting.objection);
}

std::string saving_of(const FleetUse& today, const FleetUse& answer) {
  const bool is_money = !std::isnan(today.cost) && !std::isnan(answer.cost);
  const double before = is_money ? today.cost : today.worker_hours;
  const double saved = before - (is_money ? answer.cost : answer.worker_hours);
  constexpr double kNoise = 0.01;  // The same fleet is paid for a little longer if its last task ends later.
  const bool is_same_size = today.peak_replicas == answer.peak_replicas;
  if (std::abs(saved) <= 1e-9 * before) return "The saving: none.";
  if (is_same_size && std::abs(saved) < kNoise * before)
    return fmt::format("The saving: none to speak of. The two differ by less than {}.",
                       text::percent(kNoise));
  const std::string amount =
      is_money ? text::number(std::abs(saved)) : text::counted(std::abs(saved), "worker-hour");
  const std::string share = before > 0 ? fmt::format(" ({})", text::percent(std::abs(saved) / before)) : "";
  return saved > 0 ? fmt::format("The saving: {}{}.", amount, share)
                   : fmt::format("The saving: none. The answer takes {} more{}.", amount, share);
}

/// A setting can meet its requirements by giving up on messages, which then have no latency.
std::vector<std::string> harms_of(const FleetUse& today, const FleetUse& answer, const Scenario& scenario) {
  constexpr double kNoise = 1.05;
  std::vector<std::string> sentences;
  for (std::size_t harm = 0; harm < answer.harms.size(); ++harm) {
    if (answer.harms[harm] < kNoise * today.harms[harm] + 1) continue;
    sentences.push_back(
        fmt::format("The price: {0} rises from {1} to {2}. If that will not do, add --require '{0}<={3}'.",
                    metric_names(scenario)[static_cast<std::size_t>(FleetUse::kHarms[harm])].name,
                    text::number(today.harms[harm]), text::counted(answer.harms[harm], "message"),
                    std::ceil(today.harms[harm])));
  }
  return sentences;
}

std::string risk_of(const TunedAnswer& answer) {
  if (answer.confirmation.empty()) return "The risk: nothing in the scenario is random, so it shows none.";
  const std::string runs = text::counted(answer.fresh_replications, "fresh run");
  if (answer.fresh_misses > 0)
    return fmt::format(
        "The risk: the requirements hold for the mean of {}, but {} of those runs missed a requirement.",
        runs, answer.fresh_misses);
  return fmt::format(
      "The risk: none of {} missed a requirement. With so few runs, up to {} of all runs still could.", runs,
      text::percent(unseen_bound(answer.fresh_replications)));
}

std::string assumptions_of(const Scenario& scenario) {
  std::vector<std::string> parts{
      scenario.until == kNever
          ? "the scenario's traffic and durations, with workers paid until the work is done"
          : fmt::format("{} of the scenario's traffic and durations", text::duration(scenario.until))};
  std::vector<std::string> prices;
  for (const WorkerGroup& group : scenario.groups) {
    if (has_price(scenario))
      prices.push_back(
          fmt::format("{} for {}", group.price ? fmt::to_string(*group.price) : "nothing", group.name));
  }
  if (!prices.empty()) parts.push_back("an hourly price of " + text::listed(prices));
  parts.emplace_back(scenario.faults.empty() ? "no faults" : "its faults");
  parts.emplace_back(scenario.deploys.empty() ? "no deploys" : "its deploys");
  if (kind_of_work(scenario) == "sleep") parts.emplace_back("tasks that do not compete for CPU");
  return fmt::format("The assumptions: {}.", fmt::join(parts, "; "));
}

}  // namespace

std::vector<std::string> opening_sentences(const Question& question, const Tuning& tuning,
                                           const Scenario& scenario) {
  const auto is_sized = [&](const WorkerGroup& group) {
    return question.axis_of(group, "count").has_value();
  };
  if (!tuning.answer) return {};
  const FleetUse& fleet = tuning.answer->setting.fleet;
  std::vector<std::string> harms;
  if (tuning.today) harms = harms_of(tuning.today->fleet, fleet, scenario);
  if (!has_cost(scenario) && std::ranges::none_of(scenario.groups, is_sized)) return harms;
  std::vector<std::string> sentences;
  if (tuning.today)
    sentences.push_back(fmt::format("Today: the scenario as written {}.{}", spending_of(tuning.today->fleet),
                                    verdict_on(question, *tuning.today)));
  sentences.push_back(fmt::format("With the answer it {}.", spending_of(fleet)));
  if (tuning.today) sentences.push_back(saving_of(tuning.today->fleet, fleet));
  sentences.insert(sentences.end(), harms.begin(), harms.end());
  if (!question.requirements.empty()) sentences.push_back(risk_of(*tuning.answer));
  sentences.push_back(assumptions_of(scenario));
  return sentences;
}

}  // namespace acksim::tune
