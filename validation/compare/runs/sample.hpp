#pragma once

#include <functional>
#include <span>
#include <vector>

#include "validation/compare/runs/validation.hpp"

namespace acksim::validation {

/// A share of a value, and an amount on top.
struct Tolerance {
  double share = 0;
  double slack = 0;
};

/// Times and rates spread unevenly, and their logarithms evenly.
constexpr bool is_skewed(Unit unit) { return unit == Unit::Seconds || unit == Unit::PerSecond; }

/// "2 s to 3 s", or the one value where both ends read alike.
std::string spell_range(Range range, Unit unit);

/// Values in ascending order. A figure of an empty sample is NaN.
class Sample {
 public:
  Sample() = default;
  explicit Sample(std::vector<double> values);

  /// Of what `read` gives for each item.
  static Sample of(const auto& items, const auto& read) {
    std::vector<double> values;
    values.reserve(items.size());
    for (const auto& item : items) values.push_back(std::invoke(read, item));
    return Sample{std::move(values)};
  }

  [[nodiscard]] std::span<const double> values() const { return values_; }
  [[nodiscard]] std::size_t size() const { return values_.size(); }
  [[nodiscard]] bool empty() const { return values_.empty(); }

  /// Nearest-rank. A share beyond 0 or 1 gives the end.
  [[nodiscard]] double quantile(double share) const;
  [[nodiscard]] double median() const { return quantile(0.5); }
  [[nodiscard]] double mean() const;
  /// The mean without the highest `share` of the values, where a machine's pauses land.
  [[nodiscard]] double mean_below_top(double share) const;
  [[nodiscard]] double deviation() const;
  [[nodiscard]] Range range() const { return {quantile(0), quantile(1)}; }

  /// The Kolmogorov-Smirnov distance, forgiving values that differ by no more than the tolerance.
  [[nodiscard]] double distance_to(const Sample& other, Tolerance tolerance) const;

 private:
  std::vector<double> values_;
};

}  // namespace acksim::validation
