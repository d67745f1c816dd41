#include <algorithm>
#include <cctype>

#include <fmt/format.h>

#include "study/text/table.hpp"

namespace acksim::text {

std::string markdown_text(std::string_view text) {
  const std::string plain = printable(text);
  const auto is_in_word = [&](std::size_t at) {
    return at < plain.size() && std::isalnum(static_cast<unsigned char>(plain[at])) != 0;
  };
  std::string out;
  for (std::size_t at = 0; at < plain.size(); ++at) {
    const char letter = plain[at];
    const bool is_inside_word = at > 0 && is_in_word(at - 1) && is_in_word(at + 1);
    const bool emphasises = letter == '_' && !is_inside_word;
    if (emphasises || std::string_view{R"(\`*[]<>|#~&$)"}.find(letter) != std::string_view::npos) out += '\\';
    out += letter;
  }
  return out;
}

std::string Table::markdown() const {
  std::string out = "|";
  std::string rules = "|";
  for (const Column& column : columns_) {
    out += fmt::format(" {} |", markdown_text(column.heading));
    rules += column.align == Align::Left ? "---|" : "--:|";
  }
  out += '\n' + rules + '\n';
  for (const std::vector<std::string>& row : rows_) {
    const bool has_figures =
        !std::all_of(row.begin() + 1, row.end(), [](const auto& field) { return field.empty(); });
    if (!has_figures && row.front().empty()) continue;
    out += '|';
    for (const std::string& field : row) {
      const std::string shown =
          markdown_text(field.substr(std::min(field.find_first_not_of(' '), field.size())));
      out += has_figures || shown.empty() ? fmt::format(" {} |", shown) : fmt::format(" **{}** |", shown);
    }
    out += '\n';
  }
  return out;
}

std::string Style::title(std::string_view text) const {
  return is_markdown ? fmt::format("### {}\n", markdown_text(text)) : text::paragraph(text);
}

std::string Style::paragraph(std::string_view text, std::string_view lead) const {
  return is_markdown ? fmt::format("{}{}\n", lead, markdown_text(text)) : text::paragraph(text, lead);
}

std::string Style::code(const std::string& lines) const {
  if (!is_markdown) return lines;
  std::string fence = "```";
  while (lines.find(fence) != std::string::npos) fence += '`';
  return fmt::format("{0}\n{1}{0}\n", fence, lines);
}

}  // namespace acksim::text
