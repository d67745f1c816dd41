#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "validation/compare/runs/evidence.hpp"

namespace acksim::validation {

std::vector<CellRuns> runs_by_cell(const Document& document, const Measurements& measurements,
                                   const std::string& chose) {
  const std::size_t chosen = chose.empty() ? 0 : document.find_cell(chose);
  const bool has_cells =
      std::ranges::any_of(measurements.runs, [](const MeasuredRun& run) { return !run.cell.empty(); });
  if (!has_cells && chose.empty() && document.cell_count() > 1) {
    throw InputError{
        {document.name()},
        fmt::format("it has {} cases, and the measurements do not say which was run", document.cell_count()),
        fmt::format("name it, as in --case {}", excerpt(document.cell(0).name))};
  }
  if (!has_cells) {
    CellRuns all{.cell = chosen};
    for (const MeasuredRun& run : measurements.runs) all.runs.push_back(&run);
    return {all};
  }

  std::map<std::size_t, CellRuns> cells;
  const bool has_one_cell =
      document.cell_count() == 1 && std::ranges::count(measurements.runs, measurements.runs.front().cell,
                                                       &MeasuredRun::cell) == std::ssize(measurements.runs);
  for (const MeasuredRun& run : measurements.runs) {
    const std::size_t cell = has_one_cell ? 0 : document.find_cell(run.cell);
    if (!chose.empty() && cell != chosen) continue;
    cells[cell].cell = cell;
    cells[cell].runs.push_back(&run);
  }
  if (cells.empty()) return {CellRuns{.cell = chosen}};
  std::vector<CellRuns> result;
  result.reserve(cells.size());
  for (auto& [index, cell] : cells) result.push_back(std::move(cell));
  return result;
}

}  // namespace acksim::validation
