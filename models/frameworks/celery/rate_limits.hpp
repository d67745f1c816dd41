#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "models/contract/worker_spec.hpp"
#include "models/frameworks/celery/timer_budget.hpp"
#include "models/protocol/fact.hpp"
#include "models/protocol/records.hpp"
#include "sim/ring.hpp"

namespace acksim::celery {

/// One worker's buckets, of one token for each task, and the messages that wait at them.
///
/// Each message that has to wait starts a timer, which sets itself again for every token until the bucket is
/// empty. So the timers pile up under a backlog.
class RateLimits {
 public:
  struct Token {
    WorkerId worker;
    TaskId task;
  };

  RateLimits(const WorkerSpec& spec, TimerBudget& budget) : spec_(spec), budget_(budget) {}

  /// A bucket is full at boot, and its clock runs from then.
  void boot(Time time) {
    booted_ = time;
    buckets_.clear();
  }

  void reset() { due_.clear(); }

  /// The timers go too.
  void forget(auto let_go) {
    for (Bucket& bucket : buckets_) {
      while (!bucket.waiting.empty()) let_go(take_front(bucket.waiting));
      bucket.timers = 0;
    }
    reset();
  }

  /// False if it has to `wait`.
  bool passes(TaskId task, Time now) {
    buckets_.resize(spec_.rules->tasks.size());
    return buckets_[task].waiting.empty() && take_token(task, now);
  }

  /// This looks at the bucket as a timer does, and calls `release` for those that may go on.
  void wait(auto port, Delivery& delivery, auto release) {
    port.note(FactKind::Deferred, delivery, {.reason = Reason::RateLimit});
    buckets_[delivery.job().task].waiting.push_back(delivery);
    look(port, delivery.job().task, 1, release);
  }

  /// False if no timer was waiting for it.
  bool on_token(TaskId task, Time now) {
    if (task >= buckets_.size() || buckets_[task].timers == 0 || now < buckets_[task].next_token)
      return false;
    due_.push_back({task, std::exchange(buckets_[task].timers, 0)});
    return true;
  }

  [[nodiscard]] bool has_due_timers() const { return !due_.empty(); }

  /// The oldest first. A loop that runs each task itself has to stop at the first that is released.
  void fire_timers(auto port, bool stops_at_release, auto release) {
    while (!due_.empty() && !budget_.is_spent()) {
      const TaskId task = due_.front().task;
      const bool stops = stops_at_release && !buckets_[task].waiting.empty() && has_token(task, port.now());
      const std::uint32_t count = budget_.spend(stops ? 1 : due_.front().count);
      if ((due_.front().count -= count) == 0) due_.pop_front();
      look(port, task, count, release);
      if (stops) break;
    }
  }

 private:
  struct Bucket {
    List<Delivery> waiting;
    Time next_token = -kNever;
    std::uint32_t timers = 0;  // That are set for it.
  };

  struct DueTimers {
    TaskId task = 0;
    std::uint32_t count = 0;
  };

  [[nodiscard]] bool has_token(TaskId task, Time now) const { return buckets_[task].next_token <= now; }

  bool take_token(TaskId task, Time now) {
    if (!has_token(task, now)) return false;
    on_token(task, now);
    // The bucket first reads its clock after its first token is spent.
    Time& next = buckets_[task].next_token;
    next = std::min((next == -kNever ? booted_ : now) + spec_.rules->tasks[task].token_interval, kNever);
    return true;
  }

  void look(auto port, TaskId task, std::uint32_t timers, auto release) {
    Bucket& bucket = buckets_[task];
    const bool is_late = budget_.oversleeps() && bucket.next_token < port.now();
    while (!bucket.waiting.empty() && take_token(task, port.now())) {
      Delivery& delivery = take_front(bucket.waiting);
      port.note(FactKind::Due, delivery, {.reason = is_late ? Reason::TimersPiledUp : Reason::None});
      release(delivery);
    }
    if (bucket.waiting.empty()) return;
    if (bucket.timers == 0) port.at(bucket.next_token, Token{spec_.id, task});
    bucket.timers += timers;
  }

  const WorkerSpec& spec_;
  TimerBudget& budget_;
  Time booted_{};
  std::vector<Bucket> buckets_;  // By task.
  Ring<DueTimers> due_;
};

}  // namespace acksim::celery
