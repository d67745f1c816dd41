#include "study/check/remedies.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include <fmt/format.h>

#include "models/contract/knobs.hpp"
#include "models/scenario/writer.hpp"
#include "sim/interrupt.hpp"
#include "study/check/hazards.hpp"
#include "study/check/remedy_costs.hpp"
#include "study/check/runner.hpp"

namespace acksim::check {
namespace {

constexpr int kMostChanges = 6;
constexpr std::size_t kMostSettingsPruned = 64;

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

std::vector<std::string> settings_of(std::span<const Change> changes) {
  std::vector<std::string> settings;
  for (const Change& change : changes) std::ranges::copy(change.settings, std::back_inserter(settings));
  return settings;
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

}  // namespace

Remedies::Remedies(const Scenario& scenario, const SearchResult& reduced, const FullSearchResult& full,
                   const CheckOptions& options, Searches& searches)
    : scenario_(&scenario),
      options_(options),
      searches_(&searches),
      risks_(risks_of(reduced, full)),
      executions_(most_executions(reduced, options.faults)),
      // Enough to come to each flaw again, even if a change makes the runs longer.
      budget_{.as_written = std::max(kQuickFacts, 2 * full.facts_as_written), .injected = 2 * kQuickFacts},
      facts_left_(10 * kQuickFacts + 4 * full.facts),
      document_(to_value(scenario)),
      speed_(run_for_speed(scenario, options.interrupt)) {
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
        is_tolerated(other, options_) || risks_.contains(other))
      return false;
    // Tasks that used to fail anyway are now open to faults. That is a cost, and no reason to reject the
    // change.
    return flaw.needs_fault || !other.needs_fault;
  }});
}

std::optional<Remedy> Remedies::for_all() {
  const auto unwanted = [&](const Flaw& flaw) {
    return is_violation(flaw, options_) && flaw.harm != Harm::StatedFailure;
  };
  std::optional<Remedy> cure = seek({unwanted, true});
  return cure ? cure : seek({unwanted});
}

std::optional<Remedy> Remedies::for_outages() {
  const CheckOptions asked = options_;
  const Aim aim{[&](const Flaw& flaw) { return is_outage_loss(flaw, asked) && !is_own_publish(flaw); }};
  const Needs needs = needs_of(aim);
  if (needs.flaws.empty()) return std::nullopt;
  const std::vector<Change> changes = changes_against_outages(*scenario_, needs);
  // These losses were found with the broker's faults alone.
  options_.faults = 1;
  options_.kinds.clear();
  std::ranges::copy_if(kFaultKinds, std::back_inserter(options_.kinds),
                       [](FaultKind kind) { return broker_fault_of(kind).has_value(); });
  const std::optional<Verified> verified = verify(settings_of(changes), aim);
  options_ = asked;
  return verified ? std::optional{Remedy{verified->settings, costs_of(*verified, changes)}} : std::nullopt;
}

Needs Remedies::needs_of(const Aim& aim) const {
  Needs needs{.executions = executions_};
  for (const auto& [flaw, risk] : risks_) {
    if (!aim.unwanted(flaw)) continue;
    needs.flaws.insert(flaw);
    needs.tasks.insert(risk.tasks.begin(), risk.tasks.end());
  }
  return needs;
}

std::optional<Remedy> Remedies::seek(const Aim& aim) {
  Needs needs = needs_of(aim);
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
    is_cut_short_ = is_cut_short_ || is_raised(options_.interrupt);
    if (is_cut_short_) break;
    std::vector<Change> chosen;
    for (std::size_t index = 0; index < changes.size(); ++index) {
      if ((choice >> index & 1U) != 0) chosen.push_back(changes[index]);
    }
    const Settings settings = settings_of(chosen);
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
    return run_for_speed(changed_by(settings).value_or(changed), options_.interrupt);
  };
  const RunResult widest = speed_with(widened(kPrefetches.back()));
  const auto will_do = [&](const Settings& settings) {
    const RunResult run = speed_with(settings);
    return !is_much_slower(run, speed_) || !is_much_slower(run, widest);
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

bool Remedies::repeats_known_harm(std::span<const ReducedScenario> reductions, const Aim& aim) const {
  return std::ranges::any_of(known_harmful_, [&](const std::pair<Flaw, Trial>& known) {
    const Trial& trial = known.second;
    if (!aim.unwanted(known.first) || trial.reduced >= reductions.size()) return false;
    Runner runner{reductions[trial.reduced]};
    const auto fits = [&](const Injection& injection) {
      // A change of settings can change which workers a reduced scenario has.
      return (injection.is_poison() || injection.worker < runner.scenario().workers.size()) &&
             applies(injection.kind, runner.description(), injection.is_poison() ? kNone : injection.worker);
    };
    if (!std::ranges::all_of(trial.injections, fits)) return false;
    runner.run({});
    const MessageLog baseline = runner.log();
    runner.run(trial);
    return std::ranges::any_of(runner.findings(trial, baseline, options_), aim.unwanted, &Finding::flaw);
  });
}

std::optional<Remedies::Verified> Remedies::verify(const Settings& settings, const Aim& aim) {
  const std::optional<Scenario> changed = changed_by(settings);
  if (!changed || (aim.without_hazards && !hazards_of(*changed, options_).empty())) return std::nullopt;
  const std::vector<ReducedScenario> reductions = reduce_scenario(*changed, options_);
  if (repeats_known_harm(reductions, aim)) return std::nullopt;
  const auto is_unwanted = [&](const auto& entry) { return aim.unwanted(entry.first); };
  const bool needs_load = std::ranges::any_of(needing_load_, aim.unwanted);

  FullSearchResult full;
  const auto passes_in_full = [&](const FullBudget& budget) {
    full = search_in_full(*changed, options_, budget, aim.unwanted);
    facts_left_ -= full.facts;
    is_cut_short_ = is_cut_short_ || facts_left_ < 0;
    return std::ranges::none_of(full.risks, is_unwanted);
  };
  // The search that found the flaw goes first, since it is the likelier to find it again.
  if (needs_load && !passes_in_full(budget_)) return std::nullopt;
  const SearchResult reduced = searches_->of(reductions, options_, aim.unwanted);
  remember_harmful(reduced);
  if (std::ranges::any_of(reduced.witnesses, is_unwanted)) return std::nullopt;
  if (!needs_load && !passes_in_full({.as_written = kQuickFacts / 10, .injected = kQuickFacts / 10}))
    return std::nullopt;
  if (reduced.complete && !is_raised(options_.interrupt)) return Verified{settings, risks_of(reduced, full)};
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
  std::vector<std::string> costs = new_dangers(risks_, verified.risks, options_);
  for (const Change& change : changes) {
    if (!change.price.empty() &&
        std::ranges::find_first_of(change.settings, verified.settings) != change.settings.end())
      costs.push_back(change.price);
  }
  const Scenario changed = changed_by(verified.settings).value_or(*scenario_);
  if (auto speed = change_of_speed(speed_, run_for_speed(changed, options_.interrupt)))
    costs.push_back(std::move(*speed));
  return costs;
}

}  // namespace acksim::check
