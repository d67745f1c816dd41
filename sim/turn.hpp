#pragma once

#include <cstdint>

#include "sim/time.hpp"

namespace acksim {

/// A place in the calendar.
struct Turn {
  std::uint64_t order = 0;  // The count of events scheduled so far, above `kSlotBits` of the holder's own.
  Time time = Time::max();  // By default, after all others.

  static constexpr int kSlotBits = 25;

  friend constexpr bool operator<(const Turn& left, const Turn& right) { return left.key() < right.key(); }

  friend constexpr Turn first_of(Turn left, Turn right) {
    const Key first = least(left.key(), right.key());
    return {static_cast<std::uint64_t>(first), Time{static_cast<Time::rep>(first >> 64)}};
  }

 private:
  // As one integer, two of them compare without a branch.
  __extension__ using Key = __int128;
  static constexpr Key least(Key left, Key right) { return right < left ? right : left; }
  [[nodiscard]] constexpr Key key() const { return Key{time.count()} << 64 | order; }
};

/// An event and its turn.
template <class Event>
struct Appointment {
  Turn turn;
  Event event;
};

}  // namespace acksim
