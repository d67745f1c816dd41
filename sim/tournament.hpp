#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "sim/turn.hpp"

namespace acksim {

/// A priority queue as a tournament tree. Each change replays the matches from one leaf to the root, which
/// takes the same steps whatever the keys are, so the processor has nothing to guess.
template <class Event>
class Tournament {
 public:
  Tournament() { grow(); }

  [[nodiscard]] const Turn& first() const { return first_; }
  [[nodiscard]] bool is_large() const { return leaves_ > 32; }

  /// The turn's slot bits must be 0.
  void push(Turn turn, Event event) {
    std::uint32_t slot = std::exchange(vacated_, kNoSlot);
    if (slot == kNoSlot) {
      if (in_use_ == leaves_) [[unlikely]] {
        grow();
      }
      slot = slots_[in_use_++];
    }
    events_[slot] = event;
    replay(slot, {turn.order | slot, turn.time});
  }

  /// An event often schedules another, which then takes its leaf at the cost of one replay instead of two.
  /// So `first` is out of date until `settle`.
  Event pop() {
    vacated_ = first_slot();
    return events_[vacated_];
  }

  void settle() {
    if (vacated_ == kNoSlot) return;
    slots_[--in_use_] = vacated_;
    replay(std::exchange(vacated_, kNoSlot), Turn{});
  }

  [[nodiscard]] const Event& first_event() const { return events_[first_slot()]; }

  [[nodiscard]] bool any_of(auto test) const {
    for (std::size_t slot = 0; slot < leaves_; ++slot) {
      if (slot != vacated_ && test({at(leaves_ + slot), events_[slot]})) return true;
    }
    return false;
  }

  void clear() {
    if (in_use_ == 0) return;
    first_ = Turn{};
    for (std::size_t node = 0; node < 2 * leaves_; ++node) put(node, Turn{});
    std::iota(slots_.begin(), slots_.end(), 0);
    in_use_ = 0;
  }

 private:
  static constexpr std::uint32_t kNoSlot = UINT32_MAX;

  [[nodiscard]] std::uint32_t first_slot() const {
    return static_cast<std::uint32_t>(first_.order) & ((1U << Turn::kSlotBits) - 1);
  }

  [[nodiscard]] Turn at(std::size_t node) const { return {orders_[node], times_[node]}; }

  void put(std::size_t node, Turn turn) {
    times_[node] = turn.time;
    orders_[node] = turn.order;
  }

  void replay(std::uint32_t slot, Turn turn) {
    std::size_t node = leaves_ + slot;
    const auto play = [&] {
      put(node, turn);
      turn = first_of(turn, at(node ^ 1));
      node /= 2;
    };
    // The two last rounds are always there.
    while (node >= 8) play();
    play();
    play();
    first_ = turn;
  }

  [[gnu::noinline, gnu::cold]] void grow() {
    const std::size_t old_leaves = leaves_;
    leaves_ = std::max<std::size_t>(4, 2 * leaves_);
    times_.resize(2 * leaves_);
    orders_.resize(2 * leaves_);
    for (std::size_t slot = 0; slot < leaves_; ++slot)
      put(leaves_ + slot, slot < old_leaves ? at(old_leaves + slot) : Turn{});
    for (std::size_t node = leaves_ - 1; node > 1; --node)
      put(node, first_of(at(2 * node), at(2 * node + 1)));
    events_.resize(leaves_);
    slots_.resize(leaves_);
    std::iota(slots_.begin() + static_cast<std::ptrdiff_t>(old_leaves), slots_.end(), old_leaves);
  }

  Turn first_;
  std::uint32_t vacated_ = kNoSlot;
  // The children of node n are 2n and 2n + 1, and the second half holds the leaves.
  std::vector<Time> times_;
  std::vector<std::uint64_t> orders_;
  std::vector<Event> events_;
  std::vector<std::uint32_t> slots_;  // Those from `in_use_` on are free.
  std::size_t leaves_ = 0;
  std::size_t in_use_ = 0;
};

}  // namespace acksim
