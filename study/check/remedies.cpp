#include "study/check/remedies.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include <fmt/format.h>

#include "models/scenario/writer.hpp"
#include "sim/interrupt.hpp"
#include "study/check/runner.hpp"
#include "study/simulation/simulation.hpp"
#include "study/text/words.hpp"

namespace acksim::checker {
namespace {

constexpr int kMostChanges = 6;
constexpr std::int64_t kMessagesForSpeed = 2000;
constexpr double kSameSpeed = 0.02;

/// Each fault can cost an execution, and can leave a second copy that goes through all the retries too.
std::int64_t most_executions(const SearchResult& result, std::int64_t faults) {
  std::uint32_t most = 1;
  for (const Ledger& baseline : result.baselines) {
    for (const Ledger::Entry& entry : baseline.entries()) {
      if (entry.fate == Fate::Succeeded && !entry.loop) most = std::max(most, entry.executions);
    }
  }
  return most * (faults + 1) + faults;
}

bool breaks(const SearchResult& result, Harm harm, const Combination& with) {
  return std::ranges::any_of(result.witnesses, [&](const auto& entry) {
    return entry.first.harm == harm && entry.second.contains(with);
  });
}

std::string_view danger_of(Harm harm) {
  switch (harm) {
    case Harm::Lost: return "a task to be lost";
    case Harm::Duplicate: return "an effect to be applied twice";
    case Harm::ExternalDuplicate: return "an external effect to be applied twice";
    case Harm::Endless: return "a task to go round without end";
    default: return "a task to be left unfinished";
  }
}

/// What a change makes possible that was not, or not by these kinds of fault.
std::vector<std::string> new_dangers(const SearchResult& before, const SearchResult& after) {
  std::map<Harm, std::vector<Combination>> ways;
  for (const auto& [flaw, witnesses] : after.witnesses) {
    if (!property_of(flaw.harm)) continue;
    for (const Combination& combination : smallest_of(witnesses)) {
      if (breaks(before, flaw.harm, combination)) continue;
      if (std::ranges::count(ways[flaw.harm], combination) == 0) ways[flaw.harm].push_back(combination);
    }
  }
  std::vector<std::string> dangers;
  dangers.reserve(ways.size());
  for (const auto& [harm, combinations] : ways) {
    dangers.push_back(fmt::format("It opens {} for {}: {}.",
                                  combinations.size() > 1 ? "new ways" : "a new way", danger_of(harm),
                                  label_of(combinations)));
  }
  return dangers;
}

RunResult run_for_speed(const Scenario& whole, const std::atomic<bool>* interrupt) {
  Scenario scenario = without_faults(whole);
  scenario.warmup = 0s;
  for (Task& task : scenario.tasks) task.count = std::min(task.count, kMessagesForSpeed);
  return Simulation{scenario, interrupt}.run(1);
}

std::optional<std::string> change_of_speed(const RunResult& before, const RunResult& after) {
  std::vector<std::string> moves;
  for (const auto& [metric, name, unit] : {std::tuple{Metric::Throughput, "throughput", Unit::PerSecond},
                                           std::tuple{Metric::LatencyP95, "p95 latency", Unit::Seconds}}) {
    if (std::isnan(before[metric]) || std::isnan(after[metric])) return std::nullopt;
    if (std::abs(after[metric] - before[metric]) <= kSameSpeed * before[metric]) continue;
    moves.push_back(fmt::format("{} goes from {} to {}", name, text::quantity(before[metric], unit),
                                text::quantity(after[metric], unit)));
  }
  if (moves.empty())
    return fmt::format("Without faults, throughput and p95 latency stay within {}.",
                       text::percent(kSameSpeed));
  return fmt::format("Without faults, {}.", text::listed(moves));
}

}  // namespace

SearchResult Searches::of(std::span<const Bench> benches,
                          const std::function<bool(const Flaw&)>& gives_up_at) {
  std::string key = key_of(benches);
  if (const auto found = known_.find(key); found != known_.end()) return found->second;
  SearchResult result = search(benches, *options_, gives_up_at);
  if (result.complete) known_.emplace(std::move(key), result);
  return result;
}

Remedies::Remedies(const Scenario& scenario, const SearchResult& original, Searches& searches)
    : scenario_(&scenario),
      original_(&original),
      searches_(&searches),
      document_(to_value(scenario)),
      changes_(possible_changes(scenario, most_executions(original, searches.options().faults))) {
  remember_suspects(original);
}

std::optional<Remedy> Remedies::for_flaw(const Flaw& flaw) {
  return smallest_without([&](const Flaw& other) {
    return other == flaw ||
           (property_of(other.harm) == property_of(flaw.harm) && !original_->witnesses.contains(other));
  });
}

std::optional<Remedy> Remedies::for_all() {
  const auto is_violation = [](const Flaw& flaw) { return property_of(flaw.harm).has_value(); };
  std::optional<Remedy> cure = smallest_without(is_violation, true);
  return cure ? cure : smallest_without(is_violation);
}

std::optional<Remedy> Remedies::smallest_without(const Unwanted& unwanted, bool without_hazards) {
  Choice last_resorts = 0;
  for (std::size_t index = 0; index < changes_.size(); ++index)
    last_resorts |= Choice{changes_[index].is_last_resort} << index;
  std::vector<Choice> choices;
  for (Choice choice = 1; choice < Choice{1} << changes_.size(); ++choice) {
    if (std::popcount(choice) <= kMostChanges) choices.push_back(choice);
  }
  std::ranges::stable_sort(choices, {}, [&](Choice choice) {
    return std::pair{std::popcount(choice & last_resorts), std::popcount(choice)};
  });

  const CheckOptions& options = searches_->options();
  for (const Choice choice : choices) {
    if (is_raised(options.interrupt)) break;
    const std::optional<Scenario> changed = changed_by(choice);
    if (!changed || (without_hazards && !topology::find_hazards(*changed).empty())) continue;
    const std::vector<Bench> benches = benches_for(*changed, options.messages, options.faults);
    if (is_refuted(benches, unwanted)) continue;
    const SearchResult result = searches_->of(benches, unwanted);
    remember_suspects(result);
    if (std::ranges::any_of(result.witnesses, [&](const auto& entry) { return unwanted(entry.first); }))
      continue;
    if (!result.complete) break;
    return Remedy{settings_of(choice), costs_of(choice, *changed, result)};
  }
  return std::nullopt;
}

std::vector<std::string> Remedies::settings_of(Choice choice) const {
  std::vector<std::string> settings;
  for (std::size_t index = 0; index < changes_.size(); ++index) {
    if ((choice >> index & 1U) != 0)
      std::ranges::copy(changes_[index].settings, std::back_inserter(settings));
  }
  return settings;
}

// Through the reader, so that what is checked is exactly what the user is told to set.
std::optional<Scenario> Remedies::changed_by(Choice choice) const {
  try {
    Document document = document_;
    for (const std::string& setting : settings_of(choice)) document.set(setting);
    return document.cell(0).scenario;
  } catch (const InputError&) {
    return std::nullopt;  // These settings do not go with the others.
  }
}

// A few runs rule out most choices, where a search would take thousands.
bool Remedies::is_refuted(std::span<const Bench> benches, const Unwanted& unwanted) const {
  Runner runner{benches};
  std::map<std::size_t, Ledger> baselines;
  for (const auto& [flaw, trial] : suspects_) {
    const auto fits = [&bench = benches[trial.bench]](const Strike& strike) {
      // A change of settings can change which workers a bench has.
      return (strike.is_poison() || strike.worker < bench.scenario.workers.size()) &&
             applies(strike.kind, bench.scenario, strike.worker);
    };
    if (!unwanted(flaw) || !std::ranges::all_of(trial.strikes, fits)) continue;
    const auto [baseline, is_new] = baselines.try_emplace(trial.bench);
    if (is_new) {
      runner.run({.bench = trial.bench});
      baseline->second = runner.ledger();
    }
    runner.run(trial);
    if (std::ranges::any_of(runner.ledger().findings(trial, baseline->second), unwanted, &Finding::flaw))
      return true;
  }
  return false;
}

void Remedies::remember_suspects(const SearchResult& result) {
  for (const auto& [flaw, witnesses] : result.witnesses) {
    for (const Combination& combination : smallest_of(witnesses))
      suspects_.emplace_back(flaw, witnesses.at(combination).trial);
  }
}

std::vector<std::string> Remedies::costs_of(Choice choice, const Scenario& changed,
                                            const SearchResult& result) const {
  std::vector<std::string> costs = new_dangers(*original_, result);
  for (std::size_t index = 0; index < changes_.size(); ++index) {
    if ((choice >> index & 1U) != 0 && !changes_[index].price.empty()) costs.push_back(changes_[index].price);
  }
  const std::atomic<bool>* interrupt = searches_->options().interrupt;
  if (auto speed = change_of_speed(run_for_speed(*scenario_, interrupt), run_for_speed(changed, interrupt))) {
    costs.push_back(std::move(*speed));
  }
  return costs;
}

}  // namespace acksim::checker
