#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "sim/time.hpp"

namespace acksim {

/// A place in the calendar: the time, then the count of events scheduled so far, then a slot. As one
/// integer, two of them compare without a branch.
__extension__ using Turn = __int128;

inline constexpr int kSlotBits = 25;

constexpr Turn make_turn(Time time, std::uint64_t order) { return Turn{time.count()} << 64 | order; }
constexpr Time time_of(Turn turn) { return Time{static_cast<Time::rep>(turn >> 64)}; }

constexpr Turn first_of(Turn left, Turn right) { return right < left ? right : left; }

inline constexpr Turn kNoTurn = make_turn(Time::max(), 0);

/// A priority queue as a tournament tree. Each change replays the matches from one leaf to the root, which
/// takes the same steps whatever the keys are, so the processor has nothing to guess.
template <class Event>
class Tournament {
 public:
  Tournament() { grow(); }

  [[nodiscard]] Turn first() const { return first_; }
  [[nodiscard]] std::size_t size() const { return in_use_; }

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
    replay(slot, turn | slot);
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
    replay(std::exchange(vacated_, kNoSlot), kNoTurn);
  }

  [[nodiscard]] const Event& first_event() const { return events_[first_slot()]; }

  [[nodiscard]] bool any_of(auto test) const {
    for (std::size_t slot = 0; slot < leaves_; ++slot) {
      if (slot != vacated_ && test(at(leaves_ + slot), events_[slot])) return true;
    }
    return false;
  }

  void clear() {
    if (in_use_ == 0) return;
    first_ = kNoTurn;
    for (std::size_t node = 0; node < 2 * leaves_; ++node) put(node, kNoTurn);
    std::iota(slots_.begin(), slots_.end(), 0);
    in_use_ = 0;
  }

 private:
  static constexpr std::uint32_t kNoSlot = UINT32_MAX;

  [[nodiscard]] std::uint32_t first_slot() const {
    return static_cast<std::uint32_t>(first_) & ((1U << kSlotBits) - 1);
  }

  [[nodiscard]] Turn at(std::size_t node) const { return make_turn(times_[node], orders_[node]); }

  void put(std::size_t node, Turn turn) {
    times_[node] = time_of(turn);
    orders_[node] = static_cast<std::uint64_t>(turn);
  }

  void replay(std::uint32_t slot, Turn turn) {
    std::size_t node = leaves_ + slot;
    for (std::size_t level = levels_; level > 0; --level) {
      put(node, turn);
      node ^= 1;
      turn = first_of(turn, at(node));
      node /= 2;
    }
    first_ = turn;
  }

  [[gnu::noinline]] void grow() {
    const std::size_t old_leaves = leaves_;
    leaves_ = std::max<std::size_t>(4, 2 * leaves_);
    levels_ = static_cast<std::size_t>(std::countr_zero(leaves_));
    times_.resize(2 * leaves_);
    orders_.resize(2 * leaves_);
    for (std::size_t slot = 0; slot < leaves_; ++slot)
      put(leaves_ + slot, slot < old_leaves ? at(old_leaves + slot) : kNoTurn);
    for (std::size_t node = leaves_ - 1; node > 1; --node)
      put(node, first_of(at(2 * node), at(2 * node + 1)));
    events_.resize(leaves_);
    slots_.resize(leaves_);
    std::iota(slots_.begin() + static_cast<std::ptrdiff_t>(old_leaves), slots_.end(), old_leaves);
  }

  Turn first_ = kNoTurn;
  std::uint32_t vacated_ = kNoSlot;
  // The children of node n are 2n and 2n + 1, and the second half holds the leaves.
  std::vector<Time> times_;
  std::vector<std::uint64_t> orders_;
  std::vector<Event> events_;
  std::vector<std::uint32_t> slots_;  // Those from `in_use_` on are free.
  std::size_t leaves_ = 0;
  std::size_t levels_ = 0;
  std::size_t in_use_ = 0;
};

}  // namespace acksim
