#include "sim/samples.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <type_traits>

#include "sim/wide_vectors.hpp"

namespace acksim {
namespace {

/// One value each for p50, p95, p99 and the maximum.
using Quantiles = std::array<std::uint64_t, 4>;

constexpr std::size_t kFew = Samples::kFirstBlock;
constexpr std::size_t kMany = 256;

Quantiles places_among(std::uint64_t count) {
  const auto place = [&](std::uint64_t percent) { return (count * percent + 99) / 100 - 1; };
  return {place(50), place(95), place(99), count - 1};
}

Summary summary_of(std::size_t count, double sum, const Quantiles& found) {
  const auto size = static_cast<double>(static_cast<std::int64_t>(count));
  const auto in_seconds = [&](std::size_t which) { return seconds(Time{found[which]}); };
  return {size, sum / size / 1e9, in_seconds(0), in_seconds(1), in_seconds(2), in_seconds(3)};
}

/// Counts, for each value, those that sort before it. That is quadratic, but it vectorises and never
/// branches. `values` has room for `kFew`, and they are below 2^31, so a difference shows which is less.
Summary summarize_few(const std::uint32_t* values, std::uint32_t count) {
  const Quantiles places = places_among(count);
  // NOLINTBEGIN(cppcoreguidelines-pro-type-member-init): clearing them first takes a third of the time.
  std::array<std::uint32_t, kFew> padded;
  std::array<std::uint32_t, kFew> below;
  // NOLINTEND(cppcoreguidelines-pro-type-member-init)
  const auto all_if_less = [](std::uint32_t left, std::uint32_t right) {
    return static_cast<std::uint32_t>(static_cast<std::int32_t>(left - right) >> 31);
  };
  std::uint64_t total = 0;
#pragma GCC unroll 4
  for (std::uint32_t index = 0; index < kFew; ++index) {
    padded[index] = values[index] & all_if_less(index, count);
    below[index] = (values[0] - padded[index]) >> 31;
    total += padded[index];
  }
  for (std::uint32_t other = 1; other < count; ++other) {
    for (std::size_t index = 0; index < kFew; ++index) below[index] += (values[other] - padded[index]) >> 31;
  }
  std::array<std::uint32_t, 2> largest{};
  std::uint32_t maximum = 0;  // Which is also p99, with under a hundred values.
#pragma GCC unroll 4
  for (std::size_t index = 0; index < kFew; ++index) {
    for (std::size_t which = 0; which < largest.size(); ++which) {
      const std::uint32_t is_within =
          all_if_less(below[index], static_cast<std::uint32_t>(places[which]) + 1);
      largest[which] = std::max(largest[which], padded[index] & is_within);
    }
    maximum = std::max(maximum, padded[index]);
  }
  return summary_of(count, static_cast<double>(static_cast<std::int64_t>(total)),
                    {largest[0], largest[1], maximum, maximum});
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

/// What one pass over some values tells.
struct Extent {
  std::uint64_t least = UINT64_MAX;
  std::uint64_t most = 0;
  std::uint64_t low_sum = 0;  // Two halves, so that the sum is exact and cannot overflow.
  std::uint64_t high_sum = 0;

  template <class Value>
  void add(std::span<const Value> values) {
    if (values.empty()) return;
    using Signed = std::make_signed_t<Value>;  // Every processor can compare several of these at a time.
    auto low = static_cast<Signed>(values[0]);
    Signed high = low;
    for (const Value value : values) {
      low = std::min(low, static_cast<Signed>(value));
      high = std::max(high, static_cast<Signed>(value));
      low_sum += value & INT32_MAX;
      if constexpr (sizeof(Value) > 4) high_sum += value >> 31;
    }
    least = std::min(least, static_cast<std::uint64_t>(low));
    most = std::max(most, static_cast<std::uint64_t>(high));
  }

  [[nodiscard]] double sum() const {
    return static_cast<double>(high_sum) * 0x1p31 + static_cast<double>(low_sum);
  }
};

/// Sorts values roughly, by how far they lie above the least. That has the first bucket to itself, since many
/// messages wait for no more than their way to a worker.
class Buckets {
 public:
  Buckets(std::uint64_t least, std::uint64_t count)
      : least_(least), dropped_bits_(23 - std::clamp(static_cast<int>(std::bit_width(count)) - 8, 3, 8)) {}

  /// A float's leading bits rise with its value. They split each octave into 8 to 256 buckets, by the count.
  template <class Value>
  [[nodiscard]] std::uint32_t of(Value value) const {
    const auto above = static_cast<std::make_signed_t<Value>>(value - static_cast<Value>(least_));
    const auto bits = std::bit_cast<std::uint32_t>(static_cast<float>(above) + 1);
    return (bits - std::bit_cast<std::uint32_t>(1.0F)) >> dropped_bits_;
  }

  /// Calls `visit` with each value and its bucket. Those are worked out beforehand, several at a time.
  template <class Value>
  void for_each(std::span<const Value> values, auto visit) const {
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): filled at once.
    std::array<std::uint32_t, 128> buckets;
    while (!values.empty()) {
      const std::size_t count = std::min(values.size(), buckets.size());
      for (std::size_t place = 0; place < count; ++place) buckets[place] = of(values[place]);
#pragma GCC unroll 4
      for (std::size_t place = 0; place < count; ++place) visit(values[place], buckets[place]);
      values = values.subspan(count);
    }
  }

 private:
  std::uint64_t least_;
  int dropped_bits_;
};

/// A histogram finds the few buckets that hold the places, and only their values are then compared.
Quantiles select_among_many(Quantiles places, const Extent& extent, auto for_each_block) {
  const Buckets buckets{extent.least, places.back() + 1};
  const auto for_each = [&](auto visit) {
    for_each_block([&](auto block) { buckets.for_each(block, visit); });
  };
  std::vector<std::uint32_t> sizes(buckets.of(extent.most) + 1);
  for_each([counts = sizes.data()](std::uint64_t /*value*/, std::uint32_t bucket) { ++counts[bucket]; });

  // One value stands for all of the first bucket.
  std::vector<std::uint64_t> values{extent.least};
  std::vector<std::uint8_t> wanted(sizes.size());
  std::uint64_t passed = 0;
  std::uint64_t kept = 1;
  for (std::size_t bucket = 0, which = 0; which < places.size(); ++bucket) {
    for (; which < places.size() && places[which] < passed + sizes[bucket]; ++which) {
      wanted[bucket] = bucket > 0 ? 1 : 0;
      places[which] = bucket > 0 ? places[which] - passed + kept : 0;
    }
    passed += sizes[bucket];
    kept += wanted[bucket] != 0 ? sizes[bucket] : 0;
  }

  values.resize(kept);
  std::uint64_t* next = values.data() + 1;
  for_each([&next, is_wanted = wanted.data()](std::uint64_t value, std::uint32_t bucket) {
    if (is_wanted[bucket] != 0) [[unlikely]] {
      *next++ = value;
    }
  });
  return select_in(values, places);
}

}  // namespace

Summary Samples::summarize(std::span<const Samples* const> sets) {
  std::size_t count = 0;
  for (const Samples* set : sets) count += set->size();
  if (count == 0) return {};
  if (count <= kFew && count == sets.front()->short_.size()) {
    const std::uint32_t* const values = sets.front()->short_.first_block();
    return with_wide_vectors([=] { return summarize_few(values, static_cast<std::uint32_t>(count)); });
  }
  return summarize_any(sets, count);
}

[[gnu::noinline, gnu::flatten]] Summary Samples::summarize_any(std::span<const Samples* const> sets,
                                                               std::size_t count) {
  const auto for_each_block = [&](auto visit) {
    for (const Samples* set : sets) {
      set->short_.for_each_block(visit);
      set->long_.for_each_block(visit);
    }
  };
  Extent extent;
  for_each_block([&](auto block) { extent.add(block); });
  if (count >= kMany)
    return summary_of(count, extent.sum(), select_among_many(places_among(count), extent, for_each_block));

  std::vector<std::uint64_t> values;
  values.reserve(count);
  for_each_block([&](auto block) { values.insert(values.end(), block.begin(), block.end()); });
  return summary_of(count, extent.sum(), select_in(values, places_among(count)));
}

}  // namespace acksim
