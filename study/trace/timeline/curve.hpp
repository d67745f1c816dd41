#pragma once

#include <cstdint>
#include <vector>

#include "sim/time.hpp"

namespace acksim::report {

/// The share of a sample that is at most `value`, in seconds.
struct CurvePoint {
  double value = 0;
  double share = 0;
};

/// The cumulative distribution of any number of times, in bounded memory. Its points lie exactly on the
/// sample's own curve; values within 1% of one another share a point.
class Curve {
 public:
  void add(Time time);
  [[nodiscard]] std::vector<CurvePoint> points() const;

 private:
  struct Bin {
    std::int64_t count = 0;
    Time most{};
  };

  std::vector<Bin> bins_;  // Up to the highest in use.
  std::int64_t count_ = 0;
};

}  // namespace acksim::report
