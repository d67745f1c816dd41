#pragma once

#include <algorithm>
#include <functional>
#include <optional>

#include "study/run/labels.hpp"
#include "study/run/summary_rows.hpp"

namespace acksim {

/// Adds rows that have a figure for each of the cells.
class RowBuilder {
 public:
  RowBuilder(std::span<const CellResult> cells, std::vector<SummaryRow>& rows) : cells_(cells), rows_(rows) {}

 protected:
  using Section = SummarySection;

  /// Finds a row's metric in one cell.
  using Locator = std::function<std::optional<std::size_t>(const CellResult&)>;

  static std::string spaced(std::string name) {
    std::ranges::replace(name, '_', ' ');
    return name;
  }

  [[nodiscard]] bool any(const std::function<bool(const CellResult&)>& test) const {
    return std::ranges::any_of(cells_, test);
  }
  [[nodiscard]] bool occurs(Metric metric) const {
    return any([&](const CellResult& cell) { return cell[metric].mean > 0; });
  }
  [[nodiscard]] const std::string& key_of(Metric metric) const {
    return cells_.front().metrics->names[MetricLayout::of(metric)].name;
  }
  [[nodiscard]] bool has_stretches() const {
    return any([](const CellResult& cell) { return cell.cell.scenario.over_time.has_value(); });
  }

  [[nodiscard]] bool is_priced() const {
    return any([](const CellResult& cell) { return has_price(cell.cell.scenario); });
  }

  static Locator named(std::string name) {
    return [name = std::move(name)](const CellResult& cell) { return cell.metrics->find(name); };
  }

  void add(SummaryRow row, const std::function<std::string(const CellResult&)>& figure) {
    row.figures.reserve(cells_.size());
    for (const CellResult& cell : cells_) row.figures.push_back(figure(cell));
    rows_.push_back(std::move(row));
  }

  void add_metric(SummaryRow row, const Locator& locate,
                  std::string (*figure)(const CellResult&, std::size_t) = figure_of) {
    add(std::move(row), [&](const CellResult& cell) {
      const std::optional<std::size_t> metric = locate(cell);
      return metric ? figure(cell, *metric) : "";
    });
  }

  std::span<const CellResult> cells_;
  std::vector<SummaryRow>& rows_;
};

/// Those of each task, lock, workflow, queue, worker, group and resource.
void add_part_rows(const RowBuilder& builder);

}  // namespace acksim
