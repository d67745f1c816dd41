#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <cstring>

// Numbers for a table of millions of rows, three digits at a time. These functions return the end of what
// they wrote, and may scribble a few characters past it.
namespace acksim::text {

/// "000" to "999", one in every four characters.
inline constexpr auto kDigitTriples = [] {
  std::array<char, 4004> triples{};
  for (std::size_t value = 0; value < 1000; ++value) {
    for (std::size_t place = 0, unit = 100; place < 3; ++place, unit /= 10)
      triples.at(4 * value + place) = static_cast<char>('0' + value / unit % 10);
  }
  return triples;
}();

/// The last `digits` of a number below 1,000.
inline char* write_digits(char* out, std::uint64_t value, std::size_t digits = 3) {
  std::memcpy(out, kDigitTriples.data() + 4 * value + 3 - digits, 4);
  return out + digits;
}

inline char* write_whole(char* out, std::uint64_t value) {
  const auto write_leading = [&](std::uint64_t part) {
    return write_digits(out, part, std::size_t{1} + (part >= 10 ? 1 : 0) + (part >= 100 ? 1 : 0));
  };
  if (value < 1000) return write_leading(value);
  out = value < 1'000'000 ? write_leading(value / 1000) : write_whole(out, value / 1000);
  return write_digits(out, value % 1000);
}

/// To the microsecond.
inline char* write_seconds(char* out, std::chrono::nanoseconds time) {
  const std::uint64_t micros = (static_cast<std::uint64_t>(std::abs(time.count())) + 500) / 1000;
  if (time.count() < 0) *out++ = '-';
  out = write_whole(out, micros / 1'000'000);
  *out = '.';
  const auto fraction = static_cast<std::uint32_t>(micros % 1'000'000);
  return write_digits(write_digits(out + 1, fraction / 1000), fraction % 1000);
}

}  // namespace acksim::text
