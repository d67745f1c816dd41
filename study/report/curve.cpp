#include "study/report/curve.hpp"

#include <algorithm>
#include <bit>

namespace acksim::report {

void Curve::add(Time time) {
  // The exponent and seven bits of the fraction make 128 bins to each doubling.
  constexpr int kBitsIgnored = 52 - 7;
  Bin& bin = bins_[std::bit_cast<std::uint64_t>(seconds(std::max(time, Time{}))) >> kBitsIgnored];
  ++bin.count;
  bin.most = std::max(bin.most, time);
  ++count_;
}

std::vector<CurvePoint> Curve::points() const {
  constexpr double kLeastRise = 1.0 / 400;
  std::vector<CurvePoint> points;
  std::int64_t below = 0;
  double last_share = 0;
  for (const auto& [key, bin] : bins_) {
    below += bin.count;
    const double share = static_cast<double>(below) / static_cast<double>(count_);
    if (share - last_share < kLeastRise && below < count_) continue;
    points.push_back({seconds(bin.most), share});
    last_share = share;
  }
  return points;
}

}  // namespace acksim::report
