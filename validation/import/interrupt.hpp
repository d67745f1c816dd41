#pragma once

#include <atomic>
#include <stdexcept>

#include "sim/interrupt.hpp"

namespace acksim::validation {

/// Thrown once the caller's interrupt is raised, since half a comparison or half a table is worth nothing.
class Interrupted : public std::runtime_error {
 public:
  Interrupted() : std::runtime_error("stopped before there was a result") {}
};

inline void stop_if_raised(const std::atomic<bool>* interrupt) {
  if (is_raised(interrupt)) throw Interrupted{};
}

}  // namespace acksim::validation
