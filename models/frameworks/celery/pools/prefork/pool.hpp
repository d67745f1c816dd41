#pragma once

#include <utility>

#include "models/contract/worker_spec.hpp"
#include "models/frameworks/celery/pools/pool.hpp"
#include "models/frameworks/celery/pools/prefork/children.hpp"
#include "models/frameworks/celery/pools/prefork/replacer.hpp"

namespace acksim::celery::prefork {

/// The prefork pool: children that accept tasks, run them, die and are replaced.
class Pool {
 public:
  struct Accept {
    static constexpr bool kIsFrequent = true;
    Delivery* delivery;
    Stamp timer;
  };
  struct Result {
    static constexpr bool kIsFrequent = true;
    Delivery* delivery;
    Stamp timer;
  };
  struct Report {
    Delivery* delivery;
    Stamp timer;
  };
  struct TimeLimit {
    WorkerId worker;
    std::uint32_t slot;
    Stamp life;
  };
  struct ChildLost {
    WorkerId worker;
    std::uint32_t slot;
    Stamp life;
  };
  using Events = TypeList<Accept, Result, Report, TimeLimit, ChildLost, ChildReaped, ChildReplaced>;

  static constexpr PoolTraits kTraits{.name = "prefork",
                                      .has_children = true,
                                      .has_hard_limit = true,
                                      .has_soft_limit = true,
                                      .can_cancel = true};

  Pool(const WorkerSpec& spec, const App& app, Requests& requests)
      : app_(app), costs_(*spec.costs), requests_(requests), id_(spec.id), children_(spec), replacer_(spec) {}

  void reset() {
    const auto& autoscale = app_.launch->pool_autoscale;
    size_ =
        autoscale ? static_cast<std::uint32_t>(autoscale->within(children_.size()).min) : children_.size();
    children_.reset(size_);
    replacer_.reset();
    busy_ = 0;
    looks_from_ = kNever;
  }

  /// Before 5.7 a new connection clears the record of which children are busy, so a task may wait for one.
  void open(auto port, Time origin) {
    replacer_.set_origin(origin);
    children_.unlist_all();
    for (std::uint32_t slot = 0; slot < children_.size(); ++slot) {
      Child& child = children_[slot];
      if (child.life == 0) {
        child.life = port.new_stamp();
        if (child.is_absent) note_absent(port, slot);
        if (!child.is_dead) requests_.memory().fork(port, slot);
      }
      const Delivery* const known = app_.release.remembers_busy_children ? child.delivery : child.queued;
      if (!child.is_dead && known == nullptr) children_.list_idle(slot);
    }
  }

  /// From here on the main process sees to time limits only at its looks.
  void begin_looks(Time first) { looks_from_ = first; }

  [[nodiscard]] bool has_free_slot() const { return children_.has_idle(); }
  [[nodiscard]] std::uint32_t busy() const { return busy_; }
  [[nodiscard]] std::uint32_t running() const { return busy_; }
  [[nodiscard]] std::uint32_t size() const { return size_; }
  [[nodiscard]] Delivery* delivery_in(std::uint32_t slot) const { return children_[slot].delivery; }
  [[nodiscard]] static Time monopolised_since() { return kNever; }
  static void on_computing(auto /*port*/, Delivery& /*delivery*/) {}

  /// It ends only idle children.
  [[gnu::noinline]] void resize(auto port, std::uint32_t size) {
    for (std::uint32_t slot = 0; size_ < size; ++slot) {
      if (!children_[slot].is_absent) continue;
      ++size_;
      children_[slot] = {.life = port.new_stamp(), .is_dead = true};
      replacer_.fork(port, slot, children_[slot].life, port.cost(costs_, Cost::ChildReplacement));
    }
    for (std::uint32_t slot = children_.size(); size_ > size && slot-- > 0;) {
      if (children_[slot].is_dead || children_[slot].delivery != nullptr) continue;
      --size_;
      children_.unlist(slot);
      children_[slot] = Children::kAbsent;
      children_[slot].life = port.new_stamp();
      requests_.memory().end_child(slot);
      note_absent(port, slot);
      port.on_child_gone(id_, slot);
    }
  }

  void submit(auto port, Delivery& delivery, Time from) {
    delivery.slot = children_.take_idle();
    Child& child = children_[delivery.slot];
    ++busy_;
    if (child.delivery != nullptr || child.is_dead) [[unlikely]] {
      child.queued = &delivery;
    } else {
      send_to(port, child, delivery, from);
    }
  }

  Wakes handle(auto port, Accept event) {
    Delivery& delivery = *event.delivery;
    switch (requests_.template accept<Accept>(port, delivery)) {
      case Acceptance::Paused: return Wakes::Nothing;
      case Acceptance::Skipped: report(port, delivery, TaskEnd::AlreadySucceeded); break;
      case Acceptance::Begun: watch_limits(port, delivery); break;
    }
    return Wakes::LoopIfBusy;
  }

  void on_work_end(auto port, Delivery& delivery) {
    if (delivery.work.end == WorkEnd::CrashWorker) return port.crash(id_);
    if (delivery.work.end == WorkEnd::Crash) return kill_slot(port, delivery.slot, Reason::Crash);
    leave_task(port, delivery, requests_.conclude(port, delivery));
  }

  Wakes handle(auto port, Report event) {
    report(port, *event.delivery, children_[event.delivery->slot].end);
    return Wakes::Nothing;
  }

  Wakes handle(auto port, Result event) {
    Delivery& delivery = *event.delivery;
    if (port.now() < replacer_.busy_until() && !std::exchange(children_[delivery.slot].has_waited, true))
        [[unlikely]] {
      port.at(replacer_.busy_until(), event);
      return Wakes::Nothing;
    }
    if (requests_.template pauses_before_answer<Result>(port, delivery)) return Wakes::Nothing;
    take_result(port, delivery.slot);
    return Wakes::Loop;
  }

  Wakes handle(auto port, TimeLimit event) {
    Child& child = children_[event.slot];
    if (event.life == child.life && child.limit.rings(port.now())) enforce_limits(port, event.slot);
    return Wakes::Nothing;
  }

  Wakes handle(auto port, ChildLost event) {
    Child& child = children_[event.slot];
    if (event.life != child.life || !child.is_dead) return Wakes::Nothing;
    if (child.delivery != nullptr) settle(port, child);
    return Wakes::Loop;
  }

  Wakes handle(auto port, ChildReaped event) {
    if (event.life == children_[event.slot].life) replacer_.on_reaped(port, event.slot);
    return Wakes::Nothing;
  }

  Wakes handle(auto port, ChildReplaced event) {
    if (handle(port, ChildLost{id_, event.slot, event.life}) == Wakes::Nothing) return Wakes::Nothing;
    take_back_queued(children_[event.slot]);
    children_[event.slot].is_dead = false;
    port.note(FactKind::ChildReplaced, {.worker = id_, .slot = event.slot});
    requests_.memory().fork(port, event.slot);
    children_.list_idle(event.slot);
    return Wakes::Loop;
  }

  /// The pool replaces the child, and only then answers for its task.
  [[gnu::noinline]] void kill_slot(auto port, std::uint32_t slot, Reason reason) {
    Child& child = children_[slot];
    if (child.is_dead) return;
    if (child.delivery != nullptr && child.delivery->work.is_running) {
      port.end_work(*child.delivery, Outcome::Killed, Reason::ChildKilled);
    }
    if (!child.has_reported) child.end = TaskEnd::ChildLost;
    bury(port, slot, reason);
  }

  /// All die together, and the pool answers for their tasks without replacing them.
  void lose_children(auto port, Reason reason) {
    for (std::uint32_t slot = 0; slot < children_.size(); ++slot) {
      kill_slot(port, slot, reason);
      Child& child = children_[slot];
      child.life = 0;
      replacer_.forget(slot);
      take_back_queued(child);
      children_.unlist(slot);
      if (child.delivery != nullptr) settle(port, child);
    }
  }

  /// Ends running tasks, with no answer for them.
  [[gnu::noinline]] void cancel(auto port, Reason reason, bool only_late_acks) {
    for (std::uint32_t slot = 0; slot < children_.size(); ++slot) {
      Child& child = children_[slot];
      if (child.delivery == nullptr || child.is_dead || child.has_reported) continue;
      if (only_late_acks && !app_.rules_of(*child.delivery).acks_late) continue;
      requests_.cancel(port, *std::exchange(child.delivery, nullptr), reason);
      --busy_;
      bury(port, slot, reason);
    }
  }

  /// Children never outlive the main process.
  void die(auto port, Reason reason) {
    for (const Child& child : children_) {
      if (child.delivery != nullptr) port.abandon(*child.delivery, reason);
      if (child.queued != nullptr) port.abandon(*child.queued, reason);
    }
    reset();
  }

 private:
  static constexpr Time kTermToKill = 100ms;

  /// For those who count free slots, a child that the pool is without is like a dead one.
  void note_absent(auto port, std::uint32_t slot) const {
    port.note(FactKind::ChildDied, {.reason = Reason::Autoscaler, .worker = id_, .slot = slot});
  }

  void send_to(auto port, Child& child, Delivery& delivery, Time from) {
    port.assert_that(child.delivery == nullptr && !child.is_dead, "a live child runs one task at a time");
    child.delivery = &delivery;
    port.soon(later(from, replacer_.busy_until()) + port.cost(costs_, Cost::HandOver),
              Accept{&delivery, port.new_timer(delivery)});
  }

  void watch_limits(auto port, const Delivery& delivery) {
    const TaskRules& task = app_.rules_of(delivery);
    const Time limit = std::min(task.time_limit, task.soft_time_limit);
    if (limit == kNever) return;
    Child& child = children_[delivery.slot];
    port.set(child.limit, port.now() + limit, TimeLimit{id_, delivery.slot, child.life});
  }

  void leave_task(auto port, Delivery& delivery, TaskEnd end) {
    if (!requests_.template pauses_before_report<Report>(port, delivery, end))
      return report(port, delivery, end);
    children_[delivery.slot].end = end;
  }

  /// The child stores the result and writes to the main process.
  void report(auto port, Delivery& delivery, TaskEnd end) {
    Child& child = children_[delivery.slot];
    child.end = end;
    child.has_reported = true;
    child.has_waited = false;
    requests_.store(port, delivery, end);
    port.after(requests_.time_to_result(port, end), Result{&delivery, port.new_timer(delivery)});
  }

  void take_result(auto port, std::uint32_t slot) {
    Child& child = children_[slot];
    settle(port, child);
    if (child.is_dead) return;
    if (++child.tasks_run >= app_.rules->recycling.after_tasks) [[unlikely]] {
      recycle(port, slot, Reason::MaxTasksPerChild);
    } else if (requests_.memory().has_outgrown(slot)) [[unlikely]] {
      recycle(port, slot, Reason::MaxMemoryPerChild);
    } else if (child.queued != nullptr) [[unlikely]] {
      send_to(port, child, *std::exchange(child.queued, nullptr), port.now());
    } else {
      children_.list_idle(slot);
    }
  }

  /// The child exits by itself, so the main process takes it for idle until it has reaped it.
  [[gnu::noinline]] void recycle(auto port, std::uint32_t slot, Reason reason) {
    bury(port, slot, reason);
    children_.list_idle(slot);
  }

  /// The main process has learnt how the child's task ended.
  void settle(auto port, Child& child) {
    Delivery& delivery = *std::exchange(child.delivery, nullptr);
    if (!std::exchange(child.has_reported, false)) requests_.store(port, delivery, child.end);
    --busy_;
    requests_.settle(port, delivery, child.end);
  }

  void enforce_limits(auto port, std::uint32_t slot) {
    Child& child = children_[slot];
    if (child.delivery == nullptr || !child.delivery->work.is_running) return;
    Delivery& delivery = *child.delivery;
    const TaskRules& task = app_.rules_of(delivery);
    // A stopped child cannot raise, so only the hard limit ends it.
    const bool is_soft = task.soft_time_limit < task.time_limit && !delivery.work.is_frozen;
    const Time limit = is_soft ? task.soft_time_limit : task.time_limit;
    if (limit == kNever) return;
    Time due = std::max(delivery.work.started + limit, port.now());
    if (looks_from_ != kNever) due = first_tick_from(due, looks_from_, kDrainLook);
    if (due > port.now()) return port.set(child.limit, due, TimeLimit{id_, slot, child.life});

    if (is_soft) return leave_task(port, delivery, requests_.raise_soft_limit(port, delivery));
    port.end_work(delivery, Outcome::Timeout, Reason::HardTimeLimit);
    child.end = TaskEnd::HardLimit;
    const Time killed = replacer_.occupy(port.now(), kTermToKill);
    bury(port, slot, Reason::HardTimeLimit, killed - port.now());
    port.at(killed, ChildLost{id_, slot, child.life});
  }

  [[gnu::noinline]] void bury(auto port, std::uint32_t slot, Reason reason, Time dying = {}) {
    Child& child = children_[slot];
    port.note(FactKind::ChildDied, {.reason = reason, .worker = id_, .slot = slot});
    port.on_child_gone(id_, slot);
    take_back_queued(child);
    if (child.delivery != nullptr && !child.has_reported) {
      child.delivery->timer = 0;
      if (!child.delivery->has_run) take_back(std::exchange(child.delivery, nullptr));
    }
    children_.unlist(slot);
    child = {.delivery = child.delivery,
             .life = port.new_stamp(),
             .end = child.end,
             .has_reported = child.has_reported,
             .is_dead = true};
    requests_.memory().end_child(slot);
    replacer_.on_exit(port, slot, child.life, port.now() + dying, reason);
  }

  void take_back_queued(Child& child) {
    if (child.queued != nullptr) take_back(std::exchange(child.queued, nullptr));
  }

  /// A task that its child never accepted goes to another.
  void take_back(Delivery* delivery) {
    --busy_;
    requests_.take_back(*delivery);
  }

  const App& app_;
  const Costs& costs_;
  Requests& requests_;
  WorkerId id_;
  std::uint32_t busy_ = 0;
  std::uint32_t size_ = 0;
  Children children_;
  Replacer replacer_;
  Time looks_from_ = kNever;
};

}  // namespace acksim::celery::prefork
