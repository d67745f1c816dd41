#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "validation/compare/ensemble.hpp"
#include "validation/compare/gauges.hpp"

namespace acksim::validation {

/// How the real runs fared in one gauge, distribution or check.
struct Aspect {
  std::string name;
  Topic topic{};
  std::size_t judged = 0;              // Real runs.
  std::vector<std::size_t> differing;  // Indices of real runs.
  std::string detail;                  // Of a check, in the first run that differs.

  [[nodiscard]] Judgement judgement() const;
};

/// A scenario held against real runs.
struct Comparison {
  Ensemble stated;  // Seen as the first real run is.
  Gauges gauges;
  std::vector<Aspect> aspects;
  std::vector<std::optional<ObservedRun>>
      nearest;  // The simulation most like each real run, where that differs.

  [[nodiscard]] const Aspect* find(std::string_view name) const;
  [[nodiscard]] Judgement judgement_of(std::string_view name) const;
  [[nodiscard]] bool differs_in(Topic topic) const;
  /// The first aspect that differs, by topic; null if all agree.
  [[nodiscard]] const Aspect* first_difference() const;
};

Comparison compare(const Scenario& scenario, const Evidence& evidence, std::size_t replications,
                   const std::atomic<bool>* interrupt);

}  // namespace acksim::validation
