#include "study/trace/timeline/curve.hpp"

#include <algorithm>
#include <bit>

namespace acksim::report {

void Curve::add(Time time) {
  // The exponent and seven bits of the fraction make 128 bins to each doubling.
  constexpr int kBitsIgnored = 52 - 7;
  const auto key_of = [](Time any) {
    return std::bit_cast<std::uint64_t>(static_cast<double>(any.count())) >> kBitsIgnored;
  };
  const std::size_t index = time <= 0ns ? 0 : 1 + key_of(time) - key_of(1ns);
  if (index >= bins_.size()) bins_.resize(index + 1);
  Bin& bin = bins_[index];
  ++bin.count;
  bin.most = std::max(bin.most, time);
  ++count_;
}

std::vector<CurvePoint> Curve::points() const {
  constexpr double kLeastRise = 1.0 / 400;
  std::vector<CurvePoint> points;
  std::int64_t below = 0;
  double last_share = 0;
  for (const Bin& bin : bins_) {
    if (bin.count == 0) continue;
    below += bin.count;
    const double share = static_cast<double>(below) / static_cast<double>(count_);
    if (share - last_share < kLeastRise && below < count_) continue;
    points.push_back({seconds(bin.most), share});
    last_share = share;
  }
  return points;
}

}  // namespace acksim::report
