#pragma once

#include "study/metrics/run_result.hpp"

// What in a run's result is worth a remark.
namespace acksim {

/// Whether its unfinished messages are news. A few in flight when `until` ends a steady run are not.
bool leaves_work_undone(const RunResult& result);

/// Whether the messages of this task, or with kNone all messages, waited long for their last starts: 10 s on
/// average, or a minute at worst, or on average a tenth of a second and two thirds of their latency.
bool has_long_wait(const RunResult& result, TaskId task = kNone);

/// Whether the workers left without being told to, or were killed for not leaving in time.
bool is_unplanned(const WorkerExits& exits);

bool holds_many_countdowns(const RunResult& result);

/// How much a replication has to remark on; 0 for an uneventful one. Of several, tell the first that scores
/// highest.
unsigned eventfulness(const RunResult& result);

}  // namespace acksim
