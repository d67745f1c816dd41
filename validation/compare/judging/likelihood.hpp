#pragma once

#include <span>
#include <vector>

#include "validation/compare/judging/gauges.hpp"

namespace acksim::validation {

/// How likely a scenario is to give a run, learnt from a few of its simulations. It weighs all figures,
/// messages and depths together, and so tells apart scenarios whose ranges overlap.
class Likelihood {
 public:
  /// Only what the `real` run shows is weighed, in any run.
  Likelihood(const Gauges& gauges, const ObservedRun& real, std::span<const ObservedRun> simulated);

  /// Minus the logarithm of the likelihood, up to a constant that all scenarios share.
  [[nodiscard]] double surprise(const ObservedRun& run) const;

 private:
  /// The simulations' values of one figure, each spread out by a kernel with heavy tails.
  struct Density {
    const Gauge* gauge = nullptr;
    std::vector<double> values;  // On the figure's scale.
    double width = 0;

    [[nodiscard]] double surprise(Reading reading) const;
  };

  [[nodiscard]] double surprise_of_messages(const ObservedRun& run) const;
  [[nodiscard]] double surprise_of_depths(const ObservedRun& run) const;
  [[nodiscard]] double surprise_of_matches(double matches) const;

  Tolerance time_;
  const ObservedRun& real_;
  std::span<const ObservedRun> simulated_;
  std::vector<Density> densities_;
};

}  // namespace acksim::validation
