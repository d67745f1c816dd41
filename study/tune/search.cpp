#include "study/tune/search.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include <fmt/format.h>

#include "sim/interrupt.hpp"
#include "sim/random.hpp"
#include "study/run/in_order.hpp"
#include "study/simulation/simulation.hpp"
#include "study/text/words.hpp"
#include "study/tune/code.hpp"
#include "study/tune/front.hpp"
#include "study/tune/safety.hpp"
#include "study/tune/shortcuts.hpp"

namespace acksim::tune {
namespace {

/// So few settings are all simulated in full, which gives the whole front.
constexpr std::size_t kFewSettings = 64;

/// Settings run side by side between two looks at the best so far. It is fixed, so that no result depends on
/// the number of threads.
constexpr std::size_t kRound = 16;

constexpr std::size_t kRoundOfScreened = 2;
/// On the same draws, a cost varies less than this from the first run to the mean.
constexpr double kCostMargin = 1.05;

constexpr std::int64_t kLeastFreshRuns = 10;
constexpr double kMessagesOfLongRun = 1e6;
constexpr std::uint64_t kFreshSeedOffset = 1'000'000;

constexpr std::string_view kBelowThreshold = "no better than one that fails on fresh seeds";

using Settings = std::vector<Setting>;

/// The figure of a setting that passed on the search's seeds and failed on fresh ones. Others of the same
/// cost must beat it, since trying them all until one passes would only find a lucky one.
struct Threshold {
  std::size_t metric;
  double sign;  // 1 where less is better.
  double value;
};

/// Goes through the settings level by level: a level is those that the leading goals rank alike. The first
/// level with a setting that passes everything holds the answer, so later ones need no run, and within a
/// level a run is cut short only on proof that it cannot win. Only in a large question is anything inferred
/// about a setting from another, or from one of its runs.
class Search {
 public:
  Search(const Question& question, const TuneOptions& options,
         const std::function<void(std::size_t)>& progress)
      : question_(question),
        options_(options),
        progress_(progress),
        runner_(question, options.interrupt),
        safety_(question, options.interrupt),
        is_large_(!options.exhaustive && is_large(question)),
        exhaustive_(options.exhaustive || (!is_large_ && question.settings() <= kFewSettings)),
        trials_(question.settings()),
        is_out_(trials_.size()) {
    for (Setting setting = 0; setting < trials_.size(); ++setting)
      trials_[setting] = {.setting = setting, .lasted = 0};
    for (const auto& [metric, line] : question.requirements) {
      if (std::isfinite(line.bound.high)) required_.push_back({metric, line.bound.high});
    }
    form_levels();
  }

  std::optional<Tuning> run() && {
    if (is_large_) take_shortcuts();
    std::size_t level = 0;
    for (; level < levels_.size() && !interrupted(); ++level) {
      settle(levels_[level]);
      if (tuning_.answer) break;
    }
    thresholds_.clear();
    if (exhaustive_) {
      for (std::size_t rest = level; rest < levels_.size(); ++rest) simulate_in_full(levels_[rest]);
    }
    tuning_.answer ? extend_front(level) : find_closest_miss();
    report();
    if (const Trial today = runner_.today(options_.jobs); today.in_full)
      tuning_.today = {.figures = today.figures, .objection = today.objection, .fleet = today.fleet};
    if (interrupted()) return std::nullopt;
    return std::move(tuning_);
  }

 private:
  [[nodiscard]] bool interrupted() const { return is_raised(options_.interrupt); }

  void form_levels() {
    const std::span leading{question_.goals.data(), question_.leading_goals};
    const auto costs_less = [&](Setting one, Setting other) {
      const auto differs = [&](const Goal& goal) {
        return question_.cost(goal, one) != question_.cost(goal, other);
      };
      const auto goal = std::ranges::find_if(leading, differs);
      return goal != leading.end() && question_.cost(*goal, one) < question_.cost(*goal, other);
    };
    // In a scattered order a good setting comes early, and the rest can be cut short against it.
    Settings order(trials_.size());
    std::iota(order.begin(), order.end(), Setting{0});
    if (question_.leading_goals < question_.goals.size())
      std::ranges::sort(order, {}, [](Setting setting) { return Random{setting}(); });
    std::ranges::stable_sort(order, costs_less);
    for (const Setting setting : order) {
      if (levels_.empty() || costs_less(levels_.back().front(), setting)) levels_.emplace_back();
      levels_.back().push_back(setting);
    }
  }

  void keep(const Trial& trial) {
    Trial& kept = trials_[trial.setting];
    done_ += kept.messages == 0 && !kept.in_full && !kept.is_invalid ? 1 : 0;
    tuning_.effort.messages += trial.messages;
    kept = trial;
    apply_thresholds(kept);
    progress_(done_);
  }

  void take_shortcuts() {
    const Goal& goal = question_.goals.front();
    if (const std::optional<std::size_t> axis = size_axis(question_)) return rule_out_small_sizes(*axis);
    if (goal.metric && goal.sign > 0 && (goal.name == "cost" || goal.name == "worker_hours"))
      screen_costs(*goal.metric);
  }

  void rule_out_small_sizes(std::size_t axis) {
    Settings lines;
    for (Setting setting = 0; setting < trials_.size(); ++setting) {
      if (question_.position(setting, axis) == 0) lines.push_back(setting);
    }
    run_in_order(lines.size(), options_.jobs, 1,
                 [&](std::size_t, std::size_t line, std::size_t) -> BatchDelivery {
                   return [this, found = find_smallest_size(question_, runner_, axis, lines[line])] {
                     for (const Trial& trial : found.trials) keep(trial);
                     for (const Setting setting : found.too_small) is_out_[setting] = true;
                     tuning_.effort.messages += found.screened_messages;
                     return !interrupted();
                   };
                 });
    tuning_.notes.push_back(
        fmt::format("The search took it that a smaller {} never waits less. --exhaustive assumes nothing.",
                    question_.axes()[axis].path));
  }

  /// Gives every setting its first run, which shows nearly what it costs.
  void screen_costs(std::size_t cost) {
    const Scenario scenario = question_.cell(question_.first_valid()).scenario;
    if (scenario.replications == 1 || !is_random(scenario)) return;
    screened_.assign(trials_.size(), HUGE_VAL);
    run_in_order(trials_.size(), options_.jobs, 1,
                 [&](std::size_t, Setting setting, std::size_t) -> BatchDelivery {
                   return [this, cost, runs = static_cast<double>(scenario.replications),
                           trial = runner_.screen(setting)]() mutable {
                     if (std::exchange(trial.in_full, false)) {
                       screened_[trial.setting] = std::fmin(trial.figures[cost].mean, HUGE_VAL);
                       for (const auto& [metric, most] : required_)
                         trial.lasted = std::fmin(trial.lasted, most / trial.figures[metric].mean);
                     }
                     is_out_[trial.setting] = trial.lasted * runs * kForgiven < 1;
                     trial.published = 0;
                     keep(trial);
                     return !interrupted();
                   };
                 });
    tuning_.notes.push_back(
        fmt::format("The search left settings whose first run cost over {} more than the answer's. "
                    "--exhaustive runs them all.",
                    text::percent(kCostMargin - 1)));
  }

  /// From the cheapest on, until the rest cost too much to win.
  void race_screened(const Settings& level, Settings open) {
    std::ranges::stable_sort(open, {}, [&](Setting setting) { return screened_[setting]; });
    const Trial* best = best_of(level);
    for (std::size_t first = 0; first < open.size() && !interrupted(); first += kRoundOfScreened) {
      if (best != nullptr && screened_[open[first]] > kCostMargin * screened_[best->setting]) return;
      const auto round = std::span{open}.subspan(first, std::min(kRoundOfScreened, open.size() - first));
      simulate(round, required_);
      for (const Setting setting : round) {
        is_out_[setting] = !trials_[setting].in_full;
        best = better_of(best, trials_[setting]);
      }
    }
  }

  void simulate(std::span<const Setting> settings, std::span<const Ceiling> ceilings) {
    run_in_order(settings.size(), options_.jobs, 1,
                 [&](std::size_t, std::size_t first, std::size_t) -> BatchDelivery {
                   return [this, trial = runner_.run(settings[first], ceilings)] {
                     keep(trial);
                     return !interrupted();
                   };
                 });
  }

  void simulate_in_full(Settings settings) {
    std::erase_if(settings, [&](Setting setting) { return trials_[setting].in_full; });
    if (!interrupted()) simulate(settings, {});
  }

  [[nodiscard]] const Trial* best_of(const Settings& level) const {
    const Trial* best = nullptr;
    for (const Setting setting : level) best = better_of(best, trials_[setting]);
    return best;
  }

  [[nodiscard]] const Trial* better_of(const Trial* best, const Trial& trial) const {
    return trial.is_feasible() && (best == nullptr || is_better(question_, trial, *best)) ? &trial : best;
  }

  /// Simulates those of the level that are still open, each against the requirements and the best so far.
  void race(const Settings& level, Settings open) {
    if (exhaustive_) return simulate_in_full(std::move(open));
    if (!screened_.empty()) return race_screened(level, std::move(open));
    const bool has_decider = question_.leading_goals < question_.goals.size();
    const Trial* best = best_of(level);
    for (std::size_t first = 0; first < open.size() && !interrupted(); first += kRound) {
      if (best != nullptr && !has_decider && best->setting < open[first]) return;  // Ties go to the first.
      const auto round = std::span{open}.subspan(first, std::min(kRound, open.size() - first));
      simulate(round, ceilings_against(has_decider ? best : nullptr));
      for (const Setting setting : round) best = better_of(best, trials_[setting]);
    }
  }

  [[nodiscard]] std::vector<Ceiling> ceilings_against(const Trial* best) const {
    std::vector<Ceiling> ceilings = required_;
    for (const Threshold& threshold : thresholds_) {
      if (threshold.sign > 0) ceilings.push_back({threshold.metric, threshold.value});
    }
    if (best == nullptr) return ceilings;
    if (const Goal& decider = question_.goals[question_.leading_goals]; decider.metric && decider.sign > 0) {
      ceilings.push_back({*decider.metric, best->figures[*decider.metric].mean});
    }
    return ceilings;
  }

  /// Looks for the answer in one level. Whenever its best setting fails, those cut short get another chance.
  void settle(const Settings& level) {
    thresholds_.clear();
    while (!interrupted()) {
      // A check costs more than most runs, so it goes first only once one has failed.
      const auto is_out = [&](Setting setting) {
        return check_has_failed_ && question_.refusal(setting).empty() && !is_safe(setting);
      };
      Settings open;
      for (const Setting setting : level) {
        Trial& trial = trials_[setting];
        if (!trial.in_full && !is_out_[setting] && (exhaustive_ || !is_out(setting))) open.push_back(setting);
        if (trial.is_feasible() && !is_out(setting)) apply_thresholds(trial);
      }
      race(level, std::move(open));
      const Trial* const best = best_of(level);
      if (best == nullptr ||
          (is_safe(best->setting) && is_safe_in_full(best->setting) && confirm(trials_[best->setting])))
        return;
    }
  }

  void apply_thresholds(Trial& trial) const {
    const auto stops = [&](const Threshold& threshold) {
      return threshold.sign * trial.figures[threshold.metric].mean >= threshold.sign * threshold.value;
    };
    if (trial.is_feasible() && std::ranges::any_of(thresholds_, stops)) trial.objection = kBelowThreshold;
  }

  bool is_safe(Setting setting) { return passes(setting, safety_.objection(setting)); }
  bool is_safe_in_full(Setting setting) { return passes(setting, safety_.objection_in_full(setting)); }

  bool passes(Setting setting, const Safety::Objection& verdict) {
    const auto& [properties, objection] = verdict;
    if (properties == 0) return true;
    check_has_failed_ = true;
    trials_[setting].refuted = properties;
    if (trials_[setting].is_feasible()) trials_[setting].objection = objection;
    return false;
  }

  /// Makes it the answer if it meets the requirements on seeds that the search has not seen.
  bool confirm(Trial& candidate) {
    const Scenario scenario = question_.cell(candidate.setting).scenario;
    TunedAnswer answer{.setting = shown(candidate),
                       .checked = safety_.labels(),
                       .code = code_for(scenario, question_.parameters(candidate.setting))};
    answer.checked_faults = answer.checked.empty() ? 0 : question_.faults;
    if (is_random(scenario)) {
      answer.fresh_seed = static_cast<std::int64_t>(
          (static_cast<std::uint64_t>(scenario.seed) + kFreshSeedOffset) & INT64_MAX);
      const bool are_runs_long =
          is_large_ && scenario.replications <= 2 && messages_in_run(question_) >= kMessagesOfLongRun;
      const Trial fresh =
          runner_.confirm(candidate.setting, answer.fresh_seed,
                          std::max(scenario.replications, kLeastFreshRuns), are_runs_long, options_.jobs);
      tuning_.effort.messages += fresh.messages;
      if (!fresh.is_feasible()) {
        if (fresh.in_full) reject_as_lucky(candidate, fresh);
        return false;
      }
      answer.confirmation = fresh.figures;
      answer.fresh_replications = fresh.runs;
      answer.fresh_misses = fresh.misses;
    }
    tuning_.answer = std::move(answer);
    answer_ = &candidate;
    return true;
  }

  void reject_as_lucky(Trial& lucky, const Trial& fresh) {
    constexpr std::size_t kMostNotes = 3;
    lucky.objection = "fails on fresh seeds";
    for (const auto& [metric, line] : question_.requirements) {
      const double value = fresh.figures[metric].mean;
      // Nothing can beat a count of 0, so such a threshold would rule out every other setting.
      if (line.bound.holds(value) || lucky.figures[metric].mean == 0) continue;
      thresholds_.push_back({metric, value >= line.bound.high ? 1.0 : -1.0, lucky.figures[metric].mean});
    }
    if (tuning_.notes.size() >= kMostNotes) return;
    tuning_.notes.push_back(
        fmt::format("With {} the requirements held on the search's seeds, but on fresh ones: {}.",
                    as_assignments(question_.parameters(lucky.setting)), fresh.objection));
  }

  /// For settings of levels without an answer. If one is feasible and safe, a threshold had ruled it out.
  void simulate_passed_over(const Settings& settings) {
    simulate_in_full(settings);
    for (const Setting setting : settings) {
      if (trials_[setting].is_feasible() && is_safe(setting)) trials_[setting].objection = kBelowThreshold;
    }
  }

  /// Adds points to the front: the most promising setting of the two cheaper levels, and the answer's other
  /// values at some dearer levels.
  void extend_front(std::size_t level) {
    if (question_.goals.size() < 2 || is_large_) return;
    Settings more;
    for (std::size_t back = 1; back <= std::min<std::size_t>(level, 2); ++back) {
      more.push_back(longest_lasting(levels_[level - back]));
    }
    simulate_passed_over(std::exchange(more, {}));
    Settings alike;
    for (std::size_t later = level + 1; later < levels_.size(); ++later) {
      const auto like = std::ranges::find_if(
          levels_[later], [&](Setting setting) { return question_.are_alike(setting, answer_->setting); });
      if (like != levels_[later].end()) alike.push_back(*like);
    }
    for (std::size_t ahead = 1; ahead <= std::min<std::size_t>(alike.size(), 8); ahead *= 2)
      more.push_back(alike[ahead - 1]);
    simulate_in_full(std::move(more));
  }

  /// Candidates for the closest miss: those that ran longest before an early stop, overall and in evenly
  /// spaced levels.
  void find_closest_miss() {
    const std::size_t candidates = is_large_ ? 1 : 6;
    Settings chosen(trials_.size());
    std::iota(chosen.begin(), chosen.end(), Setting{0});
    std::ranges::stable_sort(chosen, std::greater{},
                             [&](Setting setting) { return trials_[setting].lasted; });
    chosen.resize(std::min(chosen.size(), candidates));
    for (std::size_t step = 1; step <= candidates; ++step) {
      const Setting setting = longest_lasting(levels_[(levels_.size() - 1) * step / candidates]);
      if (std::ranges::count(chosen, setting) == 0) chosen.push_back(setting);
    }
    simulate_passed_over(chosen);
  }

  [[nodiscard]] Setting longest_lasting(const Settings& level) const {
    return std::ranges::max(level, {}, [&](Setting setting) { return trials_[setting].lasted; });
  }

  [[nodiscard]] TunedSetting shown(const Trial& trial) const {
    std::vector<double> place;
    for (std::size_t goal = 0; goal < 2 && question_.goals.size() >= 2; ++goal) {
      place.push_back(question_.goals[goal].sign * score(question_, question_.goals[goal], trial));
    }
    return {question_.parameters(trial.setting), trial.figures, std::move(place), trial.objection,
            trial.fleet};
  }

  void report() {
    const auto turns_out_unsafe = [&](const Trial* trial) { return !is_safe(trial->setting); };
    std::vector<const Trial*> front = front_of(question_, trials_, answer_);
    while (std::ranges::count_if(front, turns_out_unsafe) > 0) front = front_of(question_, trials_, answer_);
    for (const Trial* trial : front) tuning_.front.push_back(shown(*trial));
    if (const Trial* const closest = closest_of(question_, trials_); !tuning_.answer && closest != nullptr) {
      tuning_.closest = shown(*closest);
      if (closest->refuted > 0)
        std::ranges::move(safety_.account(closest->setting), std::back_inserter(tuning_.notes));
    }

    TuneEffort& effort = tuning_.effort;
    effort.settings = trials_.size();
    effort.invalid = static_cast<std::size_t>(std::ranges::count_if(trials_, &Trial::is_invalid));
    if (effort.invalid > 0) {
      const Trial& first = *std::ranges::find_if(trials_, &Trial::is_invalid);
      tuning_.notes.push_back(
          fmt::format("Skipped {}, such as {} ({}).", text::counted(effort.invalid, "invalid setting"),
                      as_assignments(question_.parameters(first.setting)), first.objection));
    }
    double published = 0;
    for (const Trial& trial : trials_) {
      effort.in_full += trial.in_full ? 1 : 0;
      effort.cut_short += !trial.in_full && trial.messages > 0 ? 1 : 0;
      published += static_cast<double>(trial.published);
    }
    effort.enumeration =
        std::llround(published / static_cast<double>(std::max<std::size_t>(effort.in_full, 1)) *
                     static_cast<double>(effort.settings - effort.invalid));
  }

  const Question& question_;
  const TuneOptions& options_;
  const std::function<void(std::size_t)>& progress_;
  TrialRunner runner_;
  Safety safety_;
  bool is_large_;
  bool exhaustive_;
  std::vector<Trial> trials_;     // By setting.
  std::vector<bool> is_out_;      // By setting: a shortcut has shown that it misses a requirement.
  std::vector<double> screened_;  // By setting: the cost of its first run.
  std::vector<Ceiling> required_;
  std::vector<Threshold> thresholds_;  // Of the current level.
  std::vector<Settings> levels_;
  bool check_has_failed_ = false;
  const Trial* answer_ = nullptr;
  std::size_t done_ = 0;
  Tuning tuning_;
};

}  // namespace

std::optional<Tuning> search(const Question& question, const TuneOptions& options,
                             const std::function<void(std::size_t)>& progress) {
  return Search{question, options, progress}.run();
}

}  // namespace acksim::tune
