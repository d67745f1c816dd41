#include "validation/compare/runs/sample.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "study/text/words.hpp"

namespace acksim::validation {

std::string spell_range(Range range, Unit unit) {
  const std::string low = text::quantity(range.low, unit);
  const std::string high = text::quantity(range.high, unit);
  return low == high ? low : low + " to " + high;
}

Sample::Sample(std::vector<double> values) : values_(std::move(values)) {
  std::erase_if(values_, [](double value) { return std::isnan(value); });
  if (!std::ranges::is_sorted(values_)) std::ranges::sort(values_);
}

double Sample::quantile(double share) const {
  if (empty()) return std::numeric_limits<double>::quiet_NaN();
  const auto count = static_cast<double>(size());
  return values_[static_cast<std::size_t>(std::clamp(std::ceil(share * count - 1e-9), 1.0, count)) - 1];
}

double Sample::mean() const { return mean_below_top(0); }

double Sample::mean_below_top(double share) const {
  const auto kept = values().first(size() - static_cast<std::size_t>(share * static_cast<double>(size())));
  return std::accumulate(kept.begin(), kept.end(), 0.0) / static_cast<double>(kept.size());
}

double Sample::deviation() const {
  if (size() < 2) return 0;
  const double centre = mean();
  double squares = 0;
  for (const double value : values_) squares += (value - centre) * (value - centre);
  return std::sqrt(squares / static_cast<double>(size() - 1));
}

double Sample::distance_to(const Sample& other, Tolerance tolerance) const {
  if (empty() || other.empty()) return std::numeric_limits<double>::quiet_NaN();
  const auto lead = [tolerance](const Sample& one, const Sample& two) {
    double most = 0;
    std::size_t passed = 0;
    for (std::size_t index = 0; index < one.size(); ++index) {
      const double reach =
          one.values_[index] + tolerance.share * std::abs(one.values_[index]) + tolerance.slack;
      while (passed < two.size() && two.values_[passed] <= reach) ++passed;
      most = std::max(most, static_cast<double>(index + 1) / static_cast<double>(one.size()) -
                                static_cast<double>(passed) / static_cast<double>(two.size()));
    }
    return most;
  };
  return std::max(lead(*this, other), lead(other, *this));
}

}  // namespace acksim::validation
