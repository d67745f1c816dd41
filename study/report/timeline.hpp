#pragma once

#include <atomic>
#include <functional>

#include "models/settings/scenario.hpp"
#include "study/run/cell_result.hpp"
#include "study/trace/observer.hpp"
#include "study/trace/timeline/timeline.hpp"

namespace acksim::report {

/// Tells the facts of a run in order of time.
using Replay = std::function<void(Observer&)>;

/// Runs the replication again, observed. `room` is roughly how many items and depths to keep.
Timeline record_timeline(const Scenario& scenario, const NotableRun& run, std::size_t room,
                         const std::atomic<bool>* interrupt = nullptr);

/// The same for facts from anywhere. It hears them once.
Timeline record_timeline(const Scenario& scenario, const RunResult& result, const Highlights& highlights,
                         std::size_t room, const Replay& replay);

/// For measured facts, which have no highlights yet. It hears them twice.
Timeline record_timeline(const Scenario& scenario, const RunResult& result, std::size_t room,
                         const Replay& replay);

}  // namespace acksim::report
