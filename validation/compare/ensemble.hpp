#pragma once

#include <atomic>
#include <optional>
#include <vector>

#include "validation/compare/evidence.hpp"

namespace acksim::validation {

using Ensemble = std::vector<ObservedRun>;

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

/// Whether two replications can differ by more than their jitter.
bool is_random_without_jitter(Scenario scenario);

/// The scenario as it stands, and then `jittered` replications on machines from quiet to busy.
Ensemble simulate_ensemble(const Scenario& scenario, std::size_t jittered, const View& view,
                           const std::atomic<bool>* interrupt);

/// The scenario with the arrivals that a real run had. None where its records are too few to tell them.
std::optional<Scenario> with_real_arrivals(const Scenario& scenario, const RealRun& run);

/// Also with the durations that it drew, and with the pauses that lengthened stated ones.
/// What is then left to predict is what the broker and the workers did.
std::optional<Scenario> with_real_workload(const Scenario& scenario, const RealRun& run);

}  // namespace acksim::validation
