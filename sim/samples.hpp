#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "sim/time.hpp"

namespace acksim {

/// Figures of a set of times, in seconds; NaN where it is empty. Percentiles are exact and nearest-rank.
struct Summary {
  double count;
  double mean;
  double p50;
  double p95;
  double p99;
  double max;
};

/// Every one of a run's latencies, kept for exact percentiles. One under 4.29 s takes four bytes.
class Samples {
 public:
  /// The time must not be negative.
  void add(Time time) {
    const auto value = static_cast<std::uint64_t>(time.count());
    if (value <= UINT32_MAX) {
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
  static Summary summarize(std::span<const Samples> sets);

 private:
  /// Grows block by block, since doubling one array would need half as much again while it copies.
  template <class Value>
  class Blocks {
   public:
    void add(Value value) {
      if (open_.size() == kBlockSize) [[unlikely]] {
        full_.push_back(std::move(open_));
        open_ = {};
        open_.reserve(kBlockSize);
      }
      open_.push_back(value);
    }

    void clear() {
      full_.clear();
      open_.clear();
    }

    [[nodiscard]] std::size_t size() const { return full_.size() * kBlockSize + open_.size(); }

    void for_each_block(auto visit) const {
      for (const std::vector<Value>& block : full_) visit(std::span{block});
      visit(std::span{open_});
    }

   private:
    static constexpr std::size_t kBlockSize = 1U << 18;
    std::vector<Value> open_;
    std::vector<std::vector<Value>> full_;
  };

  Blocks<std::uint32_t> short_;
  Blocks<std::uint64_t> long_;
};

}  // namespace acksim
