#pragma once

#include <atomic>
#include <memory>
#include <span>
#include <vector>

#include "models/scenario/document.hpp"
#include "validation/compare/judging/likelihood.hpp"
#include "validation/compare/runs/ensemble.hpp"

namespace acksim::validation {

/// A scenario that may have given the real runs.
struct Suspect {
  Cause cause;  // How it differs from the stated one.
  Scenario scenario;
  std::vector<std::shared_ptr<Ensemble>> ensembles;  // For each run; on its own workload where that can be.
  double surprise = 0;                               // Of a run, on average.
};

/// Ranks scenarios by how likely they are to have given the real runs.
class Lineup {
 public:
  /// The document has one cell.
  Lineup(const Document& document, const Evidence& evidence, const Gauges& gauges,
         const std::atomic<bool>* interrupt);

  [[nodiscard]] Suspect weighed(Scenario scenario) const;

  /// The likeliest few of the scenarios that these causes make, on top of the changes that are `kept`.
  [[nodiscard]] std::vector<Suspect> ranked(std::vector<Cause> causes, std::span<const Parameter> kept) const;

  /// The likeliest suspect with which the runs agree, and those of other kinds that are about as likely. None
  /// that is more surprising than the `unchanged` scenario.
  [[nodiscard]] std::vector<Cause> confirmed(std::span<const Suspect> suspects, double unchanged) const;

  /// It is valid until the suspect's ensembles grow.
  [[nodiscard]] Likelihood likelihood(const Suspect& suspect, std::size_t run) const;

  /// A likelihood is learnt from the first so many simulations.
  [[nodiscard]] std::size_t learnt_from() const { return simulations_; }

 private:
  [[nodiscard]] const ObservedRun& real(std::size_t run) const;
  [[nodiscard]] Suspect suspect_of(Scenario scenario) const;
  void weigh(Suspect& suspect, std::size_t simulations) const;

  const Document& document_;
  const Evidence& evidence_;
  const Gauges& gauges_;
  const std::atomic<bool>* interrupt_;
  std::size_t simulations_;
};

}  // namespace acksim::validation
