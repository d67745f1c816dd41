#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "models/contract/worker_spec.hpp"
#include "models/frameworks/celery/pools/pool.hpp"
#include "sim/alarm.hpp"

namespace acksim::celery {

/// Runs tasks inside the worker's own process. It takes all that it is given, and starts them in order as
/// slots come free, with no help from the loop. Nothing that it does wakes the loop.
class InProcessPool {
 public:
  struct Accept {
    Delivery* delivery;
    Stamp timer;
  };
  struct Report {
    Delivery* delivery;
    Stamp timer;
  };
  struct Result {
    Delivery* delivery;
    Stamp timer;
  };
  struct TimeLimit {
    WorkerId worker;
    std::uint32_t slot;
    Stamp life;
  };
  using Events = TypeList<Accept, Report, Result, TimeLimit>;

  InProcessPool(const WorkerSpec& spec, const App& app, Requests& requests)
      : app_(app), costs_(*spec.costs), requests_(requests), id_(spec.id), slots_(spec.concurrency) {}

  void reset() {
    std::fill_n(slots_.begin(), made_, Slot{});
    idle_.clear();
    taken_.clear();
    line_.clear();
    made_ = busy_ = 0;
    life_ = 0;
    computing_ = nullptr;
    monopolised_since_ = kNever;
    next_turn_ = -kNever;
  }

  void open(auto port, Time /*origin*/) {
    if (life_ == 0) life_ = port.new_stamp();
  }

  [[nodiscard]] static bool has_free_slot() { return true; }
  [[nodiscard]] std::uint32_t busy() const { return busy_; }
  [[nodiscard]] std::uint32_t running() const { return static_cast<std::uint32_t>(taken_.size()); }
  [[nodiscard]] Delivery* delivery_in(std::uint32_t slot) const { return slots_[slot].delivery; }
  [[nodiscard]] Time monopolised_since() const { return monopolised_since_; }

  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(slots_.size()); }

  void submit(auto port, Delivery& delivery, Time from) {
    ++busy_;
    taken_.size() < slots_.size() ? start(port, delivery, from) : line_.push_back(delivery);
  }

  Wakes handle(auto port, Accept event) {
    Delivery& delivery = *event.delivery;
    Slot& slot = slots_[delivery.slot];
    slot.awaits_turn = computing_ != nullptr;
    if (slot.awaits_turn) return Wakes::Nothing;
    if (port.now() < next_turn_) {
      port.soon(next_turn_, Accept{&delivery, port.new_timer(delivery)});
      return Wakes::Nothing;
    }
    switch (requests_.template accept<Accept>(port, delivery)) {
      case Acceptance::Paused: return Wakes::Nothing;
      case Acceptance::Skipped: report(port, delivery, TaskEnd::AlreadySucceeded); break;
      case Acceptance::Begun:
        watch_limit(port, delivery);
        // A greenlet keeps its turn for what it does first, which may be to compute.
        if (app_.pool->is_green && delivery.work.progress == 0s && delivery.work.length > 0s &&
            !port.description().scenario.tasks[delivery.job().task].uses.empty())
          next_turn_ = port.now() + costs_.of(Cost::JobOverhead) + 1ns;
        break;
    }
    // The loop waits for a thread that it has just made, and so sees its early ack.
    const bool is_new_thread = std::exchange(slot.is_new, false) && !app_.pool->can_hold_up_loop();
    return is_new_thread && !requests_.owed().empty() ? Wakes::Loop : Wakes::Later;
  }

  /// A greenlet that computes lets nothing else run until its task is over.
  void on_computing(auto port, Delivery& delivery) {
    if (!app_.pool->is_green || computing_ != nullptr) return;
    computing_ = &delivery;
    monopolise(port);
    for (Delivery* const other : taken_) {
      if (other != &delivery && other->work.is_running) port.freeze_work(*other, true);
    }
  }

  void on_work_end(auto port, Delivery& delivery) {
    if (delivery.work.end == WorkEnd::Crash || delivery.work.end == WorkEnd::CrashWorker)
      return port.crash(id_);
    const TaskEnd end = slots_[delivery.slot].end = requests_.conclude(port, delivery);
    if (!requests_.template pauses_before_report<Report>(port, delivery, end)) report(port, delivery, end);
  }

  Wakes handle(auto port, Report event) {
    report(port, *event.delivery, slots_[event.delivery->slot].end);
    return Wakes::Nothing;
  }

  Wakes handle(auto port, Result event) {
    Delivery& delivery = *event.delivery;
    if (requests_.template pauses_before_answer<Result>(port, delivery)) return Wakes::Nothing;
    const TaskEnd end = slots_[delivery.slot].end;
    const bool breaks_loop = app_.pool->blocks_loop && requests_.escapes(delivery, end);
    vacate(port, delivery);
    requests_.settle(port, delivery, end);
    return breaks_loop ? Wakes::ByException : Wakes::Later;
  }

  /// The limit raises in the task, where it waits.
  Wakes handle(auto port, TimeLimit event) {
    Slot& slot = slots_[event.slot];
    if (event.life != life_ || !slot.limit.rings(port.now()) || slot.delivery == nullptr ||
        !slot.delivery->work.is_running || computing_ != nullptr)
      return Wakes::Nothing;
    Delivery& delivery = *slot.delivery;
    if (limit_of(delivery) > port.now()) {
      watch_limit(port, delivery);
    } else {
      port.end_work(delivery, Outcome::Timeout, Reason::HardTimeLimit);
      report(port, delivery, TaskEnd::HardLimit);
    }
    return Wakes::Nothing;
  }

  /// Ends running tasks, with no answer for them.
  void cancel(auto port, Reason reason, bool only_late_acks) {
    for (Delivery* const delivery : std::vector{taken_}) {
      if (!delivery->work.is_running || (only_late_acks && !app_.rules_of(*delivery).acks_late)) continue;
      vacate(port, *delivery);
      requests_.cancel(port, *delivery, reason);
    }
  }

  void die(auto port, Reason reason) {
    for (Delivery* const delivery : taken_) port.abandon(*delivery, reason);
    port.abandon_all(line_, reason);
    reset();
  }

  // It has no children.
  static void begin_looks(Time /*first*/) {}
  static void resize(auto /*port*/, std::uint32_t /*size*/) {}
  static void kill_slot(auto /*port*/, std::uint32_t /*slot*/, Reason /*reason*/) {}
  static void lose_children(auto /*port*/, Reason /*reason*/) {}

 private:
  struct Slot {
    Delivery* delivery = nullptr;
    Alarm limit;
    TaskEnd end = TaskEnd::Succeeded;
    bool is_new = true;
    bool awaits_turn = false;  // Its task starts once another has done computing.
  };

  void start(auto port, Delivery& delivery, Time from) {
    if (idle_.empty()) idle_.push_back(made_++);
    delivery.slot = idle_.back();
    idle_.pop_back();
    slots_[delivery.slot].delivery = &delivery;
    taken_.push_back(&delivery);
    if (app_.pool->blocks_loop) monopolise(port);
    // A greenlet starts only once the loop has read all that is there.
    if (app_.pool->is_green) from += port.cost(costs_, Cost::HandOver);
    port.soon(from, Accept{&delivery, port.new_timer(delivery)});
  }

  void monopolise(auto port) {
    monopolised_since_ = port.now();
    port.on_silence(id_);
  }

  [[nodiscard]] Time limit_of(const Delivery& delivery) const {
    const Time limit = app_.rules_of(delivery).time_limit;
    return limit == kNever ? kNever : delivery.work.started + limit;
  }

  void watch_limit(auto port, const Delivery& delivery) {
    port.set(slots_[delivery.slot].limit, std::max(limit_of(delivery), port.now()),
             TimeLimit{id_, delivery.slot, life_});
  }

  void report(auto port, Delivery& delivery, TaskEnd end) {
    slots_[delivery.slot].end = end;
    requests_.store(port, delivery, end);
    Time gap = requests_.time_to_result(port, end);
    if (app_.pool->is_green) gap += port.cost(costs_, Cost::GreenletBackend);
    port.after(gap, Result{&delivery, port.new_timer(delivery)});
  }

  void vacate(auto port, Delivery& delivery) {
    slots_[delivery.slot].delivery = nullptr;
    slots_[delivery.slot].is_new = false;
    idle_.push_back(delivery.slot);
    taken_.erase(std::ranges::find(taken_, &delivery));
    --busy_;
    if (computing_ == &delivery) resume_others(port);
    if (computing_ == nullptr) monopolised_since_ = kNever;
    if (!line_.empty()) start(port, take_front(line_), port.now());
  }

  void resume_others(auto port) {
    computing_ = nullptr;
    for (Delivery* const other : taken_) {
      if (other->work.is_running) {
        port.freeze_work(*other, false);
        watch_limit(port, *other);
      } else if (std::exchange(slots_[other->slot].awaits_turn, false)) {
        port.soon(port.now(), Accept{other, port.new_timer(*other)});
      }
    }
  }

  const App& app_;
  const Costs& costs_;
  Requests& requests_;
  WorkerId id_;
  Stamp life_ = 0;
  std::uint32_t made_ = 0;  // Slots that have been used.
  std::uint32_t busy_ = 0;  // Tasks in slots and in line.
  std::vector<Slot> slots_;
  std::vector<std::uint32_t> idle_;
  std::vector<Delivery*> taken_;  // Those in slots, oldest first.
  List<Delivery> line_;
  Delivery* computing_ = nullptr;
  Time monopolised_since_ = kNever;
  Time next_turn_ = -kNever;
};

}  // namespace acksim::celery
