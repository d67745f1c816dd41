#pragma once

#include <map>
#include <string>

#include "validation/import/load/replay.hpp"

// What a trace adds to a scenario.
namespace acksim::validation {

/// Each real worker's name in the scenario: "w2" for "celery@host-b".
using WorkerNames = std::map<std::string, std::string>;

/// What the trace shows of one Celery worker. Workers that differ in it form separate groups.
Value::Table worker_keys_of(const Measurements& trace, const Replay& replay, const std::string& worker);

/// The scenario's top-level keys for the load: its tasks, and whatever else the trace shows.
Value::Table workload_of(const Replay& replay, const WorkerNames& workers);

}  // namespace acksim::validation
