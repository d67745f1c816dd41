#pragma once

#include <functional>
#include <span>
#include <vector>

#include "sim/interrupt.hpp"
#include "study/tune/safety.hpp"
#include "study/tune/trial.hpp"

namespace acksim::tune {

using Settings = std::vector<Setting>;

/// The figure of a setting that passed on the search's seeds and failed on fresh ones. Others of the same
/// cost must beat it, since trying them all until one passes would only find a lucky one.
struct Threshold {
  std::size_t metric;
  double sign;  // 1 where less is better.
  double value;
};

/// What is known of each setting of a question so far, and the means to learn more.
class Ledger {
 public:
  Ledger(const Question& asked, const TuneOptions& options, const std::function<void(std::size_t)>& progress);

  [[nodiscard]] bool interrupted() const { return is_raised(options_.interrupt); }

  void keep(const Trial& trial);
  void simulate(std::span<const Setting> settings, std::span<const Ceiling> ceilings);
  void simulate_in_full(Settings settings);
  /// For settings that are no answer. If one is feasible and safe, a threshold had ruled it out.
  void simulate_passed_over(const Settings& settings);
  void apply_thresholds(Trial& trial) const;

  // What `check` says, on the reduced scenarios or on the full workload too. The trial keeps its objection.
  bool is_safe(Setting setting) { return passes(setting, safety.objection(setting)); }
  bool is_safe_in_full(Setting setting) { return passes(setting, safety.objection_in_full(setting)); }
  [[nodiscard]] bool check_has_failed() const { return check_has_failed_; }

  /// Of those that are feasible; null if none is.
  [[nodiscard]] const Trial* best_of(const Settings& level) const;
  [[nodiscard]] const Trial* better_of(const Trial* best, const Trial& trial) const;
  [[nodiscard]] Setting longest_lasting(const Settings& level) const;
  [[nodiscard]] TunedSetting shown(const Trial& trial) const;

  const Question& question;
  TrialRunner runner;
  Safety safety;
  std::vector<Trial> trials;          // By setting.
  std::vector<Threshold> thresholds;  // Of the current level.
  std::int64_t messages = 0;          // In all runs.

 private:
  bool passes(Setting setting, const Safety::Objection& verdict);

  const TuneOptions& options_;
  const std::function<void(std::size_t)>& progress_;
  std::size_t done_ = 0;
  bool check_has_failed_ = false;
};

}  // namespace acksim::tune
