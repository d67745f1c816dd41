#pragma once

#include <atomic>

namespace acksim {

/// Whether the caller of some long work has asked it to stop. Null is a caller that never will.
inline bool is_raised(const std::atomic<bool>* interrupt) {
  return interrupt != nullptr && interrupt->load(std::memory_order_relaxed);
}

}  // namespace acksim
