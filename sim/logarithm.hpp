#pragma once

#include <bit>
#include <cstdint>
#include <numbers>

namespace acksim {

/// The natural logarithm of a positive, normal number, to 8 digits. Unlike `std::log`, it vectorises, and
/// gives the same bits on every platform.
constexpr double logarithm(double value) {
  // value = 2^exponent * near_one, with near_one within a factor of sqrt(2) of 1.
  constexpr auto kOne = std::bit_cast<std::uint64_t>(1.0);
  constexpr auto kLowest = std::bit_cast<std::uint64_t>(std::numbers::sqrt2 / 2);
  constexpr double kWhole = 0x1p52;  // From here on, the low bits of a double are an integer.
  const auto bits = std::bit_cast<std::uint64_t>(value);
  const std::uint64_t biased = (bits + kOne - kLowest) >> 52;
  const double exponent =
      std::bit_cast<double>(std::bit_cast<std::uint64_t>(kWhole) | biased) - (kWhole + 1023);
  const auto near_one = std::bit_cast<double>(bits - (biased << 52) + kOne);

  // log(x) = 2 atanh((x - 1) / (x + 1))
  const double ratio = (near_one - 1) / (near_one + 1);
  const double square = ratio * ratio;
  const double series = 2 + square * (2.0 / 3 + square * (2.0 / 5 + square * (2.0 / 7 + square * (2.0 / 9))));
  return exponent * std::numbers::ln2 + series * ratio;
}

}  // namespace acksim
