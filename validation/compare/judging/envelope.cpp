#include "validation/compare/judging/envelope.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

namespace acksim::validation {
namespace {

constexpr double kEnoughForADeviation = 24;  // Fewer simulations show less of the spread.

/// A column on the scale on which it spreads evenly.
class Scaled {
 public:
  explicit Scaled(const Column& column)
      : column_(column),
        is_skewed_(is_skewed(column.unit)),
        sample_(Sample::of(column.values, [&](double value) { return to_scale(value); })) {}

  [[nodiscard]] bool is_known() const { return 2 * sample_.size() > column_.values.size(); }

  /// Notes how many deviations of the others each of the two extreme simulations lies past them.
  void note_excesses(std::span<double> excesses) const {
    if (!is_known() || sample_.size() < 3) return;
    const std::span all = sample_.values();
    for (const double sign : {-1.0, 1.0}) {
      const std::span others = sign < 0 ? all.subspan(1) : all.first(all.size() - 1);
      const double extreme = sign < 0 ? all.front() : all.back();
      const double next = sign < 0 ? others.front() : others.back();
      const double past = sign * (to_scale(moved(from_scale(extreme), -sign)) - next);
      if (!(past > 0)) continue;
      const auto member =
          std::ranges::find(column_.values, extreme, [&](double one) { return to_scale(one); });
      double& excess = excesses[static_cast<std::size_t>(member - column_.values.begin())];
      excess = std::max(excess, past / (Sample{{others.begin(), others.end()}}.deviation() + least_step()));
    }
  }

  [[nodiscard]] Range range(double excess) const {
    if (!is_known()) return {NAN, NAN};
    const auto size = static_cast<double>(sample_.size());
    double deviation = sample_.deviation();
    // A count that varies at all is taken to vary as Poisson's does, until there are runs enough to tell.
    if (column_.is_whole && deviation > 0 && size < kEnoughForADeviation / 2)
      deviation = std::max(deviation, std::sqrt(sample_.mean()));
    const double reach =
        std::max({1.0, std::sqrt(kEnoughForADeviation / size), excess}) * deviation + excess * least_step();
    const double low = moved(from_scale(sample_.quantile(0) - reach), -1);
    const double high = moved(from_scale(sample_.quantile(1) + reach), 1);
    constexpr double kRounding = 1e-9;
    if (column_.is_whole) return {std::max(0.0, std::ceil(low - kRounding)), std::floor(high + kRounding)};
    return {std::max(0.0, low - kRounding), high + kRounding};
  }

 private:
  [[nodiscard]] double floor() const { return column_.grain.slack + 1e-6; }
  [[nodiscard]] double to_scale(double value) const {
    return is_skewed_ && !std::isnan(value) ? std::log(std::max(0.0, value) + floor()) : value;
  }
  [[nodiscard]] double from_scale(double value) const {
    return is_skewed_ ? std::exp(value) - floor() : value;
  }
  [[nodiscard]] double moved(double value, double sign) const {
    return value + sign * (column_.grain.share * std::abs(value) + column_.grain.slack);
  }
  /// Stands in for the deviation of a figure on which the simulations agree.
  [[nodiscard]] double least_step() const { return is_skewed_ ? 0.01 : 0.3; }

  const Column& column_;
  bool is_skewed_;
  Sample sample_;
};

}  // namespace

Ranges envelope(std::span<const Column> columns, std::size_t rank) {
  std::vector<Scaled> all;
  all.reserve(columns.size());
  for (const Column& column : columns) all.emplace_back(column);
  double excess = 0;
  if (rank > 0 && !columns.empty()) {
    std::vector<double> excesses(columns.front().values.size());
    for (const Scaled& column : all) column.note_excesses(excesses);
    std::ranges::sort(excesses, std::greater{});
    excess = excesses[std::min(rank, excesses.size()) - 1];
  }
  std::vector<Range> ranges;
  ranges.reserve(all.size());
  for (const Scaled& column : all) ranges.push_back(column.range(excess));
  return {std::move(ranges), excess};
}

}  // namespace acksim::validation
