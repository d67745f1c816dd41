#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "sim/branchless.hpp"
#include "sim/lane.hpp"
#include "sim/tournament.hpp"

namespace acksim {

/// Pending events, in order of time and then of scheduling. The ways to schedule one differ in speed alone.
template <class Event>
class Calendar {
 public:
  /// For the ends of work, which come often and in no order.
  void schedule(Time time, Event event) { busy_.push(next_turn(time), event); }

  /// For delays that are short and alike, so that events come nearly in order.
  void schedule_soon(Time time, Event event) {
    if (!lane_.push(next_turn(time), event)) [[unlikely]] {
      schedule_later(time, event);
    }
  }

  /// For one longer delay that comes as often. In the same lane, all the short ones would have to overtake
  /// it.
  void schedule_slow(Time time, Event event) {
    if (!slow_lane_.push(next_turn(time), event)) [[unlikely]] {
      return schedule_later(time, event);
    }
    aside_ = earlier(time, aside_);
  }

  /// For timers that seldom ring. Kept apart, they do not slow the others.
  [[gnu::noinline]] void schedule_later(Time time, Event event) {
    // One that is later than its parent stays where it is.
    const bool is_in_order = later_.empty() || later_[(later_.size() - 1) / 2].turn.time <= time;
    Entry& entry = later_.emplace_back();
    entry.turn = next_turn(time);
    entry.event = event;
    if (!is_in_order) std::ranges::push_heap(later_, kIsAfter);
    move_barrier();
  }

  /// The next arrival needs no event, as only one is pending at a time. Whoever handles one has to schedule
  /// the next, if only for `Time::max()`.
  void schedule_arrival(Time time) {
    arrival_ = next_turn(time);
    update_aside();
  }

  /// No event after this time is handed out.
  void set_horizon(Time horizon) {
    horizon_ = horizon;
    move_barrier();
  }

  /// Sets `now` to the time of the first event, and calls the handler for its kind. False if there is none by
  /// the horizon. Where many are busy, `prefetch` sees the next end of work, or an old one, ahead of time.
  bool step(Time& now, auto arrive, auto end_work, auto handle, auto prefetch) {
    const Turn& soon = lane_.first();
    const Turn& busy = busy_.first();
    const Turn& slow = slow_lane_.first();
    Event event;
    if (const Time other = earlier(busy.time, aside_);
        comes_first(soon.time, other, [&] { return soon < first_of(busy, aside()); })) {
      now = soon.time;
      event = lane_.pop();
    } else if (comes_first(busy.time, aside_, [&] { return busy < aside(); })) {
      now = busy.time;
      end_work(busy_.pop());
      busy_.settle();
      if (busy_.is_large()) prefetch(busy_.first_event());
      return true;
    } else if (comes_first(arrival_.time, earlier(slow.time, barrier_.time),
                           [&] { return arrival_ < first_of(slow, barrier_); })) {
      now = aside_;
      arrive();
      return true;
    } else if (slow < barrier_) [[likely]] {
      now = aside_;
      event = slow_lane_.pop();
      update_aside();
    } else if (barrier_.order != kHorizonOrder) {
      now = barrier_.time;
      event = pop_later();
    } else {
      return false;
    }
    handle(event);
    return true;
  }

  /// Of the first event, even past the horizon; `Time::max()` if there is none.
  [[nodiscard]] Time next_time() const {
    return std::min({lane_.first().time, slow_lane_.first().time, busy_.first().time, arrival_.time,
                     later_.empty() ? Time::max() : later_.front().turn.time});
  }

  [[nodiscard]] std::size_t later_count() const { return later_.size(); }

  /// How many events were ever scheduled: a mark for `any_before`.
  [[nodiscard]] std::uint64_t scheduled() const { return order_ >> Turn::kSlotBits; }

  /// Whether an event that was scheduled by the mark is pending and passes the test.
  [[nodiscard]] bool any_before(std::uint64_t mark, auto test) const {
    const auto passes = [&](const Entry& entry) {
      return entry.turn.time != Time::max() && entry.turn.order >> Turn::kSlotBits <= mark &&
             test(entry.event);
    };
    return std::ranges::any_of(lane_.entries(), passes) ||
           std::ranges::any_of(slow_lane_.entries(), passes) || busy_.any_of(passes) ||
           std::ranges::any_of(later_, passes);
  }

  void clear(Time horizon) {
    busy_.clear();
    later_.clear();
    lane_.clear();
    slow_lane_.clear();
    arrival_ = {};
    order_ = 0;
    set_horizon(horizon);
  }

 private:
  using Entry = Appointment<Event>;

  static constexpr std::uint64_t kHorizonOrder = UINT64_MAX;
  static constexpr auto kIsAfter = [](const Entry& left, const Entry& right) {
    return right.turn < left.turn;
  };

  /// The times alone decide nearly always.
  static bool comes_first(Time time, Time other, auto wins_tie) {
    if (time < other) return true;
    if (time != other) [[likely]] {
      return false;
    }
    return wins_tie();
  }

  Turn next_turn(Time time) { return {order_ += 1U << Turn::kSlotBits, time}; }
  [[nodiscard]] Turn aside() const { return first_of(first_of(arrival_, slow_lane_.first()), barrier_); }
  void update_aside() { aside_ = earlier(arrival_.time, earlier(slow_lane_.first().time, barrier_.time)); }

  void move_barrier() {
    const bool is_horizon = later_.empty() || later_.front().turn.time > horizon_;
    barrier_.order = is_horizon ? kHorizonOrder : later_.front().turn.order;
    barrier_.time = is_horizon ? horizon_ : later_.front().turn.time;
    update_aside();
  }

  [[gnu::noinline]] Event pop_later() {
    const Event event = later_.front().event;
    std::ranges::pop_heap(later_, kIsAfter);
    later_.pop_back();
    move_barrier();
    return event;
  }

  Turn arrival_;
  Time horizon_ = kNever;
  Turn barrier_{kHorizonOrder, horizon_};  // The horizon, or the first of the later timers.
  Time aside_ = barrier_.time;             // Of the barrier, the arrival or the slow lane.
  std::uint64_t order_ = 0;
  Lane<Event> lane_;
  Lane<Event> slow_lane_;
  Tournament<Event> busy_;
  std::vector<Entry> later_;  // A heap.
};

}  // namespace acksim
