#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "study/sweep/sweep_header.hpp"

namespace acksim {

/// Results for programs: one line of head, one line for each cell, and perhaps a foot. That lets them be
/// written as they come, and be continued after any whole line.
class Encoding {
 public:
  Encoding() = default;
  Encoding(const Encoding&) = delete;
  Encoding(Encoding&&) = delete;
  Encoding& operator=(const Encoding&) = delete;
  Encoding& operator=(Encoding&&) = delete;
  virtual ~Encoding() = default;

  /// Without its newline.
  [[nodiscard]] virtual std::string head() const = 0;

  /// Appends the cell's line. JSON ends a line only when it knows whether a comma is due. For any thread.
  virtual void add_cell(std::string& out, const CellResult& result, bool is_first) const = 0;

  [[nodiscard]] virtual std::string foot(bool has_cells, bool complete) const = 0;

  /// If a stored line is all of this cell's, that line as it stood before another followed; otherwise
  /// nothing.
  [[nodiscard]] virtual std::string_view cell_in(std::string_view line, std::size_t index) const = 0;

  /// Whether the stored line of this cell shows a missed expectation.
  [[nodiscard]] virtual bool shows_miss(std::string_view line, std::size_t index) const = 0;
};

/// The header must outlive the encoding.
std::unique_ptr<Encoding> json_encoding(const SweepHeader& header);
std::unique_ptr<Encoding> csv_encoding(const SweepHeader& header);

}  // namespace acksim
