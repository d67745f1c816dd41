#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace acksim {

/// The known name that `name` is most likely a slip for, if any differs in at most this share of its letters.
std::optional<std::string_view> nearest(std::string_view name, std::span<const std::string_view> known,
                                        double share = 0.4);

/// The fix for an unknown name: `did you mean "prefetch"?`, or else the names to choose from.
std::string suggest(std::string_view name, std::span<const std::string_view> known);

inline std::string suggest(std::string_view name, const std::vector<std::string>& known) {
  return suggest(name, std::vector<std::string_view>(known.begin(), known.end()));
}

}  // namespace acksim
