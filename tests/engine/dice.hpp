#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>

#include "sim/random.hpp"
#include "sim/time.hpp"

namespace acksim::testing {

/// The draws that random scenarios are made of.
class Dice {
 public:
  explicit Dice(Random random) : random_(random) {}

  bool sometimes(double chance = 0.2) { return random_.chance(chance); }

  std::int64_t count(std::int64_t least, std::int64_t most) {
    return least + static_cast<std::int64_t>(random_.up_to(static_cast<std::uint64_t>(most - least)));
  }

  std::uint32_t index_below(std::size_t size) { return static_cast<std::uint32_t>(random_.up_to(size - 1)); }

  template <class Value>
  Value pick(std::initializer_list<Value> values) {
    return values.begin()[index_below(values.size())];
  }

  /// Few distinct values, so that events often tie.
  Time time() { return pick<Time>({0s, 1ms, 100ms, 100ms, 300ms, 500ms, 1s, 1s, 2s, 7s}); }
  Time positive_time() { return std::max<Time>(time(), 50ms); }

 private:
  Random random_;
};

}  // namespace acksim::testing
