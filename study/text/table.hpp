#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "study/text/words.hpp"

namespace acksim::text {

enum class Align : std::uint8_t { Left, Right };

struct Column {
  std::string heading;
  Align align = Align::Right;
};

/// An aligned table that never passes the page's width and cuts nothing off. To fit, it wraps headings, then
/// left-aligned columns, and then continues below in further blocks that each repeat the key columns.
class Table {
 public:
  explicit Table(std::vector<Column> columns, std::size_t key_columns = 1)
      : columns_(std::move(columns)), key_columns_(key_columns) {}

  /// Missing fields are blank, so a row of one field serves as a subheading, and `{}` as a gap.
  void add_row(std::vector<std::string> fields);

  [[nodiscard]] bool empty() const { return rows_.empty(); }
  /// Whether it takes a single block.
  [[nodiscard]] bool fits(std::size_t width = kPageWidth) const;
  [[nodiscard]] std::string render(std::size_t width = kPageWidth) const;

 private:
  [[nodiscard]] std::vector<std::size_t> column_widths(std::size_t page) const;

  std::vector<Column> columns_;
  std::size_t key_columns_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace acksim::text
