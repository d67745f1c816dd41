#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "validation/import/load/traced_run.hpp"

namespace acksim::validation {

/// One task of a chain, or the header of a chord.
struct FlowStep {
  std::vector<TaskId> tasks;  // One may be named twice.
  std::uint32_t count = 1;    // Of each.
  bool is_group = false;

  friend auto operator<=>(const FlowStep&, const FlowStep&) = default;
};

/// Calls in the body of one task that publish one thing.
struct TracedCall {
  std::vector<std::int64_t> counts;   // For each entry of the task that makes them.
  std::vector<std::int64_t> entries;  // Likewise: that of the first that it published.
  std::optional<Time> at;             // Unset: the end of the work.
};

/// A task or a workflow, with an entry for each of its messages or runs.
struct Publishable {
  MessageNumbers entries;  // Of a run, its first message. Those that arrive by themselves come first.
  std::size_t own = 0;     // How many those are.
  std::size_t places = 0;  // In other tasks and in workflows, that publish it.

  // Of a task.
  std::map<std::size_t, TracedCall> calls;  // By the index of what they publish.
  std::vector<TaskId> error_links;

  // Of a workflow.
  std::vector<FlowStep> steps;
  std::vector<std::int64_t> first_entries;  // For each task of each step.
  std::vector<Time> starts;                 // Of the runs that arrive by themselves.
};

/// The tasks of the trace by their ids, and then its workflows. Only Celery has those.
std::vector<Publishable> sort_into_families(const TracedRun& traced, bool celery, bool by_rates);

}  // namespace acksim::validation
