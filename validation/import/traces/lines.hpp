#pragma once

#include <algorithm>
#include <string_view>

#include "validation/import/text_stream.hpp"

namespace acksim::validation {

/// Calls `visit` with each line until it returns false.
void for_each_line(std::string_view text, const auto& visit) {
  const char line_end = text.find('\n') == std::string_view::npos ? '\r' : '\n';
  while (!text.empty()) {
    const std::size_t length = std::min(text.find(line_end), text.size());
    std::string_view line = text.substr(0, length);
    while (line.ends_with('\r') || line.ends_with(' ')) line.remove_suffix(1);
    if (!visit(line)) return;
    text.remove_prefix(std::min(length + 1, text.size()));
  }
}

/// The same for all that is left of a stream.
void for_each_line(TextStream& stream, const auto& visit) {
  for (bool has_piece = true; has_piece; has_piece = stream.next()) for_each_line(stream.piece(), visit);
}

bool any_line(std::string_view text, const auto& test) {
  bool found = false;
  for_each_line(text, [&](std::string_view line) {
    found = static_cast<bool>(test(line));
    return !found;
  });
  return found;
}

}  // namespace acksim::validation
