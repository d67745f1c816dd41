#pragma once

#include <algorithm>
#include <optional>
#include <string_view>

#include "models/formats/quantity.hpp"
#include "models/protocol/names.hpp"

namespace acksim {

/// "4.2" or "v5.6.3". "5.6.0rc1" counts as 5.6.0, and "5.6.x" as 5.6.
inline std::optional<Version> parse_version(std::string_view text) {
  text = trimmed(text);
  if (text.starts_with('v')) text.remove_prefix(1);
  const auto take_part = [&] {
    const std::string_view part = text.substr(0, text.find('.'));
    text.remove_prefix(std::min(part.size() + 1, text.size()));
    return part;
  };
  const std::int64_t major = parse_whole(take_part()).value_or(-1);
  const std::int64_t minor = parse_whole(take_part()).value_or(-1);
  const std::int64_t patch = parse_whole(text.substr(0, text.find_first_not_of("0123456789"))).value_or(-1);
  if (std::min(major, minor) < 0 || std::max(major, minor) > 99 || patch > 999) return std::nullopt;
  return Version{static_cast<int>(major), static_cast<int>(minor),
                 patch < 0 ? Version::kUnstated : static_cast<int>(patch)};
}

}  // namespace acksim
