#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "validation/compare/judging/gauges.hpp"
#include "validation/compare/runs/ensemble.hpp"

namespace acksim::validation {

/// One figure of the real runs, or their number of strangers, each with the range that it may lie in.
struct Aspect {
  struct Entry {
    std::size_t run = 0;
    Reading real;
    Range allowed;
    // Of strangers.
    std::size_t compared = 0;
    std::vector<std::uint32_t> strangers;
    std::string first;

    [[nodiscard]] bool is_judged() const;
    [[nodiscard]] bool differs() const { return real.high < allowed.low || real.low > allowed.high; }
  };

  std::string name;
  Topic topic{};
  Unit unit = Unit::Count;
  std::string part_of;  // A distribution's name, "replay" or "opening": it then has no row of its own.
  bool counts_strangers = false;
  bool judged = true;
  double predicted = 0;
  std::vector<Entry> entries;

  [[nodiscard]] Judgement judgement() const;
  /// Null if none differs.
  [[nodiscard]] const Entry* first_differing() const;
};

struct Effort {
  std::size_t most_simulations = 0;  // Of one ensemble. 0: as many as the size of the runs affords.
  bool stops_at_a_difference = false;
};

/// Enough to see that runs agree with a changed scenario.
inline constexpr Effort kQuickLook{.most_simulations = 49, .stops_at_a_difference = true};

/// A scenario held against real runs.
struct Comparison {
  Gauges gauges;
  std::vector<Aspect> aspects;                     // By topic.
  std::vector<std::shared_ptr<Ensemble>> stated;   // For each real run. None for a dashboard.
  std::vector<std::shared_ptr<Ensemble>> replays;  // Likewise, of the first few, where the workload is drawn.
  std::size_t simulations = 0;
  double false_alarms = 0;  // The most share of the scenario's own runs that would disagree.

  [[nodiscard]] const Aspect* find(std::string_view name) const;
  /// Of the aspect of that name, or of all that are part of it.
  [[nodiscard]] Judgement judgement_of(std::string_view name) const;
  [[nodiscard]] bool differs_in(Topic topic) const;
  /// Null if all agree.
  [[nodiscard]] const Aspect* first_difference() const;
};

/// Simulates until the real runs lie among the simulations, or there are enough to say that they do not.
Comparison compare(const Scenario& scenario, const Evidence& evidence, Effort effort,
                   const std::atomic<bool>* interrupt);

}  // namespace acksim::validation
