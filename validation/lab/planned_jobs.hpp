#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include <nlohmann/json.hpp>

#include "models/protocol/fact.hpp"
#include "models/settings/scenario.hpp"

namespace acksim::lab {

/// The jobs and the runs of workflows that a simulation publishes, by their paths.
struct PredictedJobs {
  void note(const Fact& fact);

  std::map<std::uint64_t, std::vector<std::uint32_t>> messages;  // Empty for a run of a workflow.
  std::vector<std::uint32_t> executions;                         // By message.
};

/// The draws of each job that a real run could come to publish, and which jobs it publishes in its turn.
nlohmann::ordered_json planned_jobs(const Scenario& scenario, const Random& run,
                                    const PredictedJobs& predicted);

}  // namespace acksim::lab
