#pragma once

#include <atomic>
#include <optional>
#include <span>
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
  bool is_replay = false;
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

/// For runs that lie within all their ranges: the nearby scenarios, if any, that are far likelier to have
/// given them.
std::vector<Cause> find_better_fit(const Document& document, const Evidence& evidence,
                                   const Comparison& comparison, const std::atomic<bool>* interrupt);

/// The first few runs, of those that differ if any do. Of a long run, only its opening.
Evidence to_diagnose(const Evidence& evidence, const Comparison& comparison);

/// That these tasks took so many times as long as stated.
Cause stretched_durations(const Scenario& scenario, std::span<const Task> tasks, double factor);

/// What the records show of a task's durations, beside those of the scenario's simulations.
Cause duration_cause(const Scenario& scenario, const Evidence& evidence, const Ensemble& ensemble,
                     std::size_t task);

/// Adds that of each task whose lengths are off by a factor.
void add_measured_durations(std::vector<Cause>& causes, const Scenario& scenario, const Evidence& evidence,
                            const Ensemble& ensemble);

/// That the run had a crash or a deploy, if the scenario has none. It looks at all of a long run.
std::optional<Cause> fault_cause(const Scenario& scenario, const RealRun& run, const Ensemble& ensemble);

/// The tasks whose jobs changed their length after the opening of a long run, and when.
std::vector<Cause> late_duration_causes(const Scenario& scenario, const Evidence& evidence);

/// Scenarios that differ from this one in one setting that people often have wrong. `explains` is unset.
std::vector<Cause> nearby_scenarios(const Scenario& scenario, const Evidence& evidence);

}  // namespace acksim::validation
