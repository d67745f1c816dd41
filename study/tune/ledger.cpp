#include "study/tune/ledger.hpp"

#include <algorithm>

#include "study/run/in_order.hpp"
#include "study/tune/front.hpp"

namespace acksim::tune {
namespace {

constexpr std::string_view kBelowThreshold = "no better than one that fails on fresh seeds";

}  // namespace

Ledger::Ledger(const Question& asked, const TuneOptions& options,
               const std::function<void(std::size_t)>& progress)
    : question(asked),
      runner(asked, options.interrupt),
      safety(asked, options.interrupt),
      trials(asked.settings()),
      options_(options),
      progress_(progress) {
  for (Setting setting = 0; setting < trials.size(); ++setting)
    trials[setting] = {.setting = setting, .lasted = 0};
}

void Ledger::keep(const Trial& trial) {
  Trial& kept = trials[trial.setting];
  done_ += kept.messages == 0 && !kept.in_full && !kept.is_invalid ? 1 : 0;
  messages += trial.messages;
  kept = trial;
  apply_thresholds(kept);
  progress_(done_);
}

void Ledger::simulate(std::span<const Setting> settings, std::span<const Ceiling> ceilings) {
  run_in_order(settings.size(), options_.jobs, 1,
               [&](std::size_t, std::size_t first, std::size_t) -> BatchDelivery {
                 return [this, trial = runner.run(settings[first], ceilings)] {
                   keep(trial);
                   return !interrupted();
                 };
               });
}

void Ledger::simulate_in_full(Settings settings) {
  std::erase_if(settings, [&](Setting setting) { return trials[setting].in_full; });
  if (!interrupted()) simulate(settings, {});
}

const Trial* Ledger::best_of(const Settings& level) const {
  const Trial* best = nullptr;
  for (const Setting setting : level) best = better_of(best, trials[setting]);
  return best;
}

const Trial* Ledger::better_of(const Trial* best, const Trial& trial) const {
  return trial.is_feasible() && (best == nullptr || is_better(question, trial, *best)) ? &trial : best;
}

void Ledger::simulate_passed_over(const Settings& settings) {
  simulate_in_full(settings);
  for (const Setting setting : settings) {
    if (trials[setting].is_feasible() && is_safe(setting)) trials[setting].objection = kBelowThreshold;
  }
}

void Ledger::apply_thresholds(Trial& trial) const {
  const auto stops = [&](const Threshold& threshold) {
    return threshold.sign * trial.figures[threshold.metric].mean >= threshold.sign * threshold.value;
  };
  if (trial.is_feasible() && std::ranges::any_of(thresholds, stops)) trial.objection = kBelowThreshold;
}

bool Ledger::passes(Setting setting, const Safety::Objection& verdict) {
  const auto& [properties, objection] = verdict;
  if (properties == 0) return true;
  check_has_failed_ = true;
  trials[setting].refuted = properties;
  if (trials[setting].is_feasible()) trials[setting].objection = objection;
  return false;
}

Setting Ledger::longest_lasting(const Settings& level) const {
  return std::ranges::max(level, {}, [&](Setting setting) { return trials[setting].lasted; });
}

TunedSetting Ledger::shown(const Trial& trial) const {
  std::vector<double> place;
  for (std::size_t goal = 0; goal < 2 && question.goals.size() >= 2; ++goal) {
    place.push_back(question.goals[goal].sign * score(question, question.goals[goal], trial));
  }
  return {question.parameters(trial.setting), trial.figures, std::move(place), trial.objection, trial.fleet};
}

}  // namespace acksim::tune
