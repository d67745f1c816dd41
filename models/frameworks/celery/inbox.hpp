#pragma once

#include <vector>

#include "models/frameworks/celery/app.hpp"
#include "models/frameworks/celery/window.hpp"
#include "models/protocol/fact.hpp"

namespace acksim::celery {

/// The messages that a worker holds and has not handed to a child: those in line, and those that wait for a
/// countdown or for a token of their rate limit.
template <class Port>
class Inbox {
 public:
  Inbox(Port& port, const App& app) : port_(port), app_(app) {}

  void reset() {
    line_.clear();
    waiting_.clear();
    due_.clear();
    in_line_ = 0;
  }

  /// A bucket is full at boot, and its clock runs from then.
  void boot(Time time) {
    booted_ = time;
    next_token_.clear();
  }

  void forget(Reason reason) {
    port_.abandon_all(line_, reason);
    port_.abandon_all(due_, reason);
    port_.abandon_all(waiting_, reason);
    in_line_ = 0;
    // The tokens that they were waiting for are not spent.
    for (TaskId task = 0; task < next_token_.size(); ++task) {
      Time& next = next_token_[task];
      if (next > port_.now()) next = port_.now() + (next - port_.now()) % app_.tasks[task].token_interval;
    }
  }

  [[nodiscard]] std::uint32_t in_line() const { return in_line_; }
  [[nodiscard]] bool has_due_timers() const { return !due_.empty(); }

  Delivery& take() {
    --in_line_;
    return take_front(line_);
  }

  void put_back(Delivery& delivery) {
    ++in_line_;
    line_.push_front(delivery);
  }

  void receive(Delivery& delivery, Window& window) {
    if (!delivery.envelope.has_eta()) [[likely]] {
      return limit_rate(delivery);
    }
    window.widen();
    if (delivery.envelope.eta <= port_.now()) return due_.push_back(delivery);
    wait(delivery, delivery.envelope.eta, Timer::CountdownOver, Reason::Countdown);
  }

  /// Its timer fires in the next pass of the loop.
  void on_timer(Delivery& delivery, Timer code) {
    unlink(delivery);
    if (code == Timer::Token) delivery.envelope.eta = -kNever;
    due_.push_back(delivery);
  }

  [[gnu::noinline]] void fire_timers(Window& window) {
    while (!due_.empty()) {
      Delivery& delivery = take_front(due_);
      port_.note(FactKind::Due, delivery);
      if (delivery.envelope.has_eta()) {
        window.narrow();
        limit_rate(delivery);
      } else {
        join_line(delivery);
      }
    }
  }

 private:
  void join_line(Delivery& delivery) {
    ++in_line_;
    line_.push_back(delivery);
  }

  void limit_rate(Delivery& delivery) {
    const Time interval = app_.policy_of(delivery).token_interval;
    if (interval == 0s) [[likely]] {
      return join_line(delivery);
    }
    next_token_.resize(app_.tasks.size(), -kNever);
    Time& next = next_token_[delivery.job().task];
    const Time passes = std::max(next, port_.now());
    // The bucket first reads its clock after its first token is spent.
    next = std::min((next == -kNever ? booted_ : passes) + interval, kNever);
    passes == port_.now() ? join_line(delivery) : wait(delivery, passes, Timer::Token, Reason::RateLimit);
  }

  [[gnu::noinline]] void wait(Delivery& delivery, Time until, Timer code, Reason reason) {
    port_.note(FactKind::Deferred, delivery, {.reason = reason, .until = until});
    waiting_.push_back(delivery);
    // Copies fall due at one instant, and then run in no fixed order.
    port_.at(until + Time{port_.raced_choice(1000, 0)},
             port_.timer_for(delivery, EventKind::TaskTimer, code));
  }

  Port& port_;
  const App& app_;
  List<Delivery> line_;
  List<Delivery> due_;
  std::uint32_t in_line_ = 0;
  List<Delivery> waiting_;
  Time booted_{};
  std::vector<Time> next_token_;  // By task.
};

}  // namespace acksim::celery
