#pragma once

#include <algorithm>
#include <cstdint>

#include "models/contract/worker_spec.hpp"

namespace acksim::celery {

/// How many unacked messages the worker wants, and how many it last asked for. 0 is no limit.
class Window {
 public:
  Window(const WorkerSpec& spec, std::int64_t multiplier, bool asks_to_share)
      : multiplier_(multiplier),
        full_(spec.rules->window),
        most_(spec.rules->widest_window),
        can_change_(asks_to_share && multiplier_ > 0) {}

  /// The next connection opens with the full window.
  void reset() {
    base_ = full_;
    is_reduced_ = false;
  }

  /// The next connection opens with a multiplier for each idle slot that the pool has now.
  void reduce(std::int64_t slots, std::int64_t running) {
    base_ = std::max(multiplier_, (slots - running) * multiplier_);
    is_reduced_ = can_change_ && base_ != slots * multiplier_;
  }

  void open() { wanted_ = asked_ = base_; }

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

  [[nodiscard]] bool is_reduced() const { return is_reduced_; }

  /// Gives back one multiplier, if the pool has slots for it. Once the window fits them, it stays as it is.
  bool restore(std::int64_t slots) {
    if (base_ + multiplier_ > slots * multiplier_) return false;
    base_ += multiplier_;
    wanted_ += multiplier_;
    is_reduced_ = base_ != slots * multiplier_;
    return true;
  }

 private:
  std::int64_t wanted_ = 0;
  std::int64_t asked_ = 0;
  std::int64_t base_ = 0;  // Without what countdowns add.
  std::int64_t multiplier_;
  std::int64_t full_;
  std::int64_t most_;
  bool can_change_;
  bool is_reduced_ = false;
};

}  // namespace acksim::celery
