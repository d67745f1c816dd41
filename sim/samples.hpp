#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "sim/raw_block.hpp"
#include "sim/time.hpp"

namespace acksim {

/// Figures of a set of times, in seconds; NaN where it is empty. Percentiles are exact and nearest-rank.
struct Summary {
  static constexpr double kNull = std::numeric_limits<double>::quiet_NaN();

  double count = 0;
  double mean = kNull;
  double p50 = kNull;
  double p95 = kNull;
  double p99 = kNull;
  double max = kNull;
};

/// Every one of a run's latencies, kept for exact percentiles. One under 2.14 s takes four bytes.
class Samples {
 public:
  static constexpr std::size_t kFirstBlock = 32;

  /// The time must not be negative.
  void add(Time time) {
    const auto value = static_cast<std::uint64_t>(time.count());
    if (value <= INT32_MAX) [[likely]] {
      short_.add(static_cast<std::uint32_t>(value));
    } else {
      long_.add(value);
    }
  }

  void clear() {
    short_.clear();
    long_.clear();
  }

  [[nodiscard]] std::size_t size() const { return short_.size() + long_.size(); }

  /// The figures of several sets taken together.
  static Summary summarize(std::span<const Samples* const> sets);

 private:
  static Summary summarize_any(std::span<const Samples* const> sets, std::size_t count);

  /// Grows block by block, since doubling one array would need half as much again while it copies.
  template <class Value>
  class Blocks {
   public:
    Blocks() { clear(); }
    Blocks(const Blocks&) = delete;
    Blocks(Blocks&&) = delete;
    Blocks& operator=(const Blocks&) = delete;
    Blocks& operator=(Blocks&&) = delete;
    ~Blocks() = default;

    void add(Value value) {
      if (next_ == end_) [[unlikely]] {
        grow();
      }
      *next_++ = value;
    }

    void clear() {
      in_use_ = 0;
      full_size_ = first_.size();
      next_ = first_.data();
      end_ = next_ + first_.size();
    }

    [[nodiscard]] std::size_t size() const { return full_size_ - static_cast<std::size_t>(end_ - next_); }

    [[nodiscard]] const Value* first_block() const { return first_.data(); }

    void for_each_block(auto visit) const {
      visit(std::span<const Value>{first_}.first(std::min(size(), first_.size())));
      for (std::size_t block = 0; block < in_use_; ++block) {
        const Value* const first = blocks_[block].template as<Value>();
        visit(std::span{first, block + 1 == in_use_ ? next_ : first + size_of(block)});
      }
    }

   private:
    static constexpr std::size_t size_of(std::size_t block) {
      return kFirstBlock << std::min<std::size_t>(2 * block + 2, 14);
    }

    [[gnu::noinline, gnu::cold]] void grow() {
      if (in_use_ == blocks_.size()) blocks_.emplace_back(size_of(in_use_) * sizeof(Value));
      next_ = blocks_[in_use_].template as<Value>();
      end_ = next_ + size_of(in_use_);
      full_size_ += size_of(in_use_++);
    }

    Value* next_ = nullptr;
    Value* end_ = nullptr;
    std::size_t in_use_ = 0;
    std::size_t full_size_ = 0;
    std::vector<RawBlock> blocks_;  // After the first.
    std::array<Value, kFirstBlock> first_{};
  };

  Blocks<std::uint32_t> short_;
  Blocks<std::uint64_t> long_;
};

}  // namespace acksim
