#pragma once

#include <span>

#include "study/metrics/run_result.hpp"
#include "study/trace/attempts.hpp"

namespace acksim {

/// The metrics of one run's attempts, by the code that measures a simulation. Ids index the scenario's
/// lists. Counts that a table cannot show (queue depths, external effects, `ready`) come out as 0. The total
/// wait and its causes are null, as are the metrics of workflows and locks, and there are no findings.
RunResult measure(const Scenario& scenario, std::span<const Attempt> attempts);

}  // namespace acksim
