#pragma once

#include <atomic>
#include <span>
#include <string>
#include <vector>

#include "study/run/cell_result.hpp"
#include "study/tune/early_stop.hpp"
#include "study/tune/question.hpp"

namespace acksim::tune {

/// What simulating one setting showed.
struct Trial {
  Setting setting = 0;
  bool is_invalid = false;  // The reader refuses these values together; `objection` says why.
  bool in_full = false;
  double lasted = 1;          // The share of its messages that its runs published before they were cut short.
  std::int64_t messages = 0;  // In all of its runs.
  std::int64_t published = 0;     // In those that its figures come from.
  std::vector<Estimate> figures;  // By the question's metrics; only in full.
  FleetUse fleet;
  std::int64_t runs = 0;    // That its figures come from.
  std::int64_t misses = 0;  // Those of them that, taken alone, miss a requirement.
  std::string defect;       // What is wrong with its runs whatever is required: "it gets stuck".
  std::string objection;    // The defect, or a requirement that it misses.

  std::size_t refuted = 0;  // How many of the required properties `check` finds broken.

  [[nodiscard]] bool is_feasible() const { return in_full && objection.empty(); }
};

inline constexpr std::string_view kBacklogGrows = "the backlog grows";

/// Simulates settings, on any number of threads at once.
class TrialRunner {
 public:
  TrialRunner(const Question& question, const std::atomic<bool>* interrupt)
      : question_(question), interrupt_(interrupt) {}

  /// `ceilings` name the question's metrics. It is cut short only where the mean of its runs must pass one.
  [[nodiscard]] Trial run(Setting setting, std::span<const Ceiling> ceilings) const;

  /// The first replication alone, with a `part` of its length and of its messages. `in_full` is of that run.
  [[nodiscard]] Trial screen(Setting setting, std::int64_t part = 1) const;

  /// In full, with other draws. If `may_stop_early`, two or four runs will do where their intervals keep
  /// every bound.
  [[nodiscard]] Trial confirm(Setting setting, std::int64_t seed, std::int64_t replications,
                              bool may_stop_early, std::size_t jobs) const;

  /// The scenario as it is written, in full. It is invalid if only the varied keys make it whole.
  [[nodiscard]] Trial today(std::size_t jobs) const;

 private:
  const Question& question_;
  const std::atomic<bool>* interrupt_;
  mutable MetricSets sets_;
};

}  // namespace acksim::tune
