#pragma once

#include <algorithm>
#include <cstdint>

#include "sim/time.hpp"

namespace acksim::celery {

/// A pass of the event loop fires only a few timers. If it has fired that many, the loop does not look at
/// the next one, and oversleeps unless a socket wakes it.
class TimerBudget {
 public:
  static constexpr std::uint32_t kPerPass = 10;
  static constexpr Time kOversleep = 1s;

  void reset() { *this = {}; }

  /// A green worker's timers need no pass, and have no such limit.
  void begin_pass(bool is_limited) { left_ = is_limited ? kPerPass : UINT32_MAX; }
  [[nodiscard]] bool is_spent() const { return left_ == 0; }

  /// Returns how many of these it may fire.
  std::uint32_t spend(std::uint32_t timers) {
    timers = std::min(timers, left_);
    left_ -= timers;
    return timers;
  }

  /// From now until a pass has fired timers again.
  void set_oversleeping(bool oversleeps) { oversleeps_ = oversleeps; }
  [[nodiscard]] bool oversleeps() const { return oversleeps_; }

 private:
  std::uint32_t left_ = kPerPass;
  bool oversleeps_ = false;
};

}  // namespace acksim::celery
