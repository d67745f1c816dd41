#pragma once

#include <algorithm>
#include <cstdint>

#include "models/contract/worker_spec.hpp"

namespace acksim::celery {

/// How many unacked messages the worker wants, and how many it last asked for. 0 is no limit.
class Window {
 public:
  Window(const WorkerSpec& spec, bool asks_to_share)
      : multiplier_(spec.rules->window / spec.concurrency),
        full_(spec.rules->window),
        most_(spec.rules->widest_window),
        can_change_(asks_to_share && multiplier_ > 0) {}

  /// For a new connection. Each task that still runs from the last one withholds a multiplier.
  void open(std::int64_t still_running) {
    wanted_ = asked_ = std::max(multiplier_, full_ - still_running * multiplier_);
    withheld_ = can_change_ ? full_ - wanted_ : 0;
  }

  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(asked_); }
  [[nodiscard]] bool has_changed() const { return wanted_ != asked_; }
  void commit() { asked_ = wanted_; }

  /// A message that waits for its countdown should not take the place of one that can run.
  void widen() {
    if (can_change_) wanted_ = std::min(wanted_ + 1, most_);
  }

  void narrow() {
    if (can_change_) wanted_ = std::max<std::int64_t>(wanted_ - 1, 1);
  }

  /// Gives back one multiplier of what is withheld; false if nothing is.
  bool restore() {
    if (withheld_ == 0) return false;
    withheld_ -= multiplier_;
    wanted_ += multiplier_;
    return true;
  }

 private:
  std::int64_t wanted_ = 0;
  std::int64_t asked_ = 0;
  std::int64_t withheld_ = 0;
  std::int64_t multiplier_;
  std::int64_t full_;
  std::int64_t most_;
  bool can_change_;
};

}  // namespace acksim::celery
