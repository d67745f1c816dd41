#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include <boost/align/aligned_allocator.hpp>

#include "study/metrics/metric.hpp"

namespace acksim {

/// A metric over replications. NaN stands for null.
struct Estimate {
  double mean = kNoSample;
  double low = kNoSample;  // The 95% confidence interval of the mean.
  double high = kNoSample;
  std::int64_t missing = 0;  // Runs without a sample, which are left out.
};

/// Means and intervals of many metrics at once, from one row of values for each run.
class Tally {
 public:
  explicit Tally(std::size_t metrics = 0) : metrics_(metrics) {}

  /// NaN is a run without a sample. The last digits depend on the order of the rows, so keep it fixed.
  void add(std::span<const double> row);

  [[nodiscard]] std::int64_t runs() const { return runs_; }

  /// Student's interval, kept to what the unit allows. A count that was only ever 0 or 1 gets the exact
  /// binomial interval; one that was always 0 gets the exact upper bound on the share of runs that have any.
  [[nodiscard]] Estimate estimate(std::size_t metric, Unit unit) const;

  /// The same for rows of differences, which may be negative.
  [[nodiscard]] Estimate difference(std::size_t metric, Unit unit) const;

 private:
  static constexpr std::size_t kLine = 8;  // Values in a cache line. A vector that straddles two is slow.

  enum Part : std::uint8_t { Origin, Sum, Squares, Samples, PartCount };
  [[nodiscard]] std::size_t stride() const { return (metrics_ + kLine - 1) / kLine * kLine; }
  [[nodiscard]] double at(Part part, std::size_t metric) const { return parts_[part * stride() + metric]; }
  [[nodiscard]] Estimate student(std::size_t metric) const;

  std::size_t metrics_;
  std::int64_t runs_ = 0;
  std::vector<double, boost::alignment::aligned_allocator<double, kLine * sizeof(double)>>
      parts_;  // Sums are of the distance from the first row, so that they lose no digits.
};

/// With 95% confidence, an event that none of these runs had happens in a smaller share of runs than this.
double unseen_bound(std::int64_t runs);

}  // namespace acksim
