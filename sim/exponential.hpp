#pragma once

#include <bit>
#include <cstdint>
#include <numbers>

namespace acksim {

/// e to a power between -700 and 700, to 15 digits. Unlike `std::exp`, it vectorises, and gives the same bits
/// on every platform.
constexpr double exponential(double power) {
  // power = twos * ln(2) + rest. The first part of ln(2) ends in zeros, so that its product is exact.
  constexpr double kLn2First = 0x1.62e42feep-1;
  constexpr double kLn2Second = 0x1.a39ef35793c76p-33;
  constexpr double kWhole = 0x1.8p52;  // Adding it rounds, and leaves the integer in the low bits.
  const double rounded = power * std::numbers::log2e + kWhole;
  const double twos = rounded - kWhole;
  const double rest = power - twos * kLn2First - twos * kLn2Second;

  double series = 1;
#pragma GCC unroll 12
  for (int term = 12; term > 0; --term) series = 1 + series * (rest * (1.0 / term));
  return std::bit_cast<double>(std::bit_cast<std::uint64_t>(series) +
                               (std::bit_cast<std::uint64_t>(rounded) << 52));
}

}  // namespace acksim
