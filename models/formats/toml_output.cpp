#include <algorithm>

#include <fmt/format.h>

#include "models/formats/path.hpp"
#include "models/formats/value.hpp"

// toml++ would sort the keys and expand every inline table, so the layout is made here.
namespace acksim {
namespace {

constexpr std::size_t kLineWidth = 100;

std::string toml_string(std::string_view text) {
  std::string result = "\"";
  for (const char letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    if (code < 0x20 || code == 0x7F) {
      result += fmt::format("\\u{:04X}", code);
      continue;
    }
    if (letter == '"' || letter == '\\') result += '\\';
    result += letter;
  }
  return result + '"';
}

std::string toml_real(double number) {
  const std::string text = fmt::format("{}", number);
  return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

bool is_table(const Value& value) { return value.is(Value::Kind::Table); }

bool is_list_of_tables(const Value& value) {
  return value.is(Value::Kind::List) && !value.items().empty() &&
         std::ranges::all_of(value.items(), is_table);
}

/// As [queues] is: nothing but tables, which go by their names.
bool holds_only_tables(const Value& table) {
  return !table.entries().empty() && std::ranges::all_of(table.entries(), is_table, &Value::Entry::value);
}

std::string wrapped_list(const Value& list) {
  std::string text = "[\n ";
  std::size_t column = 1;
  for (const Value& item : list.items()) {
    const std::string piece = " " + to_inline_toml(item) + ",";
    if (column > 1 && (is_table(item) || column + piece.size() > kLineWidth)) {
      text += "\n ";
      column = 1;
    }
    text += piece;
    column += piece.size();
  }
  return text + "\n]";
}

void write_section(const Value& table, const std::string& path, bool has_headers, std::string& text) {
  std::vector<const Value::Entry*> sections;
  for (const Value::Entry& entry : table.entries()) {
    const auto& [key, value] = entry;
    const bool nests = is_table(value) || is_list_of_tables(value);
    const bool always = nests && (has_headers || key == "failures");
    const std::string line = always ? "" : fmt::format("{} = {}", toml_key(key), to_inline_toml(value));
    if (always || (is_table(value) && line.size() > kLineWidth)) {
      sections.push_back(&entry);
    } else if (line.size() > kLineWidth && value.is(Value::Kind::List)) {
      text += fmt::format("{} = {}\n", toml_key(key), wrapped_list(value));
    } else {
      text += line + '\n';
    }
  }
  for (const Value::Entry* entry : sections) {
    const std::string name = path + toml_key(entry->key);
    if (is_table(entry->value)) {
      const bool by_name = path.empty() && holds_only_tables(entry->value);
      if (!by_name) text += fmt::format("\n[{}]\n", name);
      write_section(entry->value, name + '.', by_name, text);
      continue;
    }
    for (const Value& item : entry->value.items()) {
      text += fmt::format("\n[[{}]]\n", name);
      write_section(item, name + '.', false, text);
    }
  }
}

}  // namespace

std::string toml_key(std::string_view key) {
  constexpr std::string_view kBare = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
  return !key.empty() && key.find_first_not_of(kBare) == std::string_view::npos ? std::string{key}
                                                                                : toml_string(key);
}

std::string to_inline_toml(const Value& value) {
  std::string text;
  switch (value.kind()) {
    case Value::Kind::Boolean: return value.boolean() ? "true" : "false";
    case Value::Kind::Integer: return std::to_string(value.integer());
    case Value::Kind::Real: return toml_real(value.number());
    case Value::Kind::Text: return toml_string(value.text());
    case Value::Kind::List:
      for (const Value& item : value.items()) text += (text.empty() ? "" : ", ") + to_inline_toml(item);
      return "[" + text + "]";
    case Value::Kind::Table: break;
  }
  for (const auto& [key, item] : value.entries()) {
    text += fmt::format("{} {} = {}", text.empty() ? "" : ",", toml_key(key), to_inline_toml(item));
  }
  return text.empty() ? "{}" : "{" + text + " }";
}

std::string to_text(const Value& value) {
  return value.is(Value::Kind::Text) ? value.text() : to_inline_toml(value);
}

std::string to_toml(const Value& table) {
  std::string text;
  write_section(table, "", true, text);
  return text.starts_with('\n') ? text.substr(1) : text;
}

}  // namespace acksim
