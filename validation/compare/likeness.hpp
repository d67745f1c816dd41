#pragma once

#include <span>
#include <string>

#include "validation/compare/evidence.hpp"

namespace acksim::validation {

/// How unlike a simulation a real run is: 0 for the same, and about 1 for each respect in which it is wholly
/// different. It ranks simulations, and decides no verdict.
double unlikeness(const RealRun& real, const ObservedRun& simulated);

/// How a run's samples of Ready and Unacked compare with the simulations at about the same time.
struct DepthFit {
  std::size_t samples = 0;
  std::size_t outside = 0;
  bool ends_outside = false;
  std::string detail;

  /// One sample may catch a passing moment, but the last one holds to the end.
  [[nodiscard]] bool agrees() const { return outside <= samples / 4 || (outside == 1 && !ends_outside); }
};

DepthFit fit_depths(const Scenario& scenario, const RealRun& real,
                    std::span<const ObservedRun* const> simulated);

}  // namespace acksim::validation
