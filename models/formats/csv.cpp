#include "models/formats/csv.hpp"

#include <algorithm>
#include <bit>
#include <cctype>
#include <cstring>
#include <utility>

#include <boost/algorithm/string/replace.hpp>
#include <boost/endian/conversion.hpp>
#include <boost/spirit/home/x3.hpp>
#include <fmt/format.h>

#include "models/formats/quantity.hpp"

namespace acksim {
namespace {

constexpr int kMostRowsAboveHeader = 30;
constexpr std::size_t kMostBytesToHeader = 1 << 20;
constexpr std::size_t kMostCsvColumns = 16'384;  // As in a spreadsheet.

/// Of eight bytes, the top bit of each that is the separator, a quote, a blank or a control character.
std::uint64_t marks_in(const char* bytes, char separator) {
  constexpr std::uint64_t kOnes = 0x0101'0101'0101'0101;
  constexpr std::uint64_t kLowBits = 0x7f * kOnes;
  const auto below = [](std::uint64_t word, unsigned bound) {
    return ~(((word & kLowBits) + (128 - bound) * kOnes) | word | kLowBits);
  };
  std::uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  boost::endian::little_to_native_inplace(word);
  return below(word ^ (static_cast<unsigned char>(separator) * kOnes), 1) | below(word, '"' + 1);
}

}  // namespace

CsvReader::CsvReader(std::string_view text, std::string file, const IsHeader& is_header)
    : text_(text.substr(0, kMostBytesToHeader)), file_(std::move(file)) {
  char best_separator = ',';
  std::size_t body = text.size();
  for (const char separator : {',', ';', '\t', '|'}) {
    separator_ = separator;
    next_row_ = 0;
    for (int row = 0; row < kMostRowsAboveHeader && next_row_ < text_.size(); ++row) {
      if (!read_row() || !is_header(fields_)) continue;
      if (fields_.size() > header_.size()) {
        header_.assign(fields_.begin(), fields_.end());
        best_separator = separator;
        body = next_row_;
      }
      break;
    }
  }
  text_ = text;
  separator_ = best_separator;
  next_row_ = body;
}

bool CsvReader::split_plain_row() {
  const char separator = separator_;
  const char* const end = text_.data() + text_.size();
  const char* field = text_.data() + row_;
  fields_.clear();
  for (const char* word = field; end - word > 8 && fields_.size() + 8 < kMostCsvColumns; word += 8) {
    for (std::uint64_t marks = marks_in(word, separator); marks != 0; marks &= marks - 1) {
      const char* const at = word + std::countr_zero(marks) / 8;
      if (*at != separator && *at != '\n' && (*at != '\r' || at[1] != '\n')) {
        const bool is_inner_blank = *at == ' ' && at != field && at[1] != separator && at[1] > ' ';
        if (is_inner_blank) continue;
        return false;
      }
      fields_.emplace_back(field, at);
      field = at + 1;
      if (*at == separator) continue;
      next_row_ = static_cast<std::size_t>(field - text_.data()) + (*at == '\r' ? 1 : 0);
      return true;
    }
  }
  return false;
}

bool CsvReader::read_row() {
  row_ = next_row_;
  return split_plain_row() || parse_row();
}

bool CsvReader::parse_row() {
  namespace x3 = boost::spirit::x3;
  next_row_ = row_;
  fields_.clear();
  unescaped_.clear();

  const auto text_of = [](auto& context) {
    return std::string_view{x3::_attr(context).begin(), x3::_attr(context).end()};
  };
  const auto add = [&](auto& context, std::string_view field) {
    fields_.push_back(trimmed(field));
    x3::_pass(context) = fields_.size() <= kMostCsvColumns;
  };
  const auto add_bare = [&](auto& context) { add(context, text_of(context)); };
  const auto add_quoted = [&](auto& context) {
    const std::string_view field = text_of(context);
    if (field.find('"') == std::string_view::npos) return add(context, field);
    add(context, unescaped_.emplace_back(boost::replace_all_copy(std::string{field}, "\"\"", "\"")));
  };
  const auto blanks = *x3::lit(' ');
  const auto quoted = blanks >> '"' >> x3::raw[*(~x3::char_('"') | "\"\"")][add_quoted] >> '"' >> blanks;
  const auto bare = !(blanks >> '"') >> x3::raw[*(x3::char_ - separator_ - '\n' - '\r')][add_bare];

  const char* position = text_.data() + row_;
  const bool whole =
      x3::parse(position, text_.data() + text_.size(), (bare | quoted) % separator_ >> (x3::eol | x3::eoi));
  const auto is_line_end = [](char letter) { return letter == '\n' || letter == '\r'; };
  if (!whole) position = std::find_if(text_.data() + row_, &text_.back(), is_line_end) + 1;
  next_row_ = static_cast<std::size_t>(position - text_.data());
  return whole;
}

bool CsvReader::refill() {
  const std::size_t kept = text_.size() - next_row_;
  if (!refill_ || header_.empty() || kept > kMostBytesToHeader) return false;
  lines_dropped_ += line_at(text_, next_row_) - 1;
  text_ = refill_(std::exchange(next_row_, 0));
  row_ = 0;
  return text_.size() > kept;
}

bool CsvReader::next() {
  while (next_row_ < text_.size() || refill()) {
    if (!read_row()) {
      next_row_ = row_;
      if (refill()) continue;  // A quoted field may go on in lines that are yet to come.
      if (fields_.size() > kMostCsvColumns)
        throw InputError{origin(), fmt::format("this row has more than {} fields", kMostCsvColumns),
                         "check its line ends"};
      throw InputError{origin(), "a quoted field is not closed, or has text after its closing quote",
                       "close the quote, and double any quote inside the field"};
    }
    if (std::ranges::all_of(fields_, &std::string_view::empty) || std::ranges::equal(fields_, header_))
      continue;
    const auto extra = std::span{fields_}.subspan(std::min(header_.size(), fields_.size()));
    if (!std::ranges::all_of(extra, &std::string_view::empty)) {
      throw InputError{
          origin(),
          fmt::format("this row has {} fields, but the header has {}", fields_.size(), header_.size()),
          "put quotes around a field that holds the separator, such as a decimal comma"};
    }
    return true;
  }
  return false;
}

Origin CsvReader::origin() const { return {file_, lines_dropped_ + line_at(text_, row_)}; }

std::string heading_key(std::string_view heading) {
  std::string key;
  for (const char letter : heading) {
    const auto byte = static_cast<unsigned char>(letter);
    if (byte > 127 || std::isalnum(byte) != 0) key += static_cast<char>(std::tolower(byte));
  }
  return key;
}

std::int64_t line_at(std::string_view text, std::size_t offset) {
  const std::string_view before = text.substr(0, offset);
  const char line_end = before.find('\n') == std::string_view::npos ? '\r' : '\n';
  std::int64_t line = 1;
  // Several times as fast as std::count, which matters since a stream counts all its lines.
  for (std::size_t at = before.find(line_end); at != std::string_view::npos;
       at = before.find(line_end, at + 1))
    ++line;
  return line;
}

std::size_t most_rows_in(std::string_view text) {
  return static_cast<std::size_t>(line_at(text, text.find_last_not_of("\r\n")) - 1);
}

}  // namespace acksim
