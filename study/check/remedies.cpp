#include "study/check/remedies.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include <fmt/format.h>

#include "models/contract/knobs.hpp"
#include "models/scenario/writer.hpp"
#include "sim/interrupt.hpp"
#include "study/check/hazards.hpp"
#include "study/check/runner.hpp"
#include "study/simulation/simulation.hpp"
#include "study/text/words.hpp"

namespace acksim::check {
namespace {

constexpr int kMostChanges = 6;
constexpr std::size_t kMostSettingsPruned = 64;
constexpr std::int64_t kMessagesForSpeed = 2000;
constexpr double kSameSpeed = 0.02;

/// Each fault can cost an execution, and can leave a second copy that goes through all the retries too.
std::int64_t most_executions(const SearchResult& result, std::int64_t faults) {
  std::uint32_t most = 1;
  for (const MessageLog& baseline : result.baselines) {
    for (const MessageRecord& entry : baseline.records()) {
      if (entry.fate == Fate::Succeeded && !entry.loop) most = std::max(most, entry.executions);
    }
  }
  return most * (faults + 1) + faults;
}

bool breaks(const Risks& risks, Harm harm, const Combination& with) {
  return std::ranges::any_of(risks, [&](const auto& entry) {
    return entry.first.harm == harm && entry.second.combinations.contains(with);
  });
}

std::string_view danger_of(Harm harm) {
  switch (harm) {
    case Harm::Lost: return "a task to be lost";
    case Harm::BrokenWorkflow: return "a workflow to stop short of its end";
    case Harm::DeadLettered: return "a task to be dead-lettered";
    case Harm::Duplicate: return "an effect to be applied twice";
    case Harm::ExternalDuplicate: return "an external effect to be applied twice";
    case Harm::Endless: return "a task to go round without end";
    default: return "a task to be left unfinished";
  }
}

/// The flaws that a change brings in, or opens to further kinds of fault.
std::vector<std::string> new_dangers(const Risks& before, const Risks& after) {
  std::map<Harm, std::vector<Combination>> ways;
  for (const auto& [flaw, risk] : after) {
    if (!property_of(flaw) || flaw.harm == Harm::StatedFailure) continue;
    for (const Combination& combination : smallest_of(risk.combinations)) {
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
  const std::int64_t most = std::min(kMessagesForSpeed, 50 * kMessagesForSpeed / std::ssize(scenario.tasks));
  for (Task& task : scenario.tasks) task.count = std::min(task.count, most);
  for (workload::Workflow& workflow : scenario.workflows) workflow.count = std::min(workflow.count, most);
  return Simulation{scenario, interrupt}.run(1);
}

bool is_much_slower(const RunResult& run, const RunResult& than) {
  constexpr double kMuch = 1.2;
  return kMuch * run[Metric::Throughput] < than[Metric::Throughput] ||
         run[Metric::LatencyP95] > kMuch * than[Metric::LatencyP95];
}

/// The settings that raise the prefetch to this, for the workers whose acks wait for their loop.
std::vector<std::string> wider_windows(const Scenario& scenario, std::int64_t prefetch) {
  const Description description{scenario};
  const KnobList knobs{description};
  std::vector<std::string> settings;
  for (const Knob* knob : knobs.of(Purpose::Window)) {
    const WorkerRules& rules = description.groups[knob->owner.index];
    if (rules.longest_answer_wait > 0s && rules.prefetch > 0 && rules.prefetch < prefetch)
      settings.push_back(fmt::format("{}={}", knob->path, prefetch));
  }
  return settings;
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

SearchResult Searches::of(std::span<const ReducedScenario> reductions,
                          const std::function<bool(const Flaw&)>& gives_up_at) {
  std::string key = key_of(reductions);
  if (const auto found = known_.find(key); found != known_.end()) return found->second;
  SearchResult result = search(reductions, *options_, gives_up_at);
  if (result.complete) known_.emplace(std::move(key), result);
  return result;
}

Remedies::Remedies(const Scenario& scenario, const SearchResult& reduced, const FullSearchResult& full,
                   Searches& searches)
    : scenario_(&scenario),
      searches_(&searches),
      risks_(risks_of(reduced, full)),
      executions_(most_executions(reduced, searches.options().faults)),
      // Enough to come to each flaw again, even if a change makes the runs longer.
      budget_{.as_written = std::max(kQuickFacts, 2 * full.facts_as_written), .injected = 2 * kQuickFacts},
      facts_left_(10 * kQuickFacts + 4 * full.facts),
      document_(to_value(scenario)) {
  remember_harmful(reduced);
  for (const auto& [flaw, risk] : risks_) {
    const auto seen = reduced.by_task.find(flaw);
    if (seen == reduced.by_task.end() || seen->second.size() < risk.tasks.size()) needing_load_.insert(flaw);
  }
}

std::optional<Remedy> Remedies::for_flaw(const Flaw& flaw) {
  return seek({[&](const Flaw& other) {
    if (other == flaw) return true;
    if (property_of(other) != property_of(flaw) || other.harm == Harm::StatedFailure ||
        risks_.contains(other))
      return false;
    // Tasks that used to fail anyway are now open to faults. That is a cost, and no reason to reject the
    // change.
    return flaw.needs_fault || !other.needs_fault;
  }});
}

std::optional<Remedy> Remedies::for_all() {
  const auto unwanted = [&](const Flaw& flaw) {
    return is_violation(flaw, searches_->options()) && flaw.harm != Harm::StatedFailure;
  };
  std::optional<Remedy> cure = seek({unwanted, true});
  return cure ? cure : seek({unwanted});
}

std::optional<Remedy> Remedies::seek(const Aim& aim) {
  Needs needs{.executions = executions_};
  for (const auto& [flaw, risk] : risks_) {
    if (!aim.unwanted(flaw)) continue;
    needs.flaws.insert(flaw);
    needs.tasks.insert(risk.tasks.begin(), risk.tasks.end());
  }
  if (needs.flaws.empty()) return std::nullopt;
  if (auto remedy = smallest_of_changes(possible_changes(*scenario_, needs), aim)) return remedy;
  if (needs.tasks.size() == scenario_->tasks.size()) return std::nullopt;
  // The cause may lie with another task, such as one that crashes the worker that both share.
  for (const Task& task : scenario_->tasks) needs.tasks.insert(task.name);
  return smallest_of_changes(possible_changes(*scenario_, needs), aim);
}

std::optional<Remedy> Remedies::smallest_of_changes(const std::vector<Change>& changes, const Aim& aim) {
  using Choice = std::uint32_t;  // One bit for each change.
  Choice last_resorts = 0;
  for (std::size_t index = 0; index < changes.size(); ++index)
    last_resorts |= Choice{changes[index].is_last_resort} << index;
  std::vector<Choice> choices;
  for (Choice choice = 1; choice < Choice{1} << changes.size(); ++choice) {
    if (std::popcount(choice) <= kMostChanges) choices.push_back(choice);
  }
  std::ranges::sort(choices, {}, [&](Choice choice) {
    return std::tuple{std::popcount(choice & last_resorts), std::popcount(choice), choice};
  });

  for (const Choice choice : choices) {
    is_cut_short_ = is_cut_short_ || is_raised(searches_->options().interrupt);
    if (is_cut_short_) break;
    Settings settings;
    std::vector<Change> chosen;
    for (std::size_t index = 0; index < changes.size(); ++index) {
      if ((choice >> index & 1U) != 0)
        std::ranges::copy(chosen.emplace_back(changes[index]).settings, std::back_inserter(settings));
    }
    std::optional<Verified> verified = verify(settings, aim);
    if (!verified) continue;
    if (settings.size() > chosen.size()) verified = without_needless(std::move(*verified), aim);
    verified = with_speed_kept(std::move(*verified), aim);
    return Remedy{verified->settings, costs_of(*verified, chosen)};
  }
  return std::nullopt;
}

// A change is made for several tasks, workers or queues at once, and some of them may not need it.
Remedies::Verified Remedies::without_needless(Verified verified, const Aim& aim) {
  if (verified.settings.size() > kMostSettingsPruned) return verified;
  for (std::size_t index = verified.settings.size(); index-- > 0 && !is_cut_short_;) {
    Settings fewer = verified.settings;
    fewer.erase(fewer.begin() + static_cast<std::ptrdiff_t>(index));
    if (auto smaller = verify(fewer, aim)) verified = std::move(*smaller);
  }
  return verified;
}

// Where acks wait for the worker's loop, late ones can fill a small window and leave the slots idle.
Remedies::Verified Remedies::with_speed_kept(Verified verified, const Aim& aim) {
  constexpr std::array<std::int64_t, 4> kPrefetches{2, 4, 16, 64};
  const Scenario changed = changed_by(verified.settings).value_or(*scenario_);
  if (wider_windows(changed, kPrefetches.back()).empty()) return verified;
  const auto widened = [&](std::int64_t prefetch) {
    Settings settings = verified.settings;
    std::ranges::copy(wider_windows(changed, prefetch), std::back_inserter(settings));
    return settings;
  };
  const auto speed_with = [&](const Settings& settings) {
    return run_for_speed(changed_by(settings).value_or(changed), searches_->options().interrupt);
  };
  const RunResult before = speed_with({});
  const RunResult widest = speed_with(widened(kPrefetches.back()));
  const auto will_do = [&](const Settings& settings) {
    const RunResult run = speed_with(settings);
    return !is_much_slower(run, before) || !is_much_slower(run, widest);
  };
  if (will_do(verified.settings)) return verified;
  for (const std::int64_t prefetch : kPrefetches) {
    if (!will_do(widened(prefetch))) continue;
    if (auto wider = verify(widened(prefetch), aim)) return std::move(*wider);
  }
  return verified;
}

// Through the reader, so that what is checked is exactly what the user is told to set.
std::optional<Scenario> Remedies::changed_by(const Settings& settings) const {
  try {
    Document document = document_;
    for (const std::string& setting : settings) document.set(setting);
    return document.cell(0).scenario;
  } catch (const InputError&) {
    return std::nullopt;  // These settings do not go with the others.
  }
}

std::optional<Scenario> Remedies::if_promising(const Settings& settings, const Aim& aim) const {
  const CheckOptions& options = searches_->options();
  std::optional<Scenario> changed = changed_by(settings);
  if (!changed || (aim.without_hazards && !hazards_of(*changed, options).empty())) return std::nullopt;
  const std::vector<ReducedScenario> reductions = reduce_scenario(*changed, options);
  Runner runner{reductions};
  std::map<std::size_t, MessageLog> baselines;
  for (const auto& [flaw, trial] : known_harmful_) {
    if (!aim.unwanted(flaw)) continue;
    const Description description{reductions[trial.reduced].scenario};
    const auto fits = [&](const Injection& injection) {
      // A change of settings can change which workers a reduced scenario has.
      return (injection.is_poison() || injection.worker < description.scenario.workers.size()) &&
             applies(injection.kind, description, injection.is_poison() ? kNone : injection.worker);
    };
    if (!std::ranges::all_of(trial.injections, fits)) continue;
    const auto [baseline, is_new] = baselines.try_emplace(trial.reduced);
    if (is_new) {
      runner.run({.reduced = trial.reduced});
      baseline->second = runner.log();
    }
    runner.run(trial);
    if (std::ranges::any_of(runner.findings(trial, baseline->second, options), aim.unwanted, &Finding::flaw))
      return std::nullopt;
  }
  return changed;
}

std::optional<Remedies::Verified> Remedies::verify(const Settings& settings, const Aim& aim) {
  const CheckOptions& options = searches_->options();
  const std::optional<Scenario> changed = if_promising(settings, aim);
  if (!changed) return std::nullopt;
  const auto is_unwanted = [&](const auto& entry) { return aim.unwanted(entry.first); };
  const bool needs_load = std::ranges::any_of(needing_load_, aim.unwanted);

  FullSearchResult full;
  const auto passes_in_full = [&](const FullBudget& budget) {
    full = search_in_full(*changed, options, budget, aim.unwanted);
    facts_left_ -= full.facts;
    is_cut_short_ = is_cut_short_ || facts_left_ < 0;
    return std::ranges::none_of(full.risks, is_unwanted);
  };
  // The search that found the flaw goes first, since it is the likelier to find it again.
  if (needs_load && !passes_in_full(budget_)) return std::nullopt;
  const SearchResult reduced = searches_->of(reduce_scenario(*changed, options), aim.unwanted);
  remember_harmful(reduced);
  if (std::ranges::any_of(reduced.witnesses, is_unwanted)) return std::nullopt;
  if (!needs_load && !passes_in_full({.as_written = kQuickFacts / 10, .injected = kQuickFacts / 10}))
    return std::nullopt;
  if (reduced.complete && !is_raised(options.interrupt)) return Verified{settings, risks_of(reduced, full)};
  is_cut_short_ = true;
  return std::nullopt;
}

void Remedies::remember_harmful(const SearchResult& result) {
  for (const auto& [flaw, risk] : risks_of(result, {})) {
    for (const Combination& combination : smallest_of(risk.combinations))
      known_harmful_.emplace_back(flaw, result.witnesses.at(flaw).at(combination).trial);
    for (const auto& [task, trial] : result.by_task.at(flaw)) known_harmful_.emplace_back(flaw, trial);
  }
}

std::vector<std::string> Remedies::costs_of(const Verified& verified,
                                            const std::vector<Change>& changes) const {
  std::vector<std::string> costs = new_dangers(risks_, verified.risks);
  for (const Change& change : changes) {
    if (!change.price.empty() &&
        std::ranges::find_first_of(change.settings, verified.settings) != change.settings.end())
      costs.push_back(change.price);
  }
  const std::atomic<bool>* interrupt = searches_->options().interrupt;
  const Scenario changed = changed_by(verified.settings).value_or(*scenario_);
  if (auto speed = change_of_speed(run_for_speed(*scenario_, interrupt), run_for_speed(changed, interrupt)))
    costs.push_back(std::move(*speed));
  return costs;
}

}  // namespace acksim::check
