#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <unordered_map>

#include "validation/import/events/task_history.hpp"

namespace acksim::validation {

/// The messages that were published before the recording of a running service began, by id, each with a time
/// at which it can stand in line: its start if it was running, and otherwise just before the first event, in
/// the order in which they were seen. Only publish events tell them apart, so without those there are none.
/// The events are in order of id, and then of time.
std::unordered_map<std::uint32_t, double> find_carried_over(const std::deque<TaskEvent>& events,
                                                            std::span<const TaskLabels> labels);

}  // namespace acksim::validation
