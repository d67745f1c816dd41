#pragma once

#include <atomic>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "models/scenario/document.hpp"
#include "validation/compare/runs/observed_run.hpp"
#include "validation/import/measurements.hpp"

namespace acksim::validation {

/// A real run in a scenario's terms: on its clock, and with its tasks.
struct RealRun {
  const MeasuredRun* source = nullptr;
  View view;
  ObservedRun summary;                // Of a long run, only its opening.
  Time shift{};                       // Added to its times.
  Time drift{};                       // The most by which a publish missed its stated time.
  std::size_t missing = 0;            // Messages that should have left a whole record, and did not.
  std::optional<ObservedRun> totals;  // Of all of a long run, or of a dashboard.

  /// Its messages then meet others than the stated ones do, and are compared one by one only in a replay.
  [[nodiscard]] bool is_off_schedule() const { return drift > 250ms; }
};

/// How runs are compared as a whole where that cannot be done message by message.
struct Totals {
  View view;
  Time until = kNever;
  std::size_t messages = 0;  // About how many a simulation has.
  bool is_cut = false;       // The records end before the scenario does.
  bool has_holes = false;
};

/// The real runs of one cell.
struct Evidence {
  const Measurements* measurements = nullptr;
  View view;  // Common to all runs; one with missing records narrows it.
  std::vector<RealRun> runs;
  std::size_t rows = 0;  // Of the largest summary; 0 for a dashboard.
  std::optional<Totals> totals;
  std::vector<TaskId> tasks;  // The scenario's, for each measured name. Empty unless it has them all.
  std::vector<std::string> notes;
};

struct CellRuns {
  std::size_t cell = 0;
  std::vector<const MeasuredRun*> runs;
};

/// Which runs belong to which cell: by the table's `cell` column, or else by the name that the user `chose`.
std::vector<CellRuns> runs_by_cell(const Document& document, const Measurements& measurements,
                                   const std::string& chose);

/// A run with more messages than `opening` is long. Its later rows are counted, and never copied.
Evidence gather_evidence(const Scenario& scenario, const Measurements& measurements,
                         std::span<const MeasuredRun* const> runs, std::uint32_t opening,
                         const std::atomic<bool>* interrupt);

/// The same run with only the messages numbered from `first` to `last`.
RealRun narrowed(const Scenario& scenario, const RealRun& run, std::uint32_t first, std::uint32_t last);

/// The run, or its first `messages` if it has more.
RealRun opening_of(const Scenario& scenario, const RealRun& run, std::uint32_t messages);

}  // namespace acksim::validation
