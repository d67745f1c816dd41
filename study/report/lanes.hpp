#pragma once

#include "models/settings/scenario.hpp"
#include "study/metrics/run_result.hpp"
#include "study/trace/timeline/timeline.hpp"

namespace acksim::report {

/// How many of a worker's slots get a lane.
std::uint32_t slots_to_draw(const Scenario& scenario, WorkerId worker);

/// Where there is no room for all, those in which most happened: the workers that crashed or did harm, and
/// the deepest queues.
Lanes choose_lanes(const Scenario& scenario, const RunResult& result, const Highlights& highlights);

}  // namespace acksim::report
