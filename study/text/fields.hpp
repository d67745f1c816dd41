#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "study/text/digits.hpp"

// Values as programs read them.
namespace acksim::text {

enum class Format : std::uint8_t { Table, Json, Csv, Markdown };

constexpr bool is_for_people(Format format) { return format == Format::Table || format == Format::Markdown; }

/// A CSV field of text, quoted where it must be. Text that a spreadsheet would take for a formula gets a
/// leading apostrophe; a plain negative number or time, such as -2 or -1.5s, does not.
std::string csv_text(std::string_view text);

/// The shortest digits that read back as the same value; empty for NaN.
std::string csv_number(double value);

/// One line of CSV, every field through `csv_text`.
std::string csv_row(std::span<const std::string> fields);

/// A JSON string with its quotes. Bytes that are not UTF-8 become U+FFFD.
std::string json_text(std::string_view text);

/// The same for any value of nlohmann-json: on one line, unless it has an indent.
template <class Json>
std::string json_dump(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

/// The most characters that `write_number` writes.
inline constexpr std::size_t kLongestNumber = 32;

/// The digits of `csv_number` for a finite value, for writers of millions of them. Returns their end.
char* write_number(char* out, double value);

}  // namespace acksim::text
