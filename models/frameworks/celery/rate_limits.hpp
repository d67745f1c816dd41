#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "models/contract/worker_spec.hpp"
#include "models/frameworks/celery/app.hpp"
#include "models/protocol/fact.hpp"
#include "models/protocol/records.hpp"
#include "sim/ring.hpp"

namespace acksim::celery {

/// One worker's buckets, of one token for each task, and the messages that wait at them.
///
/// Each message that has to wait starts a timer, which sets itself again for every token until the bucket is
/// empty. So the timers pile up under a backlog. A pass of the event loop fires only a few, and if it has
/// fired that many it oversleeps, whatever is due.
class RateLimits {
 public:
  struct Token {
    WorkerId worker;
    TaskId task;
  };

  explicit RateLimits(const WorkerSpec& spec) : spec_(spec) {}

  /// A bucket is full at boot, and its clock runs from then.
  void boot(Time time) {
    booted_ = time;
    buckets_.clear();
  }

  void reset() {
    due_.clear();
    timers_left_ = kTimersPerPass;
    needs_pass_ = oversleeps_ = false;
  }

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
    return needs_pass_ = true;
  }

  [[nodiscard]] bool needs_pass() const { return needs_pass_; }

  /// A green worker's timers need no pass, and have no such limit.
  void begin_pass(bool is_limited) { timers_left_ = is_limited ? kTimersPerPass : UINT32_MAX; }
  [[nodiscard]] bool is_pass_full() const { return timers_left_ == 0; }

  /// From now until its next pass.
  void oversleep() { oversleeps_ = true; }
  [[nodiscard]] bool oversleeps() const { return oversleeps_; }

  /// The oldest first. A loop that runs each task itself has to stop at the first that is released.
  void fire_timers(auto port, bool stops_at_release, auto release) {
    while (!due_.empty() && timers_left_ > 0) {
      const TaskId task = due_.front().task;
      const bool stops = stops_at_release && !buckets_[task].waiting.empty() && has_token(task, port.now());
      const std::uint32_t count = stops ? 1 : std::min(due_.front().count, timers_left_);
      timers_left_ -= count;
      if ((due_.front().count -= count) == 0) due_.pop_front();
      look(port, task, count, release);
      if (stops) break;
    }
    oversleeps_ = false;
    needs_pass_ = !due_.empty() || is_pass_full();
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
    const bool is_late = oversleeps_ && bucket.next_token < port.now();
    while (!bucket.waiting.empty() && take_token(task, port.now())) {
      Delivery& delivery = take_front(bucket.waiting);
      port.note(FactKind::Due, delivery, {.reason = is_late ? Reason::TimersPiledUp : Reason::None});
      release(delivery);
    }
    if (bucket.waiting.empty()) return;
    if (bucket.timers == 0) port.at(bucket.next_token, Token{spec_.id, task});
    bucket.timers += timers;
  }

  bool needs_pass_ = false;
  bool oversleeps_ = false;
  std::uint32_t timers_left_ = kTimersPerPass;
  const WorkerSpec& spec_;
  Time booted_{};
  std::vector<Bucket> buckets_;  // By task.
  Ring<DueTimers> due_;
};

}  // namespace acksim::celery
