#pragma once

#include <optional>
#include <vector>

#include "validation/import/load/traced_run.hpp"

namespace acksim::validation {

/// Tasks that slowed one another down. Their lengths in the trace hold only for the load that it had.
struct Contention {
  std::vector<bool> tasks;  // By id: those that compute.
  double cores = 1;         // Of one machine, or of one worker's interpreter.
  double share = 1;         // Of their work that needs a core.
  std::size_t machines = 1;
  std::vector<float> slowdowns;  // By message number: how many times longer than alone its execution took.
};

/// Looks for executions that last the longer, the more others were running when they started: on the same
/// worker if `shares_interpreter`, or else on the same machine. Their own lengths cannot have caused that.
std::optional<Contention> find_contention(const TracedRun& traced, std::span<const std::string> workers,
                                          bool shares_interpreter);

/// On gevent or eventlet, by task: whether its worker does nothing else until it is over, as when it
/// computes.
std::vector<bool> find_blocking_tasks(const TracedRun& traced);

}  // namespace acksim::validation
