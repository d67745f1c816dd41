#pragma once

#include <functional>
#include <vector>

#include "models/settings/scenario.hpp"
#include "study/metrics/run_result.hpp"
#include "study/trace/observer.hpp"

namespace acksim::report {

/// The workers and queues that a timeline draws, each in the scenario's order.
struct Lanes {
  std::vector<WorkerId> workers;
  std::vector<QueueId> queues;
  std::size_t workers_left_out = 0;
};

/// How many of a worker's slots get a lane.
std::uint32_t slots_to_draw(const Scenario& scenario, WorkerId worker);

/// Where there is no room for all, those in which most happened: the workers that crashed or did harm, and
/// the deepest queues. Only then does it hear the run, through `replay`.
Lanes choose_lanes(const Scenario& scenario, const RunResult& result,
                   const std::function<void(Observer&)>& replay);

}  // namespace acksim::report
