#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "study/run/figures.hpp"
#include "study/run/parameters.hpp"

namespace acksim {

enum class SummarySection : std::uint8_t {
  Settings,
  Messages,
  Executions,
  Speed,
  Differences,
  Tasks,
  Locks,
  Workflows,
  Queues,
  Workers,
  Fleet,
  Resources,
  GroupUses,
  Runs
};

/// "Messages".
std::string_view name_of(SummarySection section);

/// One figure, across the cells.
struct SummaryRow {
  SummarySection section{};
  std::string subject;               // The task, queue or worker, in those sections.
  std::string label;                 // "latency p95"
  std::string metric;                // "tasks.job.latency_p95"; empty if the row is not one metric.
  std::vector<std::string> figures;  // By cell, with unit and margin; empty where it does not apply.
};

enum class SummaryDepth : std::uint8_t {
  Full,    // For a few cells side by side.
  Brief,   // Few enough figures for a line.
  Chosen,  // Exactly the metrics that the run was asked to show.
};

/// The figures that matter for these cells, in the order in which to show them: what is 0 everywhere, or
/// repeats a total, is left out.
std::vector<SummaryRow> summary_rows(const ParameterColumns& parameters, std::span<const CellResult> cells,
                                     SummaryDepth depth);

}  // namespace acksim
