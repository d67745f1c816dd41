#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "sim/time.hpp"

namespace acksim::report {

/// A count that changes over time, with its mean and its peak in equal bins.
class Level {
 public:
  explicit Level(Time end) : bin_(std::max(seconds(end), 1e-9) / kBins), means_(kBins), peaks_(kBins) {}

  [[nodiscard]] std::uint32_t count() const { return count_; }

  void set(std::uint32_t count, Time now) {
    const double to = std::clamp(seconds(now) / bin_, 0.0, static_cast<double>(kBins));
    while (at_ < to) {
      const auto bin = static_cast<std::size_t>(at_);
      const double next = std::min(to, static_cast<double>(bin + 1));
      means_[bin] += count_ * (next - at_);
      peaks_[bin] = std::max<double>(peaks_[bin], count_);
      at_ = next;
    }
    count_ = count;
  }

  std::vector<double> means(Time end) {
    set(0, end);
    return means_;
  }

  /// Of the counts that lasted for some time.
  std::vector<double> peaks(Time end) {
    set(0, end);
    return peaks_;
  }

 private:
  static constexpr std::size_t kBins = 300;

  double bin_;
  std::vector<double> means_;
  std::vector<double> peaks_;
  double at_ = 0;  // In bins.
  std::uint32_t count_ = 0;
};

}  // namespace acksim::report
