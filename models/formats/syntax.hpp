#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <string_view>

namespace acksim {

inline bool is_among(std::string_view word, std::span<const std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

/// The keys that are no settings, and so have no declaration.
namespace syntax {

template <class... Words>
constexpr std::array<std::string_view, sizeof...(Words)> words(Words... each) {
  return {each...};
}

// A table has exactly one of its kinds.
inline constexpr auto kDistributionKinds =
    words("exponential", "uniform", "lognormal", "mixture", "histogram", "samples", "file");
inline constexpr auto kArrivalKinds = words("every", "poisson", "at", "burst", "pause", "schedule");

inline constexpr auto kFileKeys = words("file", "column", "unit");

/// What a file holds beside one scenario.
inline constexpr auto kDocumentKeys = words("extends", "cases", "sweep", "expect", "tune");

}  // namespace syntax
}  // namespace acksim
