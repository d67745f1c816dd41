#pragma once

#include <algorithm>
#include <utility>

#include "sim/time.hpp"

namespace acksim {

/// A number that changes in steps, such as that of a group's workers, from time zero on.
class Level {
 public:
  struct Reading {
    double area = 0;  // The level times the seconds that it lasted.
    double peak = 0;  // Of the levels that lasted at all.
  };

  [[nodiscard]] double value() const { return value_; }

  void set(Time now, double value) {
    catch_up(now);
    value_ = value;
  }

  void add(Time now, double change) { set(now, value_ + change); }

  /// Since time zero.
  Reading whole(Time now) {
    catch_up(now);
    return {whole_.area / 1e9, whole_.peak};
  }

  /// Since the last call.
  Reading take_stretch(Time now) {
    catch_up(now);
    const Reading taken = std::exchange(stretch_, {});
    return {taken.area / 1e9, taken.peak};
  }

 private:
  void catch_up(Time now) {
    if (now <= since_) return;
    const double area = value_ * static_cast<double>((now - std::exchange(since_, now)).count());
    for (Reading* reading : {&whole_, &stretch_}) {
      reading->area += area;
      reading->peak = std::max(reading->peak, value_);
    }
  }

  double value_ = 0;
  Time since_{};
  Reading whole_;  // These two count in nanoseconds, which add up without rounding for months.
  Reading stretch_;
};

}  // namespace acksim
