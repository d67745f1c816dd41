#pragma once

#include <atomic>
#include <span>
#include <string>
#include <vector>

#include "validation/compare/runs/evidence.hpp"

namespace acksim::validation {

/// The value that the measurements give one key.
struct Fit {
  Parameter setting;
  Value stated;
  std::string basis;
  bool changed = true;
};

/// One for each task that has whole executions. `notes` gets why any other has none.
std::vector<Fit> fit_durations(const Scenario& scenario, const Evidence& evidence,
                               std::span<const RealRun> runs, std::vector<std::string>& notes);

/// Those of the costs and the network delay that the runs show. The scenario has its fitted durations.
std::vector<Fit> fit_overheads(const Scenario& scenario, std::span<const RealRun> runs,
                               const std::atomic<bool>* interrupt);

}  // namespace acksim::validation
