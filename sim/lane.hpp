#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "sim/turn.hpp"

namespace acksim {

/// A sorted line of events that come nearly in order. A marker stands after the last, so looking at the
/// first needs no test for an empty lane.
template <class Event>
class Lane {
 public:
  using Entry = Appointment<Event>;

  Lane() { make_room(); }
  Lane(const Lane&) = delete;
  Lane(Lane&&) = delete;
  Lane& operator=(const Lane&) = delete;
  Lane& operator=(Lane&&) = delete;
  ~Lane() = default;

  [[nodiscard]] const Turn& first() const { return head_->turn; }
  [[nodiscard]] std::span<const Entry> entries() const { return {head_, tail_}; }
  Event pop() { return head_++->event; }

  /// The turn must be the latest given out. False if it would have to overtake too many.
  bool push(Turn turn, Event event) {
    if (turn.time < latest_) [[unlikely]] {
      return overtake(turn, event);
    }
    latest_ = turn.time;
    write(extend(), turn, event);
    return true;
  }

  void clear() {
    head_ = tail_ = entries_.data();
    tail_->turn.time = Time::max();
    latest_ = Time::min();
  }

 private:
  /// Field by field: a wide load of what was just stored in pieces would stall.
  static void write(Entry& entry, Turn turn, Event event) {
    entry.turn.order = turn.order;
    entry.turn.time = turn.time;
    entry.event = event;
  }

  Entry& extend() {
    if (tail_ == last_) [[unlikely]] {
      make_room();
    }
    tail_[1].turn.time = Time::max();
    return *tail_++;
  }

  bool overtake(Turn turn, Event event) {
    constexpr std::ptrdiff_t kFarthest = 16;
    if (tail_ - head_ > kFarthest && turn.time < tail_[-kFarthest].turn.time) return false;
    Entry* place = &extend();
    for (; place != head_ && turn.time < place[-1].turn.time; --place)
      write(*place, place[-1].turn, place[-1].event);
    write(*place, turn, event);
    return true;
  }

  /// Slides the entries back to the start of an array that they fill to a quarter at most.
  [[gnu::noinline, gnu::cold]] void make_room() {
    const std::ptrdiff_t count = tail_ - head_;
    if (count > 0) std::copy(head_, tail_, entries_.data());
    entries_.resize(std::max({entries_.size(), std::size_t{128}, 4 * static_cast<std::size_t>(count)}));
    head_ = entries_.data();
    tail_ = head_ + count;
    tail_->turn.time = Time::max();
    last_ = &entries_.back();
  }

  Entry* head_ = nullptr;
  Entry* tail_ = nullptr;
  Entry* last_ = nullptr;
  Time latest_ = Time::min();
  std::vector<Entry> entries_;
};

}  // namespace acksim
