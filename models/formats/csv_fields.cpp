#include "models/formats/csv_fields.hpp"

#include <algorithm>
#include <charconv>

#include <boost/algorithm/string/replace.hpp>
#include <boost/spirit/home/x3.hpp>
#include <fmt/format.h>

#include "models/formats/input_error.hpp"
#include "models/formats/quantity.hpp"
#include "models/formats/syntax.hpp"

namespace acksim {
namespace {

/// Whether the marks in "1,234,567" stand where thousands part.
bool is_in_thousands(std::string_view whole, char mark) {
  namespace x3 = boost::spirit::x3;
  const char* position = whole.data();
  const auto digit = x3::char_('0', '9');
  return x3::parse(position, whole.data() + whole.size(),
                   -x3::lit('-') >> x3::char_('1', '9') >> -digit >> -digit >>
                       +(mark >> digit >> digit >> digit) >> x3::eoi);
}

std::optional<double> grouped_number(std::string_view text) {
  std::string digits{text};
  boost::replace_all(digits, "\u2212", "-");
  for (const std::string_view gap : {"\u00a0", "\u202f", "\u2019", "'"}) boost::replace_all(digits, gap, " ");

  std::size_t decimal = digits.find_last_of(".,");
  if (decimal != std::string::npos && digits.find(digits[decimal]) != decimal) decimal = std::string::npos;
  std::string whole = digits.substr(0, decimal);
  if (const std::size_t gap = whole.find_first_of("., "); gap != std::string::npos) {
    const char mark = whole[gap];
    if (!is_in_thousands(whole, mark)) return std::nullopt;
    std::erase(whole, mark);
  }
  return parse_number(decimal == std::string::npos ? whole : whole + '.' + digits.substr(decimal + 1));
}

}  // namespace

bool is_null_word(std::string_view field) {
  constexpr auto kNulls =
      syntax::words("NULL", "null", "None", "NaN", "nan", "NaT", "NA", "N/A", "n/a", "#N/A", "-", "\\N");
  return is_among(field, kNulls);
}

std::optional<std::uint32_t> whole_in_field(std::string_view field) {
  std::uint32_t value = 0;
  const auto [end, error] = std::from_chars(field.data(), field.data() + field.size(), value);
  const std::string_view rest{end, field.data() + field.size()};
  // Three zeros may be thousands.
  const bool only_zeros = rest.empty() || ((rest[0] == '.' || rest[0] == ',') && rest.size() != 4 &&
                                           rest.find_first_not_of('0', 1) == std::string_view::npos);
  return error == std::errc{} && only_zeros ? std::optional{value} : std::nullopt;
}

std::optional<double> TableNumbers::read(std::string_view field) {
  // Once the point is known to be decimal, a plain number has nothing more to tell.
  if (evidence_on('.').is_decimal) {
    if (const std::optional<double> plain = parse_number(field)) return plain;
  }
  char first = 0;
  char last = 0;
  int marks = 0;
  for (const char letter : field) {
    if (letter == ':') return std::nullopt;
    if (letter != '.' && letter != ',') continue;
    if (marks++ == 0) first = letter;
    last = letter;
  }

  std::optional<double> value = marks == 1 && last == ','
                                    ? parse_number(boost::replace_first_copy(std::string{field}, ",", "."))
                                    : parse_number(field);
  if (!value) value = grouped_number(field);
  if (!value || marks == 0 || (marks > 1 && first == last)) return value;
  Mark& mark = evidence_on(last);
  mark.is_decimal = mark.is_decimal || !is_in_thousands(field, last);
  if (!mark.is_decimal && mark.doubtful.empty()) mark.doubtful = field;
  return value;
}

void TableNumbers::settle(std::string_view suspects) const {
  const bool one_is_decimal = std::ranges::any_of(marks_, &Mark::is_decimal);
  for (const Mark& mark : marks_) {
    if (mark.is_decimal || mark.doubtful.empty()) continue;
    if (one_is_decimal || suspects.find(mark.letter) != std::string_view::npos) {
      throw InputError{
          fmt::format("the mark in {} may be a decimal one, or part thousands", excerpt(mark.doubtful)),
          "save the numbers with a decimal point and no separator of thousands"};
    }
  }
}

}  // namespace acksim
