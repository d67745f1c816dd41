#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <numeric>

namespace acksim {

/// Samples the backlog at evenly spaced publishes, however many there turn out to be.
class BacklogTrend {
 public:
  void reset() {
    count_ = 0;
    stride_ = until_next_ = kFirstStride;
  }

  /// Asked at each publish.
  bool is_due() { return --until_next_ == 0; }

  void take(std::int64_t backlog) {
    samples_[count_++] = static_cast<double>(backlog);
    if (count_ == samples_.size()) {
      count_ /= 2;
      stride_ *= 2;
      for (std::size_t index = 0; index < count_; ++index) samples_[index] = samples_[2 * index + 1];
    }
    until_next_ = stride_;
  }

  /// It rises from each quarter of the run to the next, about as a straight line from zero does, and ends
  /// above what chance would leave in a system that is only just full.
  [[nodiscard]] bool grows() const {
    const std::size_t quarter = count_ / 4;
    if (quarter == 0) return false;
    std::array<double, 4> means{};
    for (std::size_t part = 0; part < means.size(); ++part) {
      const auto* const first = &samples_[count_ - (means.size() - part) * quarter];
      means[part] = std::accumulate(first, first + quarter, 0.0) / static_cast<double>(quarter);
    }
    const auto published = static_cast<double>(count_ * stride_);
    return means[0] < means[1] && means[1] < means[2] && means[2] < means[3] && means[3] > 1.6 * means[1] &&
           means[3] > 2 * std::sqrt(published);
  }

 private:
  static constexpr std::uint64_t kFirstStride = 32;

  std::uint64_t until_next_ = kFirstStride;
  std::uint64_t stride_ = kFirstStride;
  std::size_t count_ = 0;
  std::array<double, 64> samples_{};
};

}  // namespace acksim
