#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "models/scenario/document.hpp"
#include "models/scenario/overrides.hpp"

namespace acksim {

/// What document.cpp builds, document_cells.cpp makes cells of, and document_output.cpp writes out.
struct Document::State {
  std::string name;
  std::shared_ptr<const std::string> source = std::make_shared<const std::string>();
  std::filesystem::path folder;
  std::optional<std::filesystem::path> file;
  std::vector<std::filesystem::path> bases;  // The files that it extends.
  std::string title;                         // For a scenario that states none.

  Value base;  // Without the keys that the members below stand for.
  std::vector<reading::Case> cases;
  std::vector<reading::SweptKey> axes;
  std::vector<reading::Edit> edits;
  std::optional<Value> expect_table;
  std::shared_ptr<const std::vector<Expectation>> expect = std::make_shared<const std::vector<Expectation>>();
  std::optional<Value> tune_table;
  std::string_view expect_skipped_under;  // The option, if any.
  std::size_t combinations = 1;

  void add_axis(const Axis& axis, bool is_from_the_file);
  void count_cells();
  void edit(reading::Override change, bool is_parameter);

  [[nodiscard]] Value of_case(const reading::Case& which) const;
  [[nodiscard]] Value edited(Value root) const;
  /// The table of one cell. It fills the cell's name and parameters on the way.
  Value resolve(std::size_t index, std::span<const Parameter> extra, Cell& cell) const;

  /// The case as a file writes it, with the edits worked in.
  [[nodiscard]] Value case_table(const reading::Case& which) const;
};

}  // namespace acksim
