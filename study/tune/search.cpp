#include "study/tune/search.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include <fmt/format.h>

#include "sim/random.hpp"
#include "study/run/in_order.hpp"
#include "study/simulation/simulation.hpp"
#include "study/text/words.hpp"
#include "study/tune/code.hpp"
#include "study/tune/shortcuts.hpp"
#include "study/tune/summary.hpp"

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

constexpr std::size_t kCandidatesForClosest = 6;

constexpr std::int64_t kLeastFreshRuns = 10;
constexpr double kMessagesOfLongRun = 1e6;
constexpr std::uint64_t kFreshSeedOffset = 1'000'000;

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
        ledger_(question, options, progress),
        is_large_(!options.exhaustive && is_large(question)),
        exhaustive_(options.exhaustive || (!is_large_ && question.settings() <= kFewSettings)),
        is_out_(question.settings()) {
    for (const auto& [metric, line] : question.requirements) {
      if (std::isfinite(line.bound.high)) required_.push_back({metric, line.bound.high});
    }
    form_levels();
  }

  std::optional<Tuning> run() && {
    if (is_large_) take_shortcuts();
    std::size_t level = 0;
    for (; level < levels_.size() && !ledger_.interrupted(); ++level) {
      settle(levels_[level]);
      if (tuning_.answer) break;
    }
    ledger_.thresholds.clear();
    if (exhaustive_) {
      for (std::size_t rest = level; rest < levels_.size(); ++rest) ledger_.simulate_in_full(levels_[rest]);
    }
    if (answer_ == nullptr) seek_closest_miss(ledger_, levels_, is_large_ ? 1 : kCandidatesForClosest);
    if (answer_ != nullptr && !is_large_) extend_front(ledger_, levels_, level, *answer_);
    sum_up(ledger_, answer_, tuning_);
    if (const Trial today = ledger_.runner.today(options_.jobs); today.in_full)
      tuning_.today = {.figures = today.figures, .objection = today.objection, .fleet = today.fleet};
    if (ledger_.interrupted()) return std::nullopt;
    return std::move(tuning_);
  }

 private:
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
    Settings order(ledger_.trials.size());
    std::iota(order.begin(), order.end(), Setting{0});
    if (question_.leading_goals < question_.goals.size())
      std::ranges::sort(order, {}, [](Setting setting) { return Random{setting}(); });
    std::ranges::stable_sort(order, costs_less);
    for (const Setting setting : order) {
      if (levels_.empty() || costs_less(levels_.back().front(), setting)) levels_.emplace_back();
      levels_.back().push_back(setting);
    }
  }

  void take_shortcuts() {
    const Goal& goal = question_.goals.front();
    if (const std::optional<std::size_t> axis = size_axis(question_)) return rule_out_small_sizes(*axis);
    if (goal.metric && goal.sign > 0 && (goal.name == "cost" || goal.name == "worker_hours"))
      screen_costs(*goal.metric);
  }

  void rule_out_small_sizes(std::size_t axis) {
    Settings lines;
    for (Setting setting = 0; setting < ledger_.trials.size(); ++setting) {
      if (question_.position(setting, axis) == 0) lines.push_back(setting);
    }
    run_in_order(lines.size(), options_.jobs, 1,
                 [&](std::size_t, std::size_t line, std::size_t) -> BatchDelivery {
                   return [this, found = find_smallest_size(question_, ledger_.runner, axis, lines[line])] {
                     for (const Trial& trial : found.trials) ledger_.keep(trial);
                     for (const Setting setting : found.too_small) is_out_[setting] = true;
                     ledger_.messages += found.screened_messages;
                     return !ledger_.interrupted();
                   };
                 });
    tuning_.notes.push_back(fmt::format(
        "The search assumed that messages never wait less with a smaller {}. --exhaustive assumes nothing.",
        question_.axes()[axis].path));
  }

  /// Gives every setting its first run, which shows nearly what it costs.
  void screen_costs(std::size_t cost) {
    const Scenario scenario = question_.cell(question_.first_valid()).scenario;
    if (scenario.replications == 1 || !is_random(scenario)) return;
    screened_.assign(ledger_.trials.size(), HUGE_VAL);
    run_in_order(ledger_.trials.size(), options_.jobs, 1,
                 [&](std::size_t, Setting setting, std::size_t) -> BatchDelivery {
                   return [this, cost, runs = static_cast<double>(scenario.replications),
                           trial = ledger_.runner.screen(setting)]() mutable {
                     if (std::exchange(trial.in_full, false)) {
                       screened_[trial.setting] = std::fmin(trial.figures[cost].mean, HUGE_VAL);
                       for (const auto& [metric, most] : required_)
                         trial.lasted = std::fmin(trial.lasted, most / trial.figures[metric].mean);
                     }
                     is_out_[trial.setting] = trial.lasted * runs * kForgiven < 1;
                     trial.published = 0;
                     ledger_.keep(trial);
                     return !ledger_.interrupted();
                   };
                 });
    tuning_.notes.push_back(
        fmt::format("The search passed over settings whose first run cost over {} more than the answer's. "
                    "--exhaustive runs them all.",
                    text::percent(kCostMargin - 1)));
  }

  /// From the cheapest on, until the rest cost too much to win.
  void race_screened(const Settings& level, Settings open) {
    std::ranges::stable_sort(open, {}, [&](Setting setting) { return screened_[setting]; });
    const Trial* best = ledger_.best_of(level);
    for (std::size_t first = 0; first < open.size() && !ledger_.interrupted(); first += kRoundOfScreened) {
      if (best != nullptr && screened_[open[first]] > kCostMargin * screened_[best->setting]) return;
      const auto round = std::span{open}.subspan(first, std::min(kRoundOfScreened, open.size() - first));
      ledger_.simulate(round, required_);
      for (const Setting setting : round) {
        is_out_[setting] = !ledger_.trials[setting].in_full;
        best = ledger_.better_of(best, ledger_.trials[setting]);
      }
    }
  }

  /// Simulates those of the level that are still open, each against the requirements and the best so far.
  void race(const Settings& level, Settings open) {
    if (exhaustive_) return ledger_.simulate_in_full(std::move(open));
    if (!screened_.empty()) return race_screened(level, std::move(open));
    const bool has_decider = question_.leading_goals < question_.goals.size();
    const Trial* best = ledger_.best_of(level);
    for (std::size_t first = 0; first < open.size() && !ledger_.interrupted(); first += kRound) {
      if (best != nullptr && !has_decider && best->setting < open[first]) return;  // Ties go to the first.
      const auto round = std::span{open}.subspan(first, std::min(kRound, open.size() - first));
      ledger_.simulate(round, ceilings_against(has_decider ? best : nullptr));
      for (const Setting setting : round) best = ledger_.better_of(best, ledger_.trials[setting]);
    }
  }

  [[nodiscard]] std::vector<Ceiling> ceilings_against(const Trial* best) const {
    std::vector<Ceiling> ceilings = required_;
    for (const Threshold& threshold : ledger_.thresholds) {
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
    ledger_.thresholds.clear();
    while (!ledger_.interrupted()) {
      // A check costs more than most runs, so it goes first only once one has failed.
      const auto is_out = [&](Setting setting) {
        return ledger_.check_has_failed() && question_.refusal(setting).empty() && !ledger_.is_safe(setting);
      };
      Settings open;
      for (const Setting setting : level) {
        Trial& trial = ledger_.trials[setting];
        if (!trial.in_full && !is_out_[setting] && (exhaustive_ || !is_out(setting))) open.push_back(setting);
        if (trial.is_feasible() && !is_out(setting)) ledger_.apply_thresholds(trial);
      }
      race(level, std::move(open));
      const Trial* const best = ledger_.best_of(level);
      if (best == nullptr || (ledger_.is_safe(best->setting) && ledger_.is_safe_in_full(best->setting) &&
                              confirm(ledger_.trials[best->setting])))
        return;
    }
  }

  /// Makes it the answer if it meets the requirements on seeds that the search has not seen.
  bool confirm(Trial& candidate) {
    const Scenario scenario = question_.cell(candidate.setting).scenario;
    TunedAnswer answer{.setting = ledger_.shown(candidate),
                       .checked = ledger_.safety.labels(),
                       .code = code_for(scenario, question_.parameters(candidate.setting))};
    answer.checked_faults = answer.checked.empty() ? 0 : question_.faults;
    if (is_random(scenario)) {
      answer.fresh_seed = static_cast<std::int64_t>(
          (static_cast<std::uint64_t>(scenario.seed) + kFreshSeedOffset) & INT64_MAX);
      const bool are_runs_long =
          is_large_ && scenario.replications <= 2 && messages_in_run(question_) >= kMessagesOfLongRun;
      const Trial fresh = ledger_.runner.confirm(candidate.setting, answer.fresh_seed,
                                                 std::max(scenario.replications, kLeastFreshRuns),
                                                 are_runs_long, options_.jobs);
      ledger_.messages += fresh.messages;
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
      ledger_.thresholds.push_back(
          {metric, value >= line.bound.high ? 1.0 : -1.0, lucky.figures[metric].mean});
    }
    if (tuning_.notes.size() >= kMostNotes) return;
    tuning_.notes.push_back(
        fmt::format("With {} the requirements held on the search's seeds, but on fresh ones: {}.",
                    as_assignments(question_.parameters(lucky.setting)), fresh.objection));
  }

  const Question& question_;
  const TuneOptions& options_;
  Ledger ledger_;
  bool is_large_;
  bool exhaustive_;
  std::vector<bool> is_out_;      // By setting: a shortcut has shown that it misses a requirement.
  std::vector<double> screened_;  // By setting: the cost of its first run.
  std::vector<Ceiling> required_;
  std::vector<Settings> levels_;
  const Trial* answer_ = nullptr;
  Tuning tuning_;
};

}  // namespace

std::optional<Tuning> search(const Question& question, const TuneOptions& options,
                             const std::function<void(std::size_t)>& progress) {
  return Search{question, options, progress}.run();
}

}  // namespace acksim::tune
