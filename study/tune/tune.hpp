#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "models/scenario/document.hpp"
#include "study/run/tally.hpp"

namespace acksim {

/// What is given here takes the place of the same thing in the scenario's `[tune]` table.
struct TuneOptions {
  static constexpr std::size_t kMostSettings = 1'000'000;  // Combinations of the varied keys.
  static constexpr std::size_t kMostCells = 1'000;         // Each case and swept value is tuned by itself.
  static constexpr std::int64_t kMostFaults = 3;

  std::vector<TuneTable::Goal> goals;  // The first decides, and later ones break ties.
  std::vector<Axis> vary;
  std::vector<Expectation> require;
  std::optional<std::int64_t> faults;  // How many `check` combines; 0 leaves the check out.
  std::optional<std::string> only;     // The one case or cell to tune.
  bool exhaustive = false;             // Simulate every setting in full, for the whole front.
  std::size_t jobs = 1;                // No result depends on it.
  const std::atomic<bool>* interrupt = nullptr;
  std::function<void(double done, double total)> progress;  // In settings.
};

/// What a setting's workers come to, and the messages that they let down, as means over its runs.
struct FleetUse {
  static constexpr std::array kHarms{Metric::Failed, Metric::Dropped, Metric::Lost};

  double cost = kNoSample;
  double worker_hours = kNoSample;
  double peak_replicas = kNoSample;
  std::array<double, kHarms.size()> harms{};
};

/// One combination of the varied keys, simulated in full.
struct TunedSetting {
  std::vector<Parameter> parameters;
  std::vector<Estimate> figures;  // One for each of `Tuning::metrics`.
  std::vector<double> place;      // Its values on `Tuning::front_axes`.
  std::string objection;  // Why it will not do: "latency_p95 is not < 2s". Empty if it meets everything.
  FleetUse fleet;
};

struct TunedAnswer {
  TunedSetting setting;
  std::vector<Estimate> confirmation;  // Its figures on fresh seeds; empty if nothing is random.
  std::int64_t fresh_seed = 0;
  std::int64_t fresh_replications = 0;
  std::int64_t fresh_misses = 0;     // Runs among them that, taken alone, miss a requirement.
  std::vector<std::string> checked;  // The properties that `check` found to hold: "nothing lost".
  std::int64_t checked_faults = 0;
  std::string code;  // What to paste into the workers.
};

/// What the search cost. Messages count when they are published, in every run that it made.
struct TuneEffort {
  std::size_t settings = 0;
  std::size_t invalid = 0;  // The search came to them, and the reader refused their values.
  std::size_t in_full = 0;
  std::size_t cut_short = 0;  // Their runs stopped once they could no longer win.
  std::int64_t messages = 0;
  std::int64_t enumeration = 0;  // What every setting in full would take, at the mean of those that were.
};

/// The outcome for one cell of the scenario.
struct Tuning {
  std::string title;  // Of the scenario.
  std::string name;
  std::size_t cell = 0;            // In the document.
  std::vector<std::string> goals;  // "least workers.w.count"
  std::vector<Expectation> require;
  std::vector<MetricName> metrics;  // Those that a goal or a requirement names.
  std::int64_t replications = 0;
  std::optional<TunedSetting>
      today;  // The scenario as it is written, if that is valid. It has no parameters.
  std::vector<std::string>
      opening;  // Sentences for whoever decides: today, the saving, the risk, the assumptions.
  std::optional<TunedAnswer> answer;    // Unset if nothing is feasible.
  std::optional<TunedSetting> closest;  // Then, the setting that came nearest.
  std::vector<MetricName> front_axes;   // The two things traded against each other.
  std::vector<TunedSetting> front;      // From the best in the first of them.
  std::vector<std::string> notes;       // Whole sentences.
  TuneEffort effort;
};

/// The best setting that meets the requirements, as enumeration would find it unless its notes say
/// what was assumed. After an interrupt, it
/// returns the cells that were finished.
std::vector<Tuning> tune_settings(const Document& document, const TuneOptions& options = {});

/// Whether every cell has an answer.
bool all_feasible(const std::vector<Tuning>& tunings);

/// "latency_p95<2s", as `--require` takes it.
Expectation parse_requirement(std::string_view text, std::string_view option = "--require");

}  // namespace acksim
