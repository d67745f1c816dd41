#pragma once

#include <cstdint>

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

  /// For timers that seldom ring. Kept apart, they do not slow the others.
  [[gnu::noinline]] void schedule_later(Time time, Event event) {
    later_.push(next_turn(time), event);
    barrier_ = first_of(barrier_, later_.first());
    aside_ = first_of(aside_, barrier_);
  }

  /// The next arrival needs no event, as only one is pending at a time.
  void schedule_arrival(Time time) {
    arrival_ = next_turn(time);
    aside_ = first_of(arrival_, barrier_);
  }

  /// No event after this time is handed out.
  void set_horizon(Time horizon) {
    horizon_ = make_turn(horizon, UINT64_MAX);
    raise_barrier();
  }

  /// Sets `now` to the time of the first event, and calls the handler for its kind. False if there is none by
  /// the horizon. `prefetch` sees the next end of work, or an old one, ahead of time.
  bool step(Time& now, auto arrive, auto end_work, auto handle, auto prefetch) {
    const Turn soon = lane_.first();
    const Turn busy = busy_.first();
    Event event;
    // The times alone decide nearly always, and sooner.
    const Time other = earlier(time_of(busy), time_of(aside_));
    if (time_of(soon) < other || (time_of(soon) == other && soon < first_of(busy, aside_))) {
      now = time_of(soon);
      event = lane_.pop();
    } else if (busy < aside_) {
      now = time_of(busy);
      end_work(busy_.pop());
      busy_.settle();
      prefetch(busy_.first_event());
      return true;
    } else if (arrival_ < barrier_) [[likely]] {
      now = time_of(arrival_);
      arrival_ = kNoTurn;
      aside_ = barrier_;
      arrive();
      return true;
    } else if (later_.first() < horizon_) {
      now = time_of(later_.first());
      event = pop_later();
    } else {
      return false;
    }
    handle(event);
    return true;
  }

  [[nodiscard]] std::size_t later_count() const { return later_.size(); }

  /// How many events were ever scheduled: a mark for `any_before`.
  [[nodiscard]] std::uint64_t scheduled() const { return order_ >> kSlotBits; }

  /// Whether an event that was scheduled by the mark is pending and passes the test.
  [[nodiscard]] bool any_before(std::uint64_t mark, auto test) const {
    const auto passes = [&](Turn turn, const Event& event) {
      return turn != kNoTurn && static_cast<std::uint64_t>(turn) >> kSlotBits <= mark && test(event);
    };
    return std::ranges::any_of(lane_.entries(),
                               [&](const auto& entry) { return passes(entry.turn, entry.event); }) ||
           busy_.any_of(passes) || later_.any_of(passes);
  }

  void clear() {
    busy_.clear();
    later_.clear();
    lane_.clear();
    arrival_ = kNoTurn;
    order_ = 0;
    raise_barrier();
  }

 private:
  Turn next_turn(Time time) { return make_turn(time, order_ += 1U << kSlotBits); }

  void raise_barrier() {
    barrier_ = first_of(later_.first(), horizon_);
    aside_ = first_of(arrival_, barrier_);
  }

  [[gnu::noinline]] Event pop_later() {
    const Event event = later_.pop();
    later_.settle();
    raise_barrier();
    return event;
  }

  Turn arrival_ = kNoTurn;
  Turn horizon_ = make_turn(kNever, 0);
  Turn barrier_ = horizon_;  // The horizon, or the first of the later timers.
  Turn aside_ = barrier_;    // The barrier, or the arrival.
  std::uint64_t order_ = 0;
  Lane<Event> lane_;
  Tournament<Event> busy_;
  Tournament<Event> later_;
};

}  // namespace acksim
