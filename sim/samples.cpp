#include "sim/samples.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>

namespace acksim {
namespace {

/// One value each for p50, p95, p99 and the maximum.
using Quantiles = std::array<std::uint64_t, 4>;

constexpr std::size_t kFew = 32;
constexpr std::size_t kMany = 8192;

Quantiles places_among(std::uint64_t count) {
  const auto place = [&](std::uint64_t percent) { return (count * percent + 99) / 100 - 1; };
  return {place(50), place(95), place(99), count - 1};
}

/// Counts, for each value, those that sort before it. That is quadratic, but it vectorises and never
/// branches. The values must be below 2^31 or 2^63, as the type has it.
template <class Value>
Quantiles select_among_few(const Quantiles& places, auto for_each) {
  // NOLINTBEGIN(cppcoreguidelines-pro-type-member-init): clearing them would double the time.
  std::array<Value, kFew> values;
  std::array<Value, kFew> sorted;
  // NOLINTEND(cppcoreguidelines-pro-type-member-init)
  std::size_t count = 0;
  for_each([&](std::uint64_t value) { values[count++] = static_cast<Value>(value); });
  std::fill(values.begin() + static_cast<std::ptrdiff_t>(count), values.end(), 0);
  std::array<Value, kFew> below;
  for (std::size_t index = 0; index < kFew; ++index) {
    below[index] = values[0] < values[index] ? 1 : 0;
    sorted[index] = values[index] | -1;
  }
  for (std::size_t other = 1; other < count; ++other) {
#pragma GCC unroll 8
    for (std::size_t index = 0; index < kFew; ++index) below[index] += values[other] < values[index] ? 1 : 0;
  }
  // Equal values share a place, and leave the places after it empty.
  for (std::size_t index = 0; index < count; ++index)
    sorted[static_cast<std::size_t>(below[index])] = values[index];
  Quantiles found{};
  for (std::size_t which = 0; which < found.size(); ++which) {
    std::uint64_t place = places[which];
    while (sorted[place] < 0) --place;
    found[which] = static_cast<std::uint64_t>(sorted[place]);
  }
  return found;
}

/// The places must ascend.
Quantiles select_in(std::vector<std::uint64_t>& values, Quantiles places) {
  auto from = values.begin();
  for (std::uint64_t& place : places) {
    const auto nth = values.begin() + static_cast<std::ptrdiff_t>(place);
    std::nth_element(from, nth, values.end());
    place = *nth;
    from = nth;
  }
  return places;
}

/// A histogram finds the few buckets that hold the places, and only their values are then compared.
Quantiles select_among_many(Quantiles places, auto for_each) {
  // A float's leading bits rise with its value, and split each octave into 256 buckets.
  constexpr int kDroppedBits = 15;
  const auto bucket_of = [](std::uint64_t value) {
    return std::bit_cast<std::uint32_t>(static_cast<float>(static_cast<std::int64_t>(value))) >> kDroppedBits;
  };
  std::vector<std::uint32_t> sizes(bucket_of(INT64_MAX) + 1);
  for_each([&](std::uint64_t value) { ++sizes[bucket_of(value)]; });

  std::vector<std::uint8_t> wanted(sizes.size());
  std::uint64_t passed = 0;
  std::uint64_t kept = 0;
  for (std::size_t bucket = 0, which = 0; which < places.size(); ++bucket) {
    for (; which < places.size() && places[which] < passed + sizes[bucket]; ++which) {
      wanted[bucket] = 1;
      places[which] -= passed - kept;
    }
    passed += sizes[bucket];
    kept += wanted[bucket] != 0 ? sizes[bucket] : 0;
  }

  std::vector<std::uint64_t> values;
  values.reserve(kept);
  for_each([&](std::uint64_t value) {
    if (wanted[bucket_of(value)] != 0) values.push_back(value);
  });
  return select_in(values, places);
}

}  // namespace

Summary Samples::summarize(std::span<const Samples* const> sets) {
  std::size_t count = 0;
  std::size_t long_count = 0;
  for (const Samples* set : sets) {
    count += set->size();
    long_count += set->long_.size();
  }
  if (count == 0) {
    constexpr double kNull = std::numeric_limits<double>::quiet_NaN();
    return {0, kNull, kNull, kNull, kNull, kNull};
  }

  const auto for_each = [&](auto visit) {
    const auto visit_block = [&](auto block) {
      for (const std::uint64_t value : block) visit(value);
    };
    for (const Samples* set : sets) {
      set->short_.for_each_block(visit_block);
      if (long_count > 0) set->long_.for_each_block(visit_block);
    }
  };

  // Two halves, so that the sum is exact and cannot overflow.
  std::uint64_t low_sum = 0;
  std::uint64_t high_sum = 0;
  for_each([&](std::uint64_t value) {
    low_sum += value & INT32_MAX;
    high_sum += value >> 31;
  });

  Quantiles found = places_among(count);
  if (count <= kFew) {
    found = high_sum == 0 ? select_among_few<std::int32_t>(found, for_each)
                          : select_among_few<std::int64_t>(found, for_each);
  } else if (count < kMany) {
    std::vector<std::uint64_t> values;
    values.reserve(count);
    for_each([&](std::uint64_t value) { values.push_back(value); });
    found = select_in(values, found);
  } else {
    found = select_among_many(found, for_each);
  }

  const auto size = static_cast<double>(count);
  const double sum = static_cast<double>(high_sum) * 0x1p31 + static_cast<double>(low_sum);
  const auto in_seconds = [&](std::size_t which) { return seconds(Time{found[which]}); };
  return {size, sum / size / 1e9, in_seconds(0), in_seconds(1), in_seconds(2), in_seconds(3)};
}

}  // namespace acksim
