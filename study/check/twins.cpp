#include "study/check/twins.hpp"

#include <string>
#include <unordered_map>
#include <utility>

#include <fmt/format.h>

#include "models/contract/description.hpp"
#include "models/scenario/writer.hpp"

namespace acksim::check {
namespace {

/// Returns the names that it has replaced by numbers.
template <class Named>
std::vector<std::string> number(std::vector<Named>& list) {
  std::vector<std::string> names;
  names.reserve(list.size());
  for (Named& each : list) names.push_back(std::exchange(each.name, std::to_string(names.size())));
  return names;
}

std::string nameless_key(const ReducedScenario& reduced, const CheckOptions& options) {
  Scenario scenario = reduced.scenario;
  std::string key = fmt::format("{} {} ", reduced.faults, reduced.is_family);
  for (const Task& task : scenario.tasks) key += options.watches(task) ? '+' : '-';
  // A name can decide a queue's type.
  const Description description{reduced.scenario};
  for (const QueueRules& queue : description.queues) key += queue.noun;

  std::vector<std::string> names = number(scenario.tasks);
  std::ranges::copy(number(scenario.queues), std::back_inserter(names));
  number(scenario.groups);
  number(scenario.workers);
  const std::string text = to_toml(scenario);
  // A model's own settings can hold a name.
  for (const std::string& name : names) key += text.find(name) != std::string::npos ? '\n' + name : "\n";
  return key + text;
}

}  // namespace

std::vector<std::vector<std::size_t>> twins_among(std::span<const ReducedScenario> reductions,
                                                  const CheckOptions& options) {
  std::vector<std::vector<std::size_t>> twins(reductions.size());
  std::unordered_map<std::string, std::size_t> firsts;
  for (std::size_t index = 0; index < reductions.size(); ++index)
    twins[firsts.try_emplace(nameless_key(reductions[index], options), index).first->second].push_back(index);
  return twins;
}

}  // namespace acksim::check
