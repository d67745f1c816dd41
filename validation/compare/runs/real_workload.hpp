#pragma once

#include <optional>
#include <span>

#include "validation/compare/runs/evidence.hpp"

namespace acksim::validation {

/// None where slowdowns differ: a length alone then does not tell how much work it was.
std::optional<double> common_slowdown(const Scenario& scenario);

/// The length of a message's first execution that did the whole of its work.
std::optional<Time> length_of_work(std::span<const Attempt> rows, const Task& task);

/// Whether waiting for a resource lengthens executions. A record does not say by how much.
bool has_contention(const Scenario& scenario);

bool has_random_arrivals(const Scenario& scenario);
bool has_random_durations(const Scenario& scenario);

/// Whether arrivals or durations are drawn, so that no real run has the same ones.
bool has_random_workload(const Scenario& scenario);

/// The scenario with the arrivals that a real run had. None where its records are too few to tell them.
std::optional<Scenario> with_real_arrivals(const Scenario& scenario, const RealRun& run);

/// Also with its durations. What is then left to predict is what the broker and the workers did.
std::optional<Scenario> with_real_workload(const Scenario& scenario, const RealRun& run);

/// The workload as the run had it, where that is drawn or off schedule, and as far as a replay then behaves
/// as the run must have.
std::optional<Scenario> faithful_replay(const Scenario& scenario, const RealRun& run);

}  // namespace acksim::validation
