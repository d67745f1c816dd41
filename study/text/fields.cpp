#include "study/text/fields.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include <fmt/compile.h>
#include <nlohmann/json.hpp>

namespace acksim::text {
namespace {

bool is_negative_quantity(std::string_view text) {
  if (!text.starts_with('-')) return false;
  const std::size_t digits_end = std::min(text.find_first_not_of("0123456789.", 1), text.size());
  const std::string_view rest = text.substr(digits_end);
  constexpr std::array<std::string_view, 7> kUnits{"", "us", "ms", "s", "m", "h", "d"};
  const bool is_exponent = rest.size() > 2 && (rest.starts_with("e-") || rest.starts_with("e+")) &&
                           rest.find_first_not_of("0123456789", 2) == std::string_view::npos;
  return digits_end > 1 && (is_exponent || std::ranges::find(kUnits, rest) != kUnits.end());
}

bool could_be_formula(std::string_view text) {
  // Spreadsheets skip white space before the sign.
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  if (first == std::string_view::npos) return false;
  const bool opens_with_sign = std::string_view{"=+-@"}.find(text[first]) != std::string_view::npos;
  return text.front() == '\t' || text.front() == '\r' || (opens_with_sign && !is_negative_quantity(text));
}

}  // namespace

std::string csv_text(std::string_view text) {
  std::string field = could_be_formula(text) ? "'" : "";
  // Semicolons and tabs separate fields in some locales, where they could otherwise open a formula.
  if (text.find_first_of(",;\"\t\r\n") == std::string_view::npos) return field.append(text);
  field.insert(0, "\"");
  for (const char byte : text) field.append(byte == '"' ? 2 : 1, byte);
  return field + '"';
}

std::string csv_number(double value) {
  if (!std::isfinite(value)) return {};
  std::array<char, kLongestNumber> digits{};
  return {digits.data(), write_number(digits.data(), value)};
}

std::string csv_row(std::span<const std::string> fields) {
  std::string row;
  for (std::size_t i = 0; i < fields.size(); ++i) row += (i > 0 ? "," : "") + csv_text(fields[i]);
  return row + '\n';
}

std::string json_text(std::string_view text) {
  const auto is_plain = [](char byte) { return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\'; };
  if (std::ranges::all_of(text, is_plain)) return std::string{'"'}.append(text) + '"';
  return json_dump(nlohmann::json(text));
}

char* write_number(char* out, double value) {
  // Most metrics are counts, and integers are several times quicker to write.
  if (std::abs(value) < 1e15) {
    const auto whole = static_cast<std::int64_t>(value);
    if (static_cast<double>(whole) == value) return std::to_chars(out, out + kLongestNumber, whole).ptr;
  }
  return fmt::format_to(out, FMT_COMPILE("{}"), value);
}

}  // namespace acksim::text
