#pragma once

#include <cstdint>
#include <vector>

#include "models/protocol/records.hpp"
#include "sim/ring.hpp"

namespace acksim::redis {

struct Hold;

/// One published message. All its copies share this record, as they share a delivery tag. It is linked into
/// the unacked index while it is entered there.
struct Entry : Link {
  Envelope envelope;
  Time fetched = kNever;  // kNever while it is not unacked.
  Hold* holds = nullptr;
  Stamp ticket = 0;
  std::uint32_t references = 0;
};

/// One element of a list.
struct Copy {
  Entry* entry = nullptr;
  bool redelivered = false;
};

/// A blocked pop, as one of its queues knows it.
struct Waiter : Link {
  WorkerId worker = 0;
  Time sent{};
};

/// The lists of one queue, one for each priority level, and the pops that wait on them.
class Queue {
 public:
  explicit Queue(std::size_t levels) : levels_(levels) {}

  void reset() {
    for (Ring<Copy>& level : levels_) level.clear();
    waiters_.clear();
    ready_ = unacked = 0;
  }

  [[nodiscard]] std::uint32_t ready() const { return ready_; }

  /// The most urgent level that has a message; there must be one.
  [[nodiscard]] std::size_t first_level() const {
    std::size_t level = 0;
    while (levels_[level].empty()) ++level;
    return level;
  }

  void push(Copy copy, std::size_t level, bool to_front) {
    to_front ? levels_[level].push_front(copy) : levels_[level].push_back(copy);
    ++ready_;
  }

  Copy pop() {
    --ready_;
    return levels_[first_level()].pop_front();
  }

  void add_waiter(Waiter& waiter, Time now, Time period) {
    renew_pops(now, period);
    waiter.sent = now;
    waiters_.push_back(waiter);
  }

  /// The pop that was sent first, if any waits.
  Waiter* first_waiter(Time now, Time period) {
    renew_pops(now, period);
    return waiters_.empty() ? nullptr : &waiters_.front();
  }

  std::uint32_t unacked = 0;

 private:
  /// An empty pop is sent again, which puts it last. Working that out only when it matters makes idle time
  /// free.
  void renew_pops(Time now, Time period) {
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

  std::vector<Ring<Copy>> levels_;
  List<Waiter> waiters_;
  std::uint32_t ready_ = 0;
};

}  // namespace acksim::redis
