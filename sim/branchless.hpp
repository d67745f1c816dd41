#pragma once

#include "sim/time.hpp"

namespace acksim {

// std::min and std::max take references, which keeps their arguments in memory and invites a branch.

constexpr Time earlier(Time left, Time right) {
  return Time{left.count() < right.count() ? left.count() : right.count()};
}

constexpr Time later(Time left, Time right) {
  return Time{left.count() < right.count() ? right.count() : left.count()};
}

}  // namespace acksim
