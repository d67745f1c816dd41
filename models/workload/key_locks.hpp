#pragma once

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "models/workload/port.hpp"

namespace acksim::workload {

/// The locks by key, which live in a store outside the workers. One is free again when its holder releases
/// it or when it expires, and not when its holder dies.
class KeyLocks {
 public:
  using Name = std::pair<TaskId, std::uint64_t>;

  struct Holder {
    std::uint32_t message = 0;
    Stamp delivery = 0;  // 0 where it is taken as the message is published.

    friend bool operator==(const Holder&, const Holder&) = default;
  };

  void reset() { locks_.clear(); }

  /// Returns the message that holds it, or 0 if it has been taken.
  std::uint32_t take(const Name& name, Holder holder, Time now, Time lasts) {
    Lock& lock = locks_[name];
    if (now < lock.expires) return lock.holder.message;
    lock.holder = holder;
    lock.expires = std::min(now + lasts, kNever);
    lock.is_abandoned = false;
    return 0;
  }

  /// The execution tries again at its first look after the lock is free.
  void wait(auto port, const Name& name, Delivery& delivery) {
    Lock& lock = locks_[name];
    if (lock.expires == kNever) {
      delivery.timer = port.new_stamp();
    } else {
      port.work_until(next_look(delivery, lock.expires), delivery);
    }
    std::erase_if(lock.waiting, [](WorkDue waiter) { return is_stale(waiter); });
    lock.waiting.push_back({&delivery, delivery.timer});
  }

  /// It leaves alone a lock that has expired and gone to another.
  void release(auto port, const Name& name, Holder holder) {
    const auto found = locks_.find(name);
    if (found == locks_.end() || found->second.holder != holder) return;
    for (const WorkDue waiter : found->second.waiting) {
      if (!is_stale(waiter)) port.work_until(next_look(*waiter.delivery, port.now()), *waiter.delivery);
    }
    locks_.erase(found);
  }

  void abandon(const Name& name, Holder holder) {
    const auto found = locks_.find(name);
    if (found != locks_.end() && found->second.holder == holder) found->second.is_abandoned = true;
  }

  /// Of a lock that is held.
  [[nodiscard]] Fate fate_of_holder(const Name& name) const {
    return locks_.at(name).is_abandoned ? Fate::Lost : Fate::Unfinished;
  }

  [[nodiscard]] bool is_held_for_ever(const Name& name) const {
    const auto found = locks_.find(name);
    return found != locks_.end() && found->second.is_abandoned && found->second.expires == kNever;
  }

 private:
  struct Lock {
    Holder holder;
    Time expires = -kNever;
    bool is_abandoned = false;
    std::vector<WorkDue> waiting;
  };

  static Time next_look(const Delivery& delivery, Time from) {
    return first_tick_after(from, delivery.work.started, KeyLock::kLookPeriod);
  }

  std::map<Name, Lock> locks_;
};

}  // namespace acksim::workload
