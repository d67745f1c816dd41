#pragma once

#include <cstdint>
#include <map>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "study/check/judge.hpp"

namespace acksim::check {

/// The budget of one search: a minute's work or two.
inline constexpr std::int64_t kMostFacts = 1'000'000'000;

/// A trial in which a message comes to harm.
struct Witness {
  Trial trial;
  std::uint32_t message = 0;
  std::uint32_t complexity = 0;  // The lower it is, the easier the story is to follow.
};

/// For each flaw, the plainest witness of each smallest combination of faults that shows it.
using Witnesses = std::map<Flaw, std::map<Combination, Witness>>;

/// Keeps the witness, unless there is one with a part of its faults, or a plainer one with the same.
void offer(Witnesses& witnesses, const Flaw& flaw, const Witness& witness);

/// The search of one reduced scenario, breadth first: every trial with one fault, then each of those with
/// every later fault, and so on. It goes a little way at a time.
class Explorer {
 public:
  /// Makes the run without faults. Later calls may give a scenario that differs in its names.
  Explorer(const ReducedScenario& reduced, const CheckOptions& options);

  void advance(const ReducedScenario& reduced, const CheckOptions& options);

  [[nodiscard]] bool is_done() const { return parents_.empty(); }
  /// It met an interrupt, or a trial whose next faults alone are more than the budget.
  [[nodiscard]] bool has_given_up() const { return has_given_up_; }
  /// Every combination of this many faults has been tried.
  [[nodiscard]] std::int64_t depth() const { return std::ssize(widths_); }
  /// Of the trials with this many faults: how many have had every next fault, and how many there are.
  [[nodiscard]] std::pair<std::size_t, std::size_t> progress(std::int64_t faults) const;

  MessageLog baseline;
  Witnesses witnesses;
  std::map<std::pair<Flaw, TaskId>, Trial> first_trials;  // That showed each flaw of each task.
  std::int64_t runs = 0;
  std::int64_t facts = 0;

 private:
  class Expansion;

  /// What came of one fault in one situation.
  struct Tried {
    std::vector<Flaw> flaws;                // Those that the run lacks without this fault.
    std::vector<Combination> continued_as;  // The faults, with this one, of the runs that got further faults.
  };

  std::vector<Trial> parents_;
  std::vector<Trial> children_;
  std::size_t next_ = 0;
  std::vector<std::size_t> widths_;  // How many parents each finished depth had.
  bool has_given_up_ = false;
  std::unordered_set<std::uint64_t> continued_;  // The fingerprints of the children.
  std::unordered_map<std::uint64_t, Tried> tried_;
};

}  // namespace acksim::check
