#include "models/formats/suggest.hpp"

#include <algorithm>
#include <cctype>
#include <numeric>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "models/formats/input_error.hpp"

namespace acksim {
namespace {

constexpr std::size_t kLongestCompared = 100;
constexpr std::size_t kMostListed = 16;

/// Letter case and the choice between "-" and "_" are no distance at all.
std::string folded(std::string_view name) {
  std::string result{name.substr(0, kLongestCompared)};
  for (char& letter : result) {
    letter = letter == '-' ? '_' : static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return result;
}

/// Insertions, deletions, substitutions and swaps of neighbours.
std::size_t edits(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), std::size_t{0});
  std::vector<std::size_t> above = row;
  std::vector<std::size_t> two_above = row;
  for (std::size_t i = 1; i <= from.size(); ++i) {
    two_above.swap(above);
    above.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= to.size(); ++j) {
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1)});
      const bool swapped = i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1];
      if (swapped) row[j] = std::min(row[j], two_above[j - 2] + 1);
    }
  }
  return row.back();
}

bool contains(std::string_view whole, std::string_view part) {
  return part.size() >= 4 && whole.find(part) != std::string_view::npos;
}

}  // namespace

std::optional<std::string_view> nearest(std::string_view name, std::span<const std::string_view> known,
                                        double share) {
  const std::string wanted = folded(name);
  std::optional<std::string_view> best;
  double least = 1;
  for (const std::string_view candidate : known) {
    const std::string other = folded(candidate);
    const auto longer = static_cast<double>(std::max({wanted.size(), other.size(), std::size_t{3}}));
    double distance = static_cast<double>(edits(wanted, other)) / longer;
    if (contains(wanted, other) || contains(other, wanted)) distance *= 0.4;
    if (distance <= share && distance < least) {
      least = distance;
      best = candidate;
    }
  }
  return best;
}

std::string suggest(std::string_view name, std::span<const std::string_view> known) {
  if (const auto best = nearest(name, known)) return fmt::format("did you mean {}?", excerpt(*best));
  if (known.empty()) return "there is none to choose from";
  return fmt::format("use one of {}{}", fmt::join(known.first(std::min(known.size(), kMostListed)), ", "),
                     known.size() > kMostListed ? ", ..." : "");
}

}  // namespace acksim
