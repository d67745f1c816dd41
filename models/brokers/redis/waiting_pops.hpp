#pragma once

#include "models/protocol/records.hpp"

namespace acksim::redis {

struct Waiter : Link {
  WorkerId worker = 0;
  Time sent{};
};

/// The blocked pops of the workers that consume one set of queues, the oldest first.
class WaitingPops {
 public:
  void reset() { waiters_.clear(); }

  /// A worker's first pop may have been sent up to a period ago.
  void add(Waiter& waiter, Time sent, Time period) {
    renew(sent, period);
    waiter.sent = sent;
    auto place = waiters_.end();
    while (place != waiters_.begin() && std::prev(place)->sent > sent) --place;
    waiters_.insert(place, waiter);
  }

  Waiter* first(Time now, Time period) {
    renew(now, period);
    return waiters_.empty() ? nullptr : &waiters_.front();
  }

 private:
  /// An empty pop is sent again, which puts it last. Working that out only when it matters makes idle time
  /// free.
  void renew(Time now, Time period) {
    if (waiters_.empty() || now < waiters_.front().sent + period) return;
    const Time whole_rounds = (now - waiters_.back().sent) / period * period;
    if (whole_rounds > 0s) {
      for (Waiter& waiter : waiters_) waiter.sent += whole_rounds;
    }
    while (waiters_.front().sent + period <= now) {
      Waiter& waiter = take_front(waiters_);
      waiter.sent += period;
      waiters_.push_back(waiter);
    }
  }

  List<Waiter> waiters_;
};

}  // namespace acksim::redis
