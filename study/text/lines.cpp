// The half of words.hpp that puts text on a terminal.
#include <algorithm>
#include <cctype>
#include <utility>

#include <fmt/format.h>

#include "study/text/words.hpp"

namespace acksim::text {
namespace {

bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xc0U) == 0x80U; }

/// The bytes of the longest beginning that fits; one character at least.
std::size_t fitting_bytes(std::string_view text, std::size_t width) {
  std::size_t fitting = 0;
  for (std::size_t used = 0; fitting < text.size();) {
    std::size_t end = fitting + 1;
    while (end < text.size() && continues_character(text[end])) ++end;
    used += width_of(text.substr(fitting, end - fitting));
    if (used > width && fitting > 0) break;
    fitting = end;
  }
  return fitting;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string safe;
  safe.reserve(text.size());
  for (const char byte : text) {
    const auto code = static_cast<unsigned char>(byte);
    const bool ends_c1_control = code >= 0x80 && code < 0xa0 && safe.ends_with('\xc2');
    if (ends_c1_control) safe.pop_back();
    safe += code < 0x20 || code == 0x7f || ends_c1_control ? ' ' : byte;
  }
  return safe;
}

std::string shell_word(std::string_view word) {
  const auto is_plain = [](char byte) {
    return std::isalnum(static_cast<unsigned char>(byte)) != 0 ||
           std::string_view{"_-./=,:"}.find(byte) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return std::string{word};
  std::string quoted = "'";
  for (const char byte : word) quoted += byte == '\'' ? "'\\''" : std::string(1, byte);
  return quoted + '\'';
}

std::string shell_lines(std::string_view command, std::string_view lead) {
  constexpr std::string_view kContinued = " \\\n";
  const std::string safe = printable(command);
  std::string lines;
  std::string line{lead};
  std::size_t start = 0;
  bool quoted = false;
  for (std::size_t at = 0; at <= safe.size(); ++at) {
    if (safe[at] == '\'' && (quoted || at == 0 || safe[at - 1] != '\\')) quoted = !quoted;
    if (at < safe.size() && (quoted || safe.compare(at, 3, " --") != 0)) continue;
    const std::string option = safe.substr(start, at - start);
    if (start > 0 && width_of(line + option) + 2 > kPageWidth) {
      lines += std::exchange(line, std::string(width_of(lead) + 1, ' ')).append(kContinued);
    }
    line += option;
    start = at;
  }
  return lines + line + '\n';
}

std::size_t width_of(std::string_view text) {
  if (std::ranges::all_of(text, [](char byte) { return static_cast<unsigned char>(byte) < 0x80; })) {
    return text.size();
  }
  // fmt pads by columns and knows the wide characters, so the padding tells the width.
  const std::size_t field = 2 * text.size();
  return field - (fmt::formatted_size("{:<{}}", text, field) - text.size());
}

std::vector<std::string> lines_of(std::string_view text, std::size_t width) {
  const std::string safe = printable(text);
  std::vector<std::string> lines;
  for (std::string_view rest = safe; !rest.empty();) {
    std::size_t end = fitting_bytes(rest, width);
    if (const std::size_t space = rest.substr(0, end + 1).rfind(' ');
        end < rest.size() && space != std::string_view::npos && space > 0) {
      end = space;
    }
    lines.emplace_back(rest.substr(0, end));
    rest.remove_prefix(std::min(rest.find_first_not_of(' ', end), rest.size()));
  }
  return lines;
}

std::string paragraph(std::string_view text, std::string_view lead, std::size_t width) {
  const std::size_t indent = width_of(lead);
  std::string wrapped;
  for (const std::string& line : lines_of(text, width - std::min(indent, width))) {
    wrapped += (wrapped.empty() ? std::string{lead} : std::string(indent, ' ')) + line + '\n';
  }
  return wrapped;
}

std::string bullets(std::span<const std::string> sentences) {
  std::string out;
  for (const std::string& each : sentences) out += paragraph(each, "- ");
  return out;
}

}  // namespace acksim::text
