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
    whole_.catch_up(now, value_);
    stretch_.catch_up(now, value_);
    value_ = value;
  }

  void add(Time now, double change) { set(now, value_ + change); }

  /// Since time zero.
  Reading whole(Time now) { return whole_.read(now, value_); }

  /// Since the last call.
  Reading take_stretch(Time now) {
    const Reading taken = stretch_.read(now, value_);
    stretch_.sum = {};
    return taken;
  }

 private:
  struct Account {
    void catch_up(Time now, double value) {
      if (now <= since) return;
      sum.area += value * static_cast<double>((now - std::exchange(since, now)).count());
      sum.peak = std::max(sum.peak, value);
    }

    Reading read(Time now, double value) {
      catch_up(now, value);
      return {sum.area / 1e9, sum.peak};
    }

    Time since{};
    Reading sum;  // In nanoseconds, which add up without rounding for months.
  };

  double value_ = 0;
  Account whole_;  // It is kept apart, so that no digit of it depends on where stretches end.
  Account stretch_;
};

}  // namespace acksim
