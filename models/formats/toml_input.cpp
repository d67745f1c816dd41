#include <algorithm>
#include <utility>

#include <fmt/format.h>
#include <toml++/toml.h>

#include "models/formats/csv.hpp"
#include "models/formats/limits.hpp"
#include "models/formats/quantity.hpp"
#include "models/formats/value.hpp"

namespace acksim {
namespace {

/// Where the TOML string that opens at `start` ends, or the end of its line if it never does.
std::size_t end_of_string(std::string_view text, std::size_t start) {
  const char mark = text[start];
  const std::string_view triple = mark == '"' ? R"(""")" : "'''";
  const bool is_long = text.substr(start).starts_with(triple);
  for (std::size_t at = start + (is_long ? 3 : 1); at < text.size(); ++at) {
    if (text[at] == '\\' && mark == '"') {
      ++at;
    } else if (!is_long && (text[at] == mark || text[at] == '\n')) {
      return at + 1;
    } else if (is_long && text.substr(at).starts_with(triple)) {
      return std::min(text.find_first_not_of(mark, at), text.size());
    }
  }
  return text.size();
}

/// Refuses what would overflow the parser's stack, or take it long or much memory, before it starts.
class TomlGuard {
 public:
  TomlGuard(std::string_view text, Value::Place place, bool is_file)
      : text_(text), place_(std::move(place)), is_file_(is_file) {}

  void check() {
    if (text_.size() > limits::kFileBytes) refuse("bytes", limits::kFileBytes);
    while (at_ < text_.size()) {
      const char letter = text_[at_];
      if (letter == '"' || letter == '\'') {
        at_ = end_of_string(text_, at_);
      } else if (letter == '#') {
        at_ = std::min(text_.find_first_of("\r\n", at_), text_.size());
      } else {
        count(letter);
        ++at_;
      }
    }
  }

 private:
  void count(char letter) {
    // The parser would say only that it did not expect the character, and some of its releases mishandle it.
    if (static_cast<unsigned char>(letter) >= 0x80) {
      throw InputError(
          origin(), "a character outside quotes is not ASCII, such as a curly quote or a no-break space",
          R"(retype the line with plain spaces and straight quotes; a name like "café" needs quotes)");
    }
    if (letter == '\r' && !text_.substr(at_).starts_with("\r\n")) {
      throw InputError(origin(), "a line ends in a carriage return alone",
                       "save it with LF or CRLF line ends");
    }
    if (letter == '.') ++dots_;
    if (letter == '[' || letter == '{') ++depth_;
    if (letter == '[' || letter == '{' || letter == ',' || letter == '=') ++values_;
    if ((letter == ']' || letter == '}') && depth_ > 0) --depth_;
    if (letter == '=') ++keys_;
    if (letter == '=') tables_ += dots_;
    if (letter == ']' && !in_value_) tables_ += dots_ + 1;
    if (letter == '=' || (letter == '\n' && depth_ == 0)) in_value_ = letter == '=';
    if (letter == '=' || letter == ',' || letter == ']' || letter == '\n') dots_ = 0;
    if (depth_ + dots_ > limits::kNesting) refuse("levels of nesting", limits::kNesting);
    if (values_ > limits::kValues) refuse("values", limits::kValues);
    if (keys_ > limits::kKeys) refuse("keys", limits::kKeys);
    if (tables_ > limits::kTables) refuse("tables", limits::kTables);
  }

  [[nodiscard]] Origin origin() const {
    const bool has_a_line = is_file_ && text_.size() <= limits::kFileBytes;
    return {place_.origin().file, has_a_line ? line_at(text_, at_) : place_.line};
  }

  [[noreturn]] void refuse(const char* what, std::size_t limit) const {
    throw InputError(origin(), fmt::format("a scenario may have at most {} {}", limit, what),
                     R"(simplify it; a long list can come from a file: { file = "times.csv" })");
  }

  std::string_view text_;
  Value::Place place_;
  bool is_file_;
  std::size_t at_ = 0;
  std::size_t depth_ = 0;
  std::size_t dots_ = 0;
  std::size_t values_ = 0;
  std::size_t keys_ = 0;
  std::size_t tables_ = 0;
  bool in_value_ = false;
};

class Converter {
 public:
  /// The text is a whole file, or else it stands at the place's own line.
  Converter(Value::Place place, bool is_file) : place_(std::move(place)), is_file_(is_file) {}

  [[nodiscard]] Value::Place place_of(const toml::source_region& region) const {
    return {place_.file, is_file_ ? region.begin.line : place_.line};
  }

  [[nodiscard]] Value convert(const toml::node& node) const {
    Value::Place place = place_of(node.source());
    if (const auto* text = node.as_string()) return {text->get(), std::move(place)};
    if (const auto* whole = node.as_integer()) return {whole->get(), std::move(place)};
    if (const auto* real = node.as_floating_point()) return {real->get(), std::move(place)};
    if (const auto* flag = node.as_boolean()) return {flag->get(), std::move(place)};
    if (const auto* table = node.as_table()) return Value::table(convert_entries(*table), std::move(place));
    const auto* array = node.as_array();
    if (array == nullptr) {
      throw InputError(place.origin(), "a scenario has no dates or times of day",
                       R"(count from time zero, with a unit: "90s", "10h")");
    }
    Value::List items;
    items.reserve(array->size());
    for (const toml::node& item : *array) items.push_back(convert(item));
    return Value::list(std::move(items), std::move(place));
  }

 private:
  [[nodiscard]] Value::Table convert_entries(const toml::table& table) const {
    // toml++ sorts a table by key, but the order of a sweep's axes matters.
    std::vector<std::pair<const toml::key*, const toml::node*>> written;
    for (const auto& [key, value] : table) written.emplace_back(&key, &value);
    std::ranges::sort(written, [](const auto& left, const auto& right) {
      return left.first->source().begin < right.first->source().begin;
    });
    Value::Table entries;
    entries.reserve(written.size());
    for (const auto& [key, value] : written) entries.push_back({std::string{key->str()}, convert(*value)});
    return entries;
  }

  Value::Place place_;
  bool is_file_;
};

const char* syntax_fix(std::string_view text, std::string_view description) {
  const auto mentions = [&](std::string_view word) {
    return description.find(word) != std::string_view::npos;
  };
  if (mentions("utf-8") || text.find('\0') != std::string_view::npos) return "save it as UTF-8 text";
  if (mentions("redefine")) return "write each key and each [table] once";
  if (mentions("inline table"))
    return "write { key = value, other = value } on one line, with no comma at its end";
  return R"(write key = value, with text and times in straight quotes ("200ms") and true or false in lower case)";
}

Value read_toml(std::string_view text, const Value::Place& place, bool is_file) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  TomlGuard{text, place, is_file}.check();
  const Converter converter{place, is_file};
  try {
    return converter.convert(toml::parse(text));
  } catch (const toml::parse_error& error) {
    std::string_view description = error.description();
    const char* fix = syntax_fix(text, description);
    if (description.starts_with("Error while parsing "))
      description.remove_prefix(description.find(": ") + 2);
    throw InputError(converter.place_of(error.source()).origin(),
                     fmt::format("this is not valid TOML: {}", description), fix);
  }
}

/// A word outside quotes: a flag, a number, or else text.
Value bare_value(std::string_view word, Value::Place place) {
  if (same_letters(word, "true") || same_letters(word, "false")) return {word.size() == 4, std::move(place)};
  std::string digits{word};
  std::erase(digits, '_');
  const std::optional<double> number = word.starts_with('_') ? std::nullopt : parse_number(digits);
  if (!number) return {std::string{word}, std::move(place)};
  const std::optional<std::int64_t> whole = parse_whole(digits);
  return whole ? Value{*whole, std::move(place)} : Value{*number, std::move(place)};
}

/// Puts the quotes back that a shell has taken from [1s, 2s] or { exponential = 1s }.
std::string with_quotes(std::string_view text) {
  std::string result;
  std::string open;  // The brackets around this place. Directly in a list, "=" is part of a word.
  for (std::size_t at = 0; at < text.size();) {
    if (text[at] == '[' || text[at] == '{') open += text[at];
    if ((text[at] == ']' || text[at] == '}') && !open.empty()) open.pop_back();
    const std::string_view marks = open.ends_with('[') ? "[]{},\"'" : "[]{},=\"'";
    const bool is_string = text[at] == '"' || text[at] == '\'';
    const std::size_t stop = std::min(text.find_first_of(marks, at), text.size());
    const std::size_t end = is_string ? end_of_string(text, at) : std::max(stop, at + 1);
    const std::string_view piece = trimmed(text.substr(at, end - at));
    const bool is_value =
        !is_string && stop > at && !piece.empty() && text.substr(end).find_first_of("=\"'") != 0;
    result += is_value ? to_inline_toml(bare_value(piece, {})) : std::string{piece};
    at = end;
  }
  return result;
}

}  // namespace

Value parse_toml(std::string_view text, const std::string& name) {
  return read_toml(text, Value::Place::of(name), true);
}

Value parse_value(std::string_view text, const std::string& origin) {
  return parse_value(text, Value::Place::of(origin));
}

Value parse_value(std::string_view text, const Value::Place& place) {
  text = trimmed(text);
  if (text.find_first_of("[{\"'") != 0) return bare_value(text, place);
  return read_toml("value = " + with_quotes(text), place, false).entries().front().value;
}

std::vector<std::string_view> split_values(std::string_view text) {
  std::vector<std::string_view> pieces;
  std::size_t start = 0;
  std::int64_t depth = 0;
  for (std::size_t at = 0; at < text.size();) {
    const char letter = text[at];
    depth += letter == '[' || letter == '{' ? 1 : 0;
    depth -= letter == ']' || letter == '}' ? 1 : 0;
    if (letter == ',' && depth == 0) {
      pieces.push_back(trimmed(text.substr(start, at - start)));
      start = at + 1;
    }
    at = letter == '"' || letter == '\'' ? end_of_string(text, at) : at + 1;
  }
  pieces.push_back(trimmed(text.substr(start)));
  return pieces;
}

}  // namespace acksim
