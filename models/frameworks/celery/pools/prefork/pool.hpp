#pragma once

#include <utility>
#include <vector>

#include "models/contract/worker_spec.hpp"
#include "models/frameworks/celery/inbox.hpp"
#include "models/frameworks/celery/task_tracer.hpp"
#include "models/frameworks/celery/wakes.hpp"
#include "sim/alarm.hpp"
#include "sim/ring.hpp"

namespace acksim::celery {

/// How often a draining pool looks for results.
inline constexpr Time kDrainLook = 500ms;

/// The prefork pool: children that accept tasks, run them, die and are replaced. The answers that their
/// tasks call for go on the worker's list of what it owes the broker.
template <class Port>
class ChildPool {
 public:
  ChildPool(Port& port, const WorkerSpec& spec, const App& app, Inbox<Port>& inbox, List<Delivery>& owed)
      : port_(port),
        app_(app),
        spec_(spec),
        costs_(*spec.costs),
        inbox_(inbox),
        owed_(owed),
        id_(spec.id),
        children_(spec.concurrency) {}

  void reset() {
    std::ranges::fill(children_, Child{});
    idle_.clear();
    busy_ = 0;
    origin_ = {};
    looks_from_ = kNever;
  }

  /// Before 5.7 a new connection clears the record of which children are busy, so a task may wait for one.
  void open(Time origin) {
    origin_ = origin;
    idle_.clear();
    for (std::uint32_t slot = 0; slot < children_.size(); ++slot) {
      Child& child = children_[slot];
      child.is_listed_idle = false;
      if (child.life == 0) child.life = port_.new_stamp();
      const Delivery* const known = app_.release.remembers_busy_children ? child.delivery : child.queued;
      if (!child.is_dead && known == nullptr) list_idle(slot);
    }
  }

  /// From here on the main process sees to time limits only at its looks.
  void begin_looks(Time first) { looks_from_ = first; }

  [[nodiscard]] bool has_idle_child() const { return !idle_.empty(); }
  [[nodiscard]] std::uint32_t busy() const { return busy_; }
  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(children_.size()); }
  [[nodiscard]] Delivery* delivery_in(std::uint32_t slot) const { return children_[slot].delivery; }

  void hand_over(Delivery& delivery, Time from) {
    delivery.slot = idle_.pop_front();
    Child& child = children_[delivery.slot];
    child.is_listed_idle = false;
    ++busy_;
    if (child.delivery != nullptr) [[unlikely]] {
      child.queued = &delivery;
    } else {
      send_to(child, delivery, from);
    }
  }

  /// True if the main process hears of it.
  bool on_task_timer(Timer code, Delivery& delivery) {
    if (code == Timer::Accept) return accept(delivery);
    if (code == Timer::Result) return take_result(delivery);
    report(delivery, children_[delivery.slot].end);
    return false;
  }

  void on_work_end(Delivery& delivery) {
    if (delivery.work.end == WorkEnd::CrashWorker) return port_.crash(id_);
    if (delivery.work.end == WorkEnd::Crash) return kill_child(delivery.slot, Reason::Crash);
    leave_task(delivery, TaskTracer<Port>{port_, app_}.conclude(delivery));
  }

  /// True if the main process hears of it.
  [[gnu::noinline]] bool on_child_timer(const Event event) {
    auto& child = event.subject<Child>();
    if (event.stamp() != child.life) return false;
    const auto slot = static_cast<std::uint32_t>(&child - children_.data());
    if (event.code<Timer>() == Timer::TimeLimit) {
      if (child.limit.rings(port_.now())) enforce_limits(slot);
      return false;
    }
    if (!child.is_dead) return false;
    if (child.delivery != nullptr) settle(child, child.end);
    if (event.code<Timer>() == Timer::ChildReplaced) {
      child.is_dead = false;
      port_.note(FactKind::ChildReplaced, {.worker = id_, .slot = slot});
      list_idle(slot);
    }
    return true;
  }

  /// The pool replaces the child, and only then answers for its task.
  [[gnu::noinline]] void kill_child(std::uint32_t slot, Reason reason) {
    Child& child = children_[slot];
    if (child.is_dead) return;
    if (child.delivery != nullptr && child.delivery->work.is_running) {
      port_.end_work(*child.delivery, Outcome::Killed, Reason::ChildKilled);
    }
    if (!child.has_reported) child.end = TaskEnd::ChildLost;
    bury(slot, reason, {}, Cost::ChildReplacement);
  }

  /// All die together, and the pool answers for their tasks without replacing them.
  void lose_children(Reason reason) {
    for (std::uint32_t slot = 0; slot < size(); ++slot) {
      kill_child(slot, reason);
      Child& child = children_[slot];
      child.life = 0;
      if (child.delivery != nullptr) settle(child, child.end);
    }
  }

  /// Ends running tasks, with no answer for them.
  [[gnu::noinline]] void cancel(Reason reason, bool only_late_acks) {
    for (std::uint32_t slot = 0; slot < size(); ++slot) {
      Child& child = children_[slot];
      if (child.delivery == nullptr || child.is_dead || child.has_reported) continue;
      if (only_late_acks && !app_.policy_of(*child.delivery).acks_late) continue;
      if (child.delivery->has_run && app_.release.cancelled_task_is_retry) {
        port_.note(FactKind::Stored, *child.delivery, {.state = TaskState::Retry});
      }
      port_.abandon(*std::exchange(child.delivery, nullptr), reason);
      --busy_;
      bury(slot, reason, {}, Cost::ChildReplacement);
    }
  }

  /// Children never outlive the main process.
  void die(Reason reason) {
    for (const Child& child : children_) {
      if (child.delivery != nullptr) port_.abandon(*child.delivery, reason);
      if (child.queued != nullptr) port_.abandon(*child.queued, reason);
    }
    reset();
  }

 private:
  static constexpr Time kTermToKill = 100ms;

  struct Child {
    Delivery* delivery = nullptr;
    Delivery* queued = nullptr;  // In its pipe, behind the task that it runs.
    Alarm limit;
    std::int64_t tasks_run = 0;
    Stamp life = 0;
    TaskEnd end = TaskEnd::Succeeded;
    bool is_listed_idle = false;
    bool has_reported = false;
    bool is_dead = false;
  };

  Event timer(Child& child, Timer code) const {
    return Event{EventKind::WorkerTimer, id_, code, child.life, &child};
  }

  [[gnu::noinline]] void resume_later(Delivery& delivery, Timer code) {
    port_.soon(port_.now(), port_.timer_for(delivery, EventKind::TaskTimer, code));
  }

  void list_idle(std::uint32_t slot) {
    if (!std::exchange(children_[slot].is_listed_idle, true)) idle_.push_back(slot);
  }

  void send_to(Child& child, Delivery& delivery, Time from) {
    child.delivery = &delivery;
    port_.soon(from + port_.cost(costs_, Cost::HandOver),
               port_.timer_for(delivery, EventKind::TaskTimer, Timer::Accept));
  }

  bool accept(Delivery& delivery) {
    const TaskPolicy& policy = app_.policy_of(delivery);
    if (port_.pauses_before_start(delivery, !policy.acks_late)) {
      resume_later(delivery, Timer::Accept);
      return false;
    }
    if (!policy.acks_late) {
      delivery.verdict = {Answer::Ack, Reason::EarlyAck};
      delivery.is_shared = true;
      owed_.push_back(delivery);
    }
    if (delivery.redelivered && delivery.job().succeeded &&
        port_.now() - delivery.job().last_ended < policy.deduplicates_for) {
      port_.note(FactKind::Forgotten, delivery, {.reason = Reason::AlreadySucceeded});
      report(delivery, TaskEnd::AlreadySucceeded);
      return true;
    }
    port_.begin_work(delivery, spec_);
    if (const Time limit = std::min(policy.time_limit, policy.soft_time_limit); limit != kNever) {
      Child& child = children_[delivery.slot];
      port_.set(child.limit, port_.now() + limit, timer(child, Timer::TimeLimit));
    }
    return true;
  }

  void leave_task(Delivery& delivery, TaskEnd end) {
    if (end == TaskEnd::Retried && port_.pauses_at(Point::AfterRetryPublish, delivery)) {
      children_[delivery.slot].end = end;
      return resume_later(delivery, Timer::Return);
    }
    report(delivery, end);
  }

  /// The child stores the result and writes to the main process.
  void report(Delivery& delivery, TaskEnd end) {
    Child& child = children_[delivery.slot];
    child.end = end;
    child.has_reported = true;
    store(delivery, end);
    Time trip = std::max(port_.cost(costs_, Cost::JobGap) - costs_[Cost::HandOver].values[0], Time{});
    // It has published its retry by then, so the new message is in the queue before the old one is acked.
    if (end == TaskEnd::Retried) trip += port_.refused_for(id_) + costs_.of(Cost::PublishToQueue);
    port_.after(trip, port_.timer_for(delivery, EventKind::TaskTimer, Timer::Result));
  }

  void store(const Delivery& delivery, TaskEnd end) {
    if constexpr (Port::kIsObserved) {
      const auto state = state_after(end, app_.policy_of(delivery));
      if (state) port_.note(FactKind::Stored, delivery, {.state = *state});
    }
  }

  bool take_result(Delivery& delivery) {
    if (delivery.has_run && app_.policy_of(delivery).acks_late &&
        port_.pauses_at(Point::BeforeAck, delivery)) {
      resume_later(delivery, Timer::Result);
      return false;
    }
    const std::uint32_t slot = delivery.slot;
    Child& child = children_[slot];
    settle(child, child.end);
    if (child.is_dead) return true;
    if (++child.tasks_run >= app_.settings->worker_max_tasks_per_child) [[unlikely]] {
      bury(slot, Reason::MaxTasksPerChild, {}, Cost::ChildRecycling);
    } else if (child.queued != nullptr) [[unlikely]] {
      send_to(child, *std::exchange(child.queued, nullptr), port_.now());
    } else {
      list_idle(slot);
    }
    return true;
  }

  /// The main process has learnt how the child's task ended.
  void settle(Child& child, TaskEnd end) {
    Delivery& delivery = *std::exchange(child.delivery, nullptr);
    const TaskPolicy& policy = app_.policy_of(delivery);
    if (!std::exchange(child.has_reported, false)) store(delivery, end);
    delivery.timer = 0;
    --busy_;
    if (!policy.acks_late) return port_.let_go(delivery);
    delivery.verdict = verdict_on(end, policy);
    owed_.push_back(delivery);
  }

  void enforce_limits(std::uint32_t slot) {
    Child& child = children_[slot];
    if (child.delivery == nullptr || !child.delivery->work.is_running) return;
    Delivery& delivery = *child.delivery;
    const TaskPolicy& policy = app_.policy_of(delivery);
    // A stopped child cannot raise, so only the hard limit ends it.
    const bool is_soft = policy.soft_time_limit < policy.time_limit && !delivery.work.is_frozen;
    const Time limit = is_soft ? policy.soft_time_limit : policy.time_limit;
    if (limit == kNever) return;
    Time due = std::max(delivery.work.started + limit, port_.now());
    if (looks_from_ != kNever) due = first_tick_from(due, looks_from_, kDrainLook);
    if (due > port_.now()) return port_.set(child.limit, due, timer(child, Timer::TimeLimit));

    if (is_soft) return leave_task(delivery, TaskTracer<Port>{port_, app_}.raise_soft_limit(delivery));
    port_.end_work(delivery, Outcome::Timeout, Reason::HardTimeLimit);
    child.end = TaskEnd::HardLimit;
    bury(slot, Reason::HardTimeLimit, kTermToKill, Cost::TimeLimitReplacement);
    port_.at(port_.now() + kTermToKill, timer(child, Timer::ChildLost));
  }

  /// Sometimes the pool cannot reap the child yet, and the slot stays empty until its next tick.
  [[gnu::noinline]] void bury(std::uint32_t slot, Reason reason, Time dying, Cost replacement) {
    Child& child = children_[slot];
    port_.note(FactKind::ChildDied, {.reason = reason, .worker = id_, .slot = slot});
    if (child.queued != nullptr) take_back(std::exchange(child.queued, nullptr));
    if (child.delivery != nullptr && !child.has_reported) {
      child.delivery->timer = 0;
      if (!child.delivery->has_run) take_back(std::exchange(child.delivery, nullptr));
    }
    for (std::size_t count = child.is_listed_idle ? idle_.size() : 0; count > 0; --count) {
      if (const std::uint32_t other = idle_.pop_front(); other != slot) idle_.push_back(other);
    }
    child = {.delivery = child.delivery,
             .life = port_.new_stamp(),
             .end = child.end,
             .has_reported = child.has_reported,
             .is_dead = true};

    Time reaped = port_.now() + dying;
    if (reason == Reason::MaxTasksPerChild ? port_.biasing_race(kRecyclingStalls)
                                           : port_.race(port_.stall_chance()))
      reaped = first_tick_after(reaped, origin_, kPoolTick);
    port_.at(reaped + port_.cost(costs_, replacement), timer(child, Timer::ChildReplaced));
  }

  /// A task that its child never accepted goes to another.
  void take_back(Delivery* delivery) {
    --busy_;
    delivery->slot = kNone;
    inbox_.put_back(*delivery);
  }

  Port& port_;
  const App& app_;
  const WorkerSpec& spec_;
  const Costs& costs_;
  Inbox<Port>& inbox_;
  List<Delivery>& owed_;
  WorkerId id_;
  std::uint32_t busy_ = 0;
  std::vector<Child> children_;
  Ring<std::uint32_t> idle_;
  Time origin_{};
  Time looks_from_ = kNever;
};

}  // namespace acksim::celery
