#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include "sim/time.hpp"

// Times, rates and bounds as people write them. The parsers throw an InputError without a place.
namespace acksim {

std::string_view trimmed(std::string_view text);

/// Equal but for the case of ASCII letters.
bool same_letters(std::string_view left, std::string_view right);

/// The length of "ms", "s" and so on.
std::optional<Time> parse_time_unit(std::string_view name);

/// "200ms", "1.5s", "-1s", "1h30m". "never" is kNever.
Time parse_time(std::string_view text);

/// The shortest spelling that `parse_time` reads back exactly.
std::string spell_time(Time time);

/// Events a second, from "24/s", "100/m" or "1/5s".
double parse_rate(std::string_view text);

/// A short spelling that `parse_rate` reads back exactly.
std::string spell_rate(double rate);

/// A finite decimal number, if the whole text is one.
std::optional<double> parse_number(std::string_view text);

/// The same for a whole number.
std::optional<std::int64_t> parse_whole(std::string_view text);

/// What a quantity's unit says that it is. `Plain` has no unit; `Share` was written with "%".
enum class Dimension : std::uint8_t { Plain, Seconds, PerSecond, Share };

/// The values that a metric may take: in seconds, per second, or as a share of 1.
struct Bound {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
  bool strict = false;  // The ends themselves are outside.
  Dimension dimension = Dimension::Plain;
  std::string text;  // For display: "< 2s", "= 0", "1s..2s".

  /// Forgives rounding in the last digits. False for NaN.
  [[nodiscard]] bool holds(double value) const;
};

/// "0", "=0", "<2s", "<=2s", ">10/s", ">=80%", or both ends: "1s..2s".
Bound parse_bound(std::string_view text);

/// A bound on a named metric. The reader knows no metrics: the caller checks the name and the dimension.
struct MetricBound {
  std::string metric;
  Bound bound;
};

/// "latency_p95<2s", "lost=0", "elapsed=1s..2s".
MetricBound parse_metric_bound(std::string_view text);

}  // namespace acksim
