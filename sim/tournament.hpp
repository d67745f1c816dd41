#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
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

  /// The turn's slot bits must be 0.
  void push(Turn turn, Event event) {
    if (in_use_ == leaves_) [[unlikely]] {
      grow();
    }
    const std::uint32_t slot = slots_[in_use_++];
    events_[slot] = event;
    replay(slot, turn | slot);
  }

  Event pop() {
    const auto slot = static_cast<std::uint32_t>(first_) & ((1U << kSlotBits) - 1);
    slots_[--in_use_] = slot;
    replay(slot, kNoTurn);
    return events_[slot];
  }

  [[nodiscard]] bool any_of(auto test) const {
    for (std::size_t slot = 0; slot < leaves_; ++slot) {
      if (test(tree_[leaves_ + slot], events_[slot])) return true;
    }
    return false;
  }

  void clear() {
    if (in_use_ == 0) return;
    std::ranges::fill(tree_, first_ = kNoTurn);
    std::iota(slots_.begin(), slots_.end(), 0);
    in_use_ = 0;
  }

 private:
  void replay(std::uint32_t slot, Turn turn) {
    Turn* const tree = tree_.data();
    std::size_t node = leaves_ + slot;
    do {
      tree[node] = turn;
      turn = first_of(turn, tree[node ^ 1]);
    } while ((node /= 2) > 1);
    first_ = turn;
  }

  [[gnu::noinline]] void grow() {
    const std::size_t old_leaves = leaves_;
    leaves_ = std::max<std::size_t>(4, 2 * leaves_);
    tree_.resize(2 * leaves_, kNoTurn);
    std::copy_n(&tree_[old_leaves], old_leaves, &tree_[leaves_]);
    for (std::size_t node = leaves_ - 1; node > 1; --node)
      tree_[node] = std::min(tree_[2 * node], tree_[2 * node + 1]);
    events_.resize(leaves_);
    slots_.resize(leaves_);
    std::iota(slots_.begin() + static_cast<std::ptrdiff_t>(old_leaves), slots_.end(), old_leaves);
  }

  Turn first_ = kNoTurn;
  std::vector<Turn> tree_;  // The children of node n are 2n and 2n + 1; the second half holds the leaves.
  std::vector<Event> events_;
  std::vector<std::uint32_t> slots_;  // Those from `in_use_` on are free.
  std::size_t leaves_ = 0;
  std::size_t in_use_ = 0;
};

}  // namespace acksim
