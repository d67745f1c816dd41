#pragma once

#include <functional>
#include <span>

#include "study/metrics/run_result.hpp"
#include "study/trace/attempts.hpp"

namespace acksim {

/// The metrics of one run's attempts, by the code that measures a simulation. Ids index the scenario's
/// lists. Counts that a table cannot show (queue depths, external effects, `ready`) come out as 0. The total
/// wait and its causes are null, as are the metrics of workflows and locks, and there are no findings.
/// `as_seen` changes each row on its way in, which spares a copy of a long table.
RunResult measure(const Scenario& scenario, std::span<const Attempt> attempts,
                  const std::function<Attempt(const Attempt&)>& as_seen = std::identity{});

}  // namespace acksim
