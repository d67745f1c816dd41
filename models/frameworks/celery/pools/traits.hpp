#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "models/settings/form.hpp"

namespace acksim::celery {

/// What the reader, the description and the worker's loop need to know of a pool.
struct PoolTraits {
  std::string_view name;      // As Celery's `--pool` takes it.
  bool has_children = false;  // Tasks run in processes that can die alone.
  bool blocks_loop = false;   // The loop runs each task itself, and serves nothing meanwhile.
  bool is_green = false;      // Tasks, timers and the loop take turns, each until it waits for something.
  bool has_hard_limit = false;
  bool has_soft_limit = false;
  bool can_cancel = false;              // It can end a running task.
  bool counts_only_busy_slots = false;  // When Celery asks for its size.

  /// Whether its worker has a `BlockingLoop`.
  [[nodiscard]] constexpr bool can_hold_up_loop() const { return blocks_loop || is_green; }
};

/// Celery's `--autoscale`.
struct PoolAutoscale {
  std::int64_t max = 1;
  std::int64_t min = 0;

  /// `check` cuts a worker down to fewer slots than its limits name.
  [[nodiscard]] PoolAutoscale within(std::int64_t slots) const {
    return {std::min(max, slots), std::min(min, slots)};
  }

  static void declare(auto& key) {
    using S = PoolAutoscale;
    key("max", &S::max, form::Whole{.least = 1, .most = 100'000},
        "The most children. The window is this times the multiplier, however many there are.")
        .required();
    key("min", &S::min, form::Whole{.most = 100'000},
        "The fewest children, and how many there are at first.");
  }
};

}  // namespace acksim::celery
