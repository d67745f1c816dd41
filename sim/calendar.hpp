#pragma once

#include <cstdint>
#include <numeric>
#include <vector>

#include "sim/ring.hpp"
#include "sim/time.hpp"

namespace acksim {

/// Pending events, in order of time and then of scheduling. They are kept in three places, which differ
/// in speed alone: the one next arrival, a sorted lane for short delays, and a tournament tree.
template <class Event>
class Calendar {
 public:
  Calendar() { grow(); }

  void schedule(Time time, Event event) {
    if (slots_in_use_ == slots_.size()) [[unlikely]] {
      grow();
    }
    const std::uint32_t slot = slots_[slots_in_use_++];
    events_[slot] = event;
    replay(slot, next_key(time, slot));
  }

  /// For delays that are short and alike, so that events come nearly in order.
  void schedule_soon(Time time, Event event) {
    if (lane_.empty() || time >= lane_.back().key.time) [[likely]] {
      lane_.push_back({next_key(time, kInLane), event});
    } else {
      overtake(time, event);
    }
  }

  /// For the one event of its kind that is pending at a time.
  void schedule_arrival(Time time, Event event) { arrival_ = {next_key(time, kIsArrival), event}; }

  /// Takes out the first event and sets `now` to its time, unless there is none by `limit`.
  bool pop(Time limit, Time& now, Event& event) {
    const Key first = earlier(earlier(arrival_.key, tree_[1]), lane_.empty() ? kNoKey : lane_.front().key);
    if (first.time > limit) return false;
    now = first.time;
    const auto slot = static_cast<std::uint32_t>(first.order & kSlotMask);
    if (slot == kInLane) {
      event = lane_.pop_front().event;
    } else if (slot == kIsArrival) {
      event = arrival_.event;
      arrival_.key = kNoKey;
    } else {
      event = events_[slot];
      slots_[--slots_in_use_] = slot;
      replay(slot, kNoKey);
    }
    return true;
  }

  /// How many events were ever scheduled: a mark for `any_before`.
  [[nodiscard]] std::uint64_t scheduled() const { return order_ >> kSlotBits; }

  /// Whether an event that was scheduled by the mark is pending and passes the test.
  [[nodiscard]] bool any_before(std::uint64_t mark, auto test) const {
    const auto passes = [&](Key key, const Event& event) {
      return key.time != kNoKey.time && key.order >> kSlotBits <= mark && test(event);
    };
    if (passes(arrival_.key, arrival_.event)) return true;
    for (std::size_t index = 0; index < lane_.size(); ++index) {
      if (passes(lane_[index].key, lane_[index].event)) return true;
    }
    for (std::size_t slot = 0; slot < events_.size(); ++slot) {
      if (passes(tree_[events_.size() + slot], events_[slot])) return true;
    }
    return false;
  }

  void clear() {
    if (slots_in_use_ > 0) {
      std::ranges::fill(tree_, kNoKey);
      std::iota(slots_.begin(), slots_.end(), 0);
      slots_in_use_ = 0;
    }
    lane_.clear();
    arrival_.key = kNoKey;
    order_ = 0;
  }

 private:
  struct Key {
    Time time;
    std::uint64_t order;  // The count of events scheduled, and below it the slot.
  };

  struct Entry {
    Key key;
    Event event;
  };

  static constexpr int kSlotBits = 25;
  static constexpr std::uint32_t kSlotMask = (1U << kSlotBits) - 1;
  static constexpr std::uint32_t kInLane = kSlotMask;
  static constexpr std::uint32_t kIsArrival = kSlotMask - 1;
  static constexpr Key kNoKey{Time::max(), 0};

  /// Which of two events comes first is a coin toss to the processor, so this must not branch.
  static Key earlier(Key left, Key right) {
    const bool take_right =
        right.time.count() - static_cast<Time::rep>(right.order < left.order) < left.time.count();
    const std::uint64_t mask = -static_cast<std::uint64_t>(take_right);
    return {
        Time{left.time.count() ^ ((left.time.count() ^ right.time.count()) & static_cast<Time::rep>(mask))},
        left.order ^ ((left.order ^ right.order) & mask)};
  }

  Key next_key(Time time, std::uint32_t slot) { return {time, (order_ += 1U << kSlotBits) | slot}; }

  /// Sets a leaf and replays its matches up to the root.
  void replay(std::uint32_t slot, Key key) {
    Key* const tree = tree_.data();
    for (std::size_t node = leaves_ + slot; node > 1; node /= 2) {
      tree[node] = key;
      key = earlier(key, tree[node ^ 1]);
    }
    tree[1] = key;
  }

  void overtake(Time time, Event event) {
    constexpr std::size_t kFarthest = 8;
    std::size_t place = lane_.size();
    if (place > kFarthest && time < lane_[place - kFarthest].key.time) return schedule(time, event);
    lane_.push_back({});
    for (; place > 0 && time < lane_[place - 1].key.time; --place) lane_[place] = lane_[place - 1];
    lane_[place] = {next_key(time, kInLane), event};
  }

  [[gnu::noinline]] void grow() {
    const std::size_t old_leaves = std::exchange(leaves_, std::max<std::size_t>(8, 2 * leaves_));
    tree_.resize(2 * leaves_, kNoKey);
    std::copy_n(&tree_[old_leaves], old_leaves, &tree_[leaves_]);
    for (std::size_t node = leaves_ - 1; node > 0; --node) {
      tree_[node] = earlier(tree_[2 * node], tree_[2 * node + 1]);
    }
    events_.resize(leaves_);
    slots_.resize(leaves_);
    std::iota(slots_.begin() + static_cast<std::ptrdiff_t>(old_leaves), slots_.end(), old_leaves);
  }

  Entry arrival_{kNoKey, {}};
  Ring<Entry> lane_;
  std::vector<Key> tree_;  // Node 1 is the root, and the second half holds the leaves.
  std::vector<Event> events_;
  std::vector<std::uint32_t> slots_;  // Those from `slots_in_use_` on are free.
  std::size_t leaves_ = 0;
  std::size_t slots_in_use_ = 0;
  std::uint64_t order_ = 0;
};

/// A deadline that moves often. It keeps one event pending and replaces it only for an earlier one, so its
/// owner works out what is due whenever it rings.
class Alarm {
 public:
  [[nodiscard]] bool is_set() const { return time_ != kNever; }

  /// True if the caller has to schedule an event for this time.
  [[nodiscard]] bool set(Time time) {
    if (time >= time_) return false;
    time_ = time;
    return true;
  }

  /// False for an event that a later `set` has replaced.
  [[nodiscard]] bool rings(Time now) {
    if (now < time_) return false;
    time_ = kNever;
    return true;
  }

 private:
  Time time_ = kNever;
};

}  // namespace acksim
