#pragma once

#include <atomic>
#include <vector>

#include "study/run/tally.hpp"
#include "study/theory/analysis.hpp"

namespace acksim {

/// What only a standing backlog shows, and so no run of a healthy scenario. NaN is a figure that is not
/// there.
struct BacklogFigures {
  Estimate top_rate;
  std::vector<Estimate> loads;           // By queue, in the unit of theory's.
  std::vector<double> least_prefetches;  // By group; for Celery, the multiplier.
};

/// Gives the workers the scenario's mix of tasks all at once, and times them. Theory supplies that mix and
/// the size of the runs, and no part of a result.
BacklogFigures simulate_backlog(const Scenario& scenario, const theory::Analysis& analysis,
                                const std::atomic<bool>* interrupt);

}  // namespace acksim
