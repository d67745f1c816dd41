#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "study/text/fields.hpp"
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

  /// As a table of GitHub's Markdown, of any width. Gaps are left out, and subheadings are bold.
  [[nodiscard]] std::string markdown() const;

 private:
  [[nodiscard]] std::vector<std::size_t> column_widths(std::size_t page) const;

  std::vector<Column> columns_;
  std::size_t key_columns_;
  std::vector<std::vector<std::string>> rows_;
};

/// Text that Markdown shows as it is.
std::string markdown_text(std::string_view text);

/// Lays out the parts of a page for people, for a terminal or in Markdown.
struct Style {
  bool is_markdown = false;

  [[nodiscard]] std::string title(std::string_view text) const;
  /// `lead` opens it, as "- " does.
  [[nodiscard]] std::string paragraph(std::string_view text, std::string_view lead = {}) const;
  [[nodiscard]] std::string table(const Table& table) const {
    return is_markdown ? table.markdown() : table.render();
  }
  /// Whole lines.
  [[nodiscard]] std::string code(const std::string& lines) const;
};

constexpr Style style_of(Format format) { return {format == Format::Markdown}; }

}  // namespace acksim::text
