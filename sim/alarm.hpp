#pragma once

#include "sim/time.hpp"

namespace acksim {

/// A deadline that moves often. It keeps one event pending and replaces it only for an earlier one, so its
/// owner works out what is due whenever it rings.
class Alarm {
 public:
  [[nodiscard]] bool is_set() const { return time_ != kNever; }

  /// True if the caller has to schedule an event for this time.
  [[nodiscard]] bool set(Time time) {
    if (time >= time_) return false;
    time_ = time;
    return true;
  }

  /// False for an event that a later `set` has replaced.
  [[nodiscard]] bool rings(Time now) {
    if (now < time_) return false;
    time_ = kNever;
    return true;
  }

 private:
  Time time_ = kNever;
};

}  // namespace acksim
