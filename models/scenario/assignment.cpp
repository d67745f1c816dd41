// PATH=VALUE, as a command line gives it.
#include <tuple>
#include <utility>

#include <fmt/format.h>

#include "models/formats/path.hpp"
#include "models/scenario/document.hpp"

namespace acksim {
namespace {

/// The first equals sign that is not inside a quoted key.
std::size_t find_sign(std::string_view text) {
  for (std::size_t at = text.find_first_not_of(' '); at < text.size();) {
    if (text[at] == '"' || text[at] == '\'') at = closing_quote(text, at);
    at = text.find_first_of(".=", at);
    if (at == std::string_view::npos) break;
    if (text[at] == '=') return at;
    ++at;
  }
  return text.find('=');
}

/// Splits "PATH=REST". Versions are text, or 3.10 would be the number 3.1.
std::pair<std::string, std::string> split_assignment(std::string_view text, const std::string& origin,
                                                     std::string_view example) {
  // As a TOML string it is checked for bytes that are not UTF-8, which no file could hold.
  std::ignore = parse_value(to_inline_toml(text), origin);
  const std::size_t sign = find_sign(text);
  if (sign == std::string_view::npos || trimmed(text.substr(sign + 1)).empty()) {
    throw InputError({origin}, "the value is missing", fmt::format("write it as {}", example));
  }
  const std::string path{trimmed(text.substr(0, sign))};
  const std::string_view rest = trimmed(text.substr(sign + 1));
  if (!path.ends_with(".version") || rest.find_first_of("\"'") != std::string_view::npos)
    return {path, std::string{rest}};
  std::string versions;
  for (const std::string_view version : split_values(rest)) {
    versions.append(versions.empty() ? "" : ",").append(to_inline_toml(version));
  }
  return {path, versions};
}

std::string origin_of(std::string_view option, std::string_view text) {
  const std::string shown = excerpt(text);
  return fmt::format("{} {}", option, shown.substr(1, shown.size() - 2));
}

}  // namespace

Parameter parse_parameter(std::string_view text, std::string_view option) {
  const std::string origin = origin_of(option, text);
  const auto [path, rest] = split_assignment(text, origin, "PATH=VALUE, such as workers.w.prefetch=10");
  return {path, parse_value(rest, origin)};
}

Axis parse_axis(std::string_view text, std::string_view option) {
  const std::string origin = origin_of(option, text);
  const auto [path, rest] =
      split_assignment(text, origin, "PATH=VALUES, such as workers.w.count=1,2,4 or workers.w.count=1..64");
  return {path, parse_values(rest, origin)};
}

}  // namespace acksim
