#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "models/formats/input_error.hpp"

namespace acksim {

/// Reads a table as programs and spreadsheets save it: separated by commas, semicolons, tabs or bars, with
/// any line ends, a title above the header, empty rows, and blanks around the fields.
class CsvReader {
 public:
  using IsHeader = std::function<bool(std::span<const std::string_view>)>;

  /// The header is the first of the opening rows that `is_header` accepts, under the separator that splits
  /// it furthest. The text has no byte order mark, and must outlive the reader. `file` is for errors.
  CsvReader(std::string_view text, std::string file, const IsHeader& is_header);

  /// Drops so many bytes off the front of the text and returns the rest, with further whole lines if there
  /// are any.
  using Refill = std::function<std::string_view(std::size_t)>;
  /// For a text that is only the opening of the table.
  void continue_with(Refill refill) { refill_ = std::move(refill); }

  /// Empty if no row was accepted; there are no further rows then.
  [[nodiscard]] const std::vector<std::string>& header() const { return header_; }

  /// Moves to the next row that is neither empty nor the header again. False at the end.
  bool next();

  /// A field of the current row, valid until `next`. One past a short row's end is empty.
  [[nodiscard]] std::string_view operator[](std::size_t column) const {
    return column < fields_.size() ? fields_[column] : std::string_view{};
  }
  /// How many fields the current row has, the empty ones too.
  [[nodiscard]] std::size_t width() const { return fields_.size(); }
  /// Where the current row begins. It counts lines, so it is for errors only.
  [[nodiscard]] Origin origin() const;

 private:
  /// False if a quote is left open or followed by more text.
  bool read_row();
  /// Most rows have no quote and nothing to trim, and so need no parser. False for the others.
  bool split_plain_row();
  bool parse_row();
  /// Drops the rows before the next. False if no more text has come.
  bool refill();

  std::string_view text_;
  Refill refill_;
  std::int64_t lines_dropped_ = 0;
  std::string file_;
  char separator_ = ',';
  std::size_t row_ = 0;
  std::size_t next_row_ = 0;
  std::vector<std::string> header_;
  std::vector<std::string_view> fields_;
  std::deque<std::string> unescaped_;
};

/// A heading without its case, blanks and punctuation: "Task ID" and "task_id" are both "taskid".
std::string heading_key(std::string_view heading);

/// The number of the line that holds this offset, from 1.
std::int64_t line_at(std::string_view text, std::size_t offset);

/// The lines below the first: the most rows that a table can have.
std::size_t most_rows_in(std::string_view text);

}  // namespace acksim
