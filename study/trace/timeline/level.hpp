#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "sim/time.hpp"

namespace acksim::report {

/// A count that changes over time, with its mean and its peak in equal bins.
class Level {
 public:
  explicit Level(Time end)
      : end_(std::max(end, Time{kBins})), bin_end_(end_of(0)), means_(kBins), peaks_(kBins) {}

  [[nodiscard]] std::uint32_t count() const { return count_; }

  void set(std::uint32_t count, Time now) {
    if (count == count_) return;
    if (now > bin_end_) [[unlikely]] {
      close_bins(now);
    }
    advance(now);
    count_ = count;
  }

  std::vector<double> means(Time end) {
    finish(end);
    return means_;
  }

  /// Of the counts that lasted for some time.
  std::vector<double> peaks(Time end) {
    finish(end);
    return peaks_;
  }

 private:
  static constexpr std::size_t kBins = 300;

  [[nodiscard]] Time end_of(std::size_t bin) const {
    const auto bins = static_cast<Time::rep>(bin + 1);
    return end_ / Time::rep{kBins} * bins + end_ % Time::rep{kBins} * bins / Time::rep{kBins};
  }

  void advance(Time now) {
    if (now <= at_) return;
    area_ += count_ * static_cast<double>((now - at_).count());
    peak_ = std::max(peak_, count_);
    at_ = now;
  }

  /// Closes the bins that end before `now`. What comes after the end does not count.
  [[gnu::noinline]] void close_bins(Time now) {
    for (; bin_ < kBins && bin_end_ < now; bin_end_ = end_of(++bin_)) {
      advance(bin_end_);
      means_[bin_] = std::exchange(area_, 0) * kBins / static_cast<double>(end_.count());
      peaks_[bin_] = std::exchange(peak_, 0);
    }
  }

  void finish(Time end) {
    set(0, end);
    close_bins(kNever);
  }

  Time end_;
  Time bin_end_;
  Time at_{};
  std::size_t bin_ = 0;
  double area_ = 0;  // Of this bin so far, in nanoseconds.
  std::uint32_t peak_ = 0;
  std::vector<double> means_;
  std::vector<double> peaks_;
  std::uint32_t count_ = 0;
};

}  // namespace acksim::report
