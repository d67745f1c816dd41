#pragma once

#include <atomic>
#include <optional>
#include <vector>

#include "models/scenario/document.hpp"
#include "validation/compare/comparison.hpp"

// Where and why a comparison differs.
namespace acksim::validation {

/// The first execution that differs in one of the ways in which the whole comparison does.
std::optional<Divergence> find_divergence(const Scenario& scenario, const Evidence& evidence,
                                          const Comparison& comparison);

/// The likeliest first. The document has one cell.
std::vector<Cause> find_causes(const Document& document, const Evidence& evidence,
                               const Comparison& comparison, const std::atomic<bool>* interrupt);

/// Scenarios that differ from this one in one setting that people often have wrong. `explains` is unset.
std::vector<Cause> nearby_scenarios(const Scenario& scenario, const Evidence& evidence);

}  // namespace acksim::validation
