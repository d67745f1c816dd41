#pragma once

#include <cstdint>
#include <utility>

#include "models/frameworks/celery/app.hpp"
#include "models/frameworks/celery/timer_budget.hpp"

namespace acksim::celery {

/// The loop of a worker whose pool never holds it up: prefork and threads. A pass sends a changed window,
/// then owed answers, and then sees to timers and idle children. The loop sleeps until something wakes it, so
/// what one pass leaves undone waits for the next.
///
/// Each call is given the worker, which is quicker than a reference to it.
class EventLoop {
 public:
  void stop() {
    state_ = State::Off;
    is_woken_ = false;
  }

  /// What fell due before the loop began is in line by its first pass.
  void begin(auto port, auto& worker) {
    state_ = State::Asleep;
    worker.inbox_.fire_timers(port, worker.window_);
    worker.wake(port);
  }

  [[nodiscard]] bool is_running() const { return state_ != State::Off; }
  [[nodiscard]] bool is_asleep() const { return state_ == State::Asleep; }
  [[nodiscard]] bool is_calling() const { return state_ == State::Calling; }

  void wake(auto port, auto& worker) {
    is_woken_ = is_calling();
    if (!is_asleep()) return;
    worker.wakes_.on_pass(port.now());
    if (worker.window_.has_changed() && !worker.send_window(port)) {
      state_ = State::Calling;
      return;
    }
    finish_pass(port, worker);
  }

  /// The usual pass, which is inlined for the wakes that come with every message. False if this one is not
  /// usual.
  bool try_usual_pass(auto port, auto& worker) {
    if (worker.shutdown_.has_begun() || !is_asleep() || worker.window_.has_changed() ||
        worker.inbox_.has_due_timers()) [[unlikely]] {
      return false;
    }
    worker.wakes_.on_pass(port.now());
    worker.send_answers(port);
    worker.hand_over(port);
    end_pass(port, worker);
    return true;
  }

  void on_window_granted(auto port, auto& worker) {
    if (!is_calling()) return;
    state_ = State::Asleep;
    if (worker.shutdown_.has_begun()) return worker.shutdown_.on_wake(port);
    finish_pass(port, worker);
    if (std::exchange(is_woken_, false)) worker.wake(port);
  }

  /// A periodic timer is due, which the loop may sleep through.
  void on_alarm(auto port, auto& worker) {
    const bool oversleeps = worker.inbox_.budget().oversleeps() && port.now() < oversleep_ends_;
    oversleeps ? worker.set_wake(port, oversleep_ends_) : worker.wake(port);
  }

 private:
  enum class State : std::uint8_t {
    Off,
    Asleep,
    Calling,  // It waits for the broker to confirm a new window.
  };

  void finish_pass(auto port, auto& worker) {
    worker.send_answers(port);
    worker.inbox_.has_due_timers() ? fire_timers(port, worker) : worker.hand_over(port);
    end_pass(port, worker);
    if (!worker.inbox_.budget().is_spent()) return;
    worker.inbox_.budget().set_oversleeping(true);
    oversleep_ends_ = worker.wakes_.end_of_oversleep(port);
    worker.set_wake(port, oversleep_ends_);
  }

  /// Writing a task to a child takes a further pass, which matters only where timers are left.
  static void fire_timers(auto port, auto& worker) {
    const App& app = worker.app_;
    TimerBudget& budget = worker.inbox_.budget();
    for (bool has_written = true; has_written;) {
      const std::uint32_t busy = worker.pool_.busy();
      budget.begin_pass(true);
      if (!app.release.hands_over_after_timers) worker.hand_over(port);
      worker.inbox_.fire_timers(port, worker.window_);
      if (app.release.hands_over_after_timers) worker.hand_over(port);
      has_written = budget.is_spent() && app.pool->has_children && worker.pool_.busy() > busy;
    }
    if (worker.can_hand_over()) worker.await_wake(port);
    if (app.launch->pool_autoscale) worker.await_autoscaler(port);
  }

  static void end_pass(auto port, auto& worker) {
    if constexpr (port.kIsPulled) {
      if (!worker.fetch(port)) worker.await_wake(port);
    }
    if (worker.window_.has_changed()) [[unlikely]] {
      worker.await_wake(port);
    }
  }

  State state_ = State::Off;
  bool is_woken_ = false;  // During a call.
  Time oversleep_ends_{};
};

}  // namespace acksim::celery
