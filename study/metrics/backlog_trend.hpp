#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <numeric>

namespace acksim {

/// Evenly spaced samples of a backlog, however many there turn out to be.
class BacklogTrend {
 public:
  void reset() { count_ = 0; }

  /// True if it has thrown away every other sample, so that the next must come twice as far apart.
  bool take(double backlog) {
    samples_[count_++] = backlog;
    if (count_ < samples_.size()) return false;
    count_ /= 2;
    for (std::size_t index = 0; index < count_; ++index) samples_[index] = samples_[2 * index + 1];
    return true;
  }

  /// From the first quarter of the samples to the last.
  [[nodiscard]] double rise() const { return mean(3) - mean(0); }

  /// It rises from each quarter to the next, about as a straight line from zero does. Without the part that
  /// is `excused`, it ends above what chance would leave of so many messages in a system that is just full.
  [[nodiscard]] bool grows(double published, double excused) const {
    return count_ >= 4 && mean(0) < mean(1) && mean(1) < mean(2) && mean(2) < mean(3) &&
           mean(3) > 1.6 * mean(1) && mean(3) - excused > 2 * std::sqrt(published);
  }

 private:
  [[nodiscard]] double mean(std::size_t quarter) const {
    const std::size_t length = count_ / 4;
    const double* const first = samples_.data() + count_ - (4 - quarter) * length;
    return std::accumulate(first, first + length, 0.0) / static_cast<double>(length);
  }

  std::size_t count_ = 0;
  std::array<double, 64> samples_{};
};

}  // namespace acksim
