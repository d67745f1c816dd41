#pragma once

#include <algorithm>
#include <atomic>
#include <memory>
#include <vector>

#include "validation/compare/runs/evidence.hpp"

namespace acksim::validation {

/// The costs in force for the scenario's first workers.
Costs costs_of(const Scenario& scenario);

/// Whether two replications can differ by more than their jitter.
bool is_random_without_jitter(Scenario scenario);

/// Runs of one scenario as real machines might give them, from quiet to busy. Their noise also sends near
/// ties either way, so they part from one another as a real run parts from each of them.
class Ensemble {
 public:
  /// `like` is the real run, which tells how many jobs there are and how long one usually takes.
  Ensemble(Scenario scenario, View view, const RunResult& like, const std::atomic<bool>* interrupt);

  /// Simulates until there are so many. Only the first few keep their attempts.
  void grow_to(std::size_t size);

  [[nodiscard]] const std::vector<ObservedRun>& members() const { return members_; }
  [[nodiscard]] const View& view() const { return view_; }

  /// The `rows` of the real run, or more if a simulation is more work than they suggest.
  [[nodiscard]] std::size_t effort(std::size_t rows) const {
    return std::max(rows, static_cast<std::size_t>(Sample::of(members_, [](const ObservedRun& run) {
                                                     return static_cast<double>(run.effort);
                                                   }).mean()));
  }

  /// What the member with this index runs, as its replication `index + 1`. The first is the prediction.
  [[nodiscard]] Scenario scenario_of(std::size_t index) const;

  /// What `run` gives of a figure: with random draws, the mean of the members that are as stated.
  [[nodiscard]] double predicted(const auto& read) const {
    std::vector<double> values;
    for (std::size_t index = 0; index < (is_random_ ? members_.size() : 1); index += kRound)
      values.push_back(read(members_[index]));
    return Sample{std::move(values)}.mean();
  }

  static constexpr std::size_t kKeptWhole = 24;

 private:
  static constexpr std::size_t kRound = 4;  // The first of so many has no noise added.

  Scenario scenario_;
  View view_;
  const std::atomic<bool>* interrupt_;
  bool is_random_;
  bool recycles_;
  Costs usual_;
  std::vector<std::size_t> jobs_;  // Of each task.
  Time most_delay_{};
  std::vector<ObservedRun> members_;
};

/// One for each real run. Runs whose records show the same messages share theirs.
std::vector<std::shared_ptr<Ensemble>> stated_ensembles(const Scenario& scenario, const Evidence& evidence,
                                                        const std::atomic<bool>* interrupt);

/// For the totals of long runs, or for a dashboard.
std::shared_ptr<Ensemble> whole_ensemble(Scenario scenario, const Evidence& evidence,
                                         const std::atomic<bool>* interrupt);

}  // namespace acksim::validation
