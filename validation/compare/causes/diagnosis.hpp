#pragma once

#include <atomic>
#include <optional>
#include <vector>

#include "models/scenario/document.hpp"
#include "validation/compare/judging/comparison.hpp"

// Where and why a comparison differs.
namespace acksim::validation {

/// One simulation that a real run was held against.
struct Nearest {
  std::size_t run = 0;
  Scenario scenario;
  std::int64_t replication = 1;
  const ObservedRun* simulated = nullptr;  // It lives in the comparison.
};

/// The first real run that differs, or else the first, with the simulation that is most like it.
Nearest find_nearest(const Evidence& evidence, const Comparison& comparison);

/// The first execution that differs in one of the ways in which the whole comparison does.
std::optional<Divergence> find_divergence(const Nearest& nearest, const Evidence& evidence,
                                          const Comparison& comparison);

/// The likeliest first: what the records show directly, and settings with which they agree. The document has
/// one cell.
std::vector<Cause> find_causes(const Document& document, const Evidence& evidence,
                               const Comparison& comparison, const std::atomic<bool>* interrupt);

/// Scenarios that differ from this one in one setting that people often have wrong. `explains` is unset.
std::vector<Cause> nearby_scenarios(const Scenario& scenario, const Evidence& evidence);

}  // namespace acksim::validation
