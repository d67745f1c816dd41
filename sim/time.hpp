#pragma once

#include <algorithm>
#include <chrono>

namespace acksim {

using namespace std::chrono_literals;

/// An instant or a span of virtual time. Integers make ties exact on every platform.
using Time = std::chrono::nanoseconds;

/// About 73 years: later than any event, yet three of them add up without overflow.
inline constexpr Time kNever{Time::rep{1} << 61};

/// The longest time that a scenario may state, and the latest that a run may reach.
inline constexpr Time kLongestTime = 3650 * 24h;

constexpr double seconds(Time time) { return static_cast<double>(time.count()) / 1e9; }

/// Rounds to the nearest nanosecond, and saturates at `kNever` either way.
constexpr Time from_nanoseconds(double count) {
  constexpr auto kMost = static_cast<double>(kNever.count());
  const double bounded = std::clamp(count, -kMost, kMost);
  return Time{static_cast<Time::rep>(bounded + (bounded < 0 ? -0.5 : 0.5))};
}

/// The same, quicker, for a count that is not negative.
constexpr Time span_from_nanoseconds(double count) {
  constexpr auto kMost = static_cast<double>(kNever.count());
  return Time{static_cast<Time::rep>(count + 0.5 < kMost ? count + 0.5 : kMost)};
}

constexpr Time from_seconds(double count) { return from_nanoseconds(count * 1e9); }

constexpr Time scaled(Time time, double factor) {
  return factor == 1 ? time : from_nanoseconds(static_cast<double>(time.count()) * factor);
}

/// The first of `origin`, `origin + period`, ... that is not before `earliest`.
constexpr Time first_tick_from(Time earliest, Time origin, Time period) {
  return earliest <= origin ? origin : origin + (earliest - origin + period - 1ns) / period * period;
}

/// The first of `origin`, `origin + period`, ... that is strictly after `time`.
constexpr Time first_tick_after(Time time, Time origin, Time period) {
  return first_tick_from(time + 1ns, origin, period);
}

}  // namespace acksim
