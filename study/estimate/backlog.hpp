#pragma once

#include <atomic>
#include <vector>

#include "study/run/tally.hpp"
#include "study/theory/analysis.hpp"

namespace acksim {

/// Figures that show only on a standing backlog, which a healthy scenario never has. NaN is a missing one.
struct BacklogFigures {
  Estimate top_rate;
  std::vector<Estimate> loads;           // By queue, in the unit of theory's.
  std::vector<double> least_prefetches;  // By group; in the unit of `WorkerRules::prefetch`.
};

/// Gives the workers the scenario's mix of tasks all at once, and times them. Theory supplies that mix and
/// the size of the runs, and no part of a result.
BacklogFigures simulate_backlog(const Description& description, const theory::Analysis& analysis,
                                const std::atomic<bool>* interrupt);

}  // namespace acksim
