#pragma once

#include <vector>

#include "models/contract/description.hpp"
#include "models/frameworks/celery/memory/memory.hpp"
#include "models/frameworks/celery/window.hpp"
#include "models/protocol/fact.hpp"
#include "models/protocol/records.hpp"

namespace acksim::celery {

/// The messages that a worker holds and has not handed to its pool: those in line, and those that wait for a
/// countdown or for a token of their rate limit.
class Inbox {
 public:
  struct Due {
    Delivery* delivery;
    Stamp timer;
    Reason waited_for;
  };

  Inbox(const WorkerRules& rules, Memory& memory) : rules_(rules), memory_(memory) {}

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

  void forget(auto port, Reason reason, bool keeps_countdowns = false) {
    port.abandon_all(line_, reason);
    port.abandon_all(due_, reason);
    const auto is_forgotten = [&](const Delivery& delivery) {
      return !keeps_countdowns || delivery.envelope.eta < port.now();
    };
    waiting_.remove_and_dispose_if(is_forgotten, [&](Delivery* delivery) {
      memory_.release(*delivery);
      port.abandon(*delivery, reason);
    });
    in_line_ = 0;
    // The tokens that they were waiting for are not spent.
    for (TaskId task = 0; task < next_token_.size(); ++task) {
      Time& next = next_token_[task];
      if (next > port.now()) next = port.now() + (next - port.now()) % rules_.tasks[task].token_interval;
    }
  }

  [[nodiscard]] std::uint32_t in_line() const { return in_line_; }
  [[nodiscard]] bool has_due_timers() const { return !due_.empty(); }

  Delivery& take() {
    --in_line_;
    return take_front(line_);
  }

  void take(Delivery& delivery) {
    --in_line_;
    unlink(delivery);
  }

  void put_back(Delivery& delivery) {
    ++in_line_;
    line_.push_front(delivery);
  }

  void receive(auto port, Delivery& delivery, Window& window) {
    if (!delivery.envelope.has_eta()) [[likely]] {
      return limit_rate(port, delivery);
    }
    window.widen();
    if (delivery.envelope.eta <= port.now()) return due_.push_back(delivery);
    wait(port, delivery, delivery.envelope.eta, Reason::Countdown);
  }

  /// Its timer fires in the next pass of the loop.
  void on_timer(Due event) {
    unlink(*event.delivery);
    memory_.release(*event.delivery);
    if (event.waited_for == Reason::RateLimit) event.delivery->envelope.eta = -kNever;
    due_.push_back(*event.delivery);
  }

  [[gnu::noinline]] void fire_timers(auto port, Window& window) {
    while (!due_.empty()) {
      Delivery& delivery = take_front(due_);
      port.note(FactKind::Due, delivery);
      if (delivery.envelope.has_eta()) {
        window.narrow();
        limit_rate(port, delivery);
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

  void limit_rate(auto port, Delivery& delivery) {
    const Time interval = rules_.tasks[delivery.job().task].token_interval;
    if (interval == 0s) [[likely]] {
      return join_line(delivery);
    }
    await_token(port, delivery, interval);
  }

  [[gnu::noinline]] void await_token(auto port, Delivery& delivery, Time interval) {
    next_token_.resize(rules_.tasks.size(), -kNever);
    Time& next = next_token_[delivery.job().task];
    const Time passes = std::max(next, port.now());
    // The bucket first reads its clock after its first token is spent.
    next = std::min((next == -kNever ? booted_ : passes) + interval, kNever);
    passes == port.now() ? join_line(delivery) : wait(port, delivery, passes, Reason::RateLimit);
  }

  [[gnu::noinline]] void wait(auto port, Delivery& delivery, Time until, Reason reason) {
    port.note(FactKind::Deferred, delivery, {.reason = reason, .until = until});
    waiting_.push_back(delivery);
    memory_.hold(port, delivery);
    // Copies fall due at one instant, and then run in no fixed order.
    port.at(until + Time{port.raced_choice(1000, 0)}, Due{&delivery, port.new_timer(delivery), reason});
  }

  const WorkerRules& rules_;
  List<Delivery> line_;
  List<Delivery> due_;
  std::uint32_t in_line_ = 0;
  List<Delivery> waiting_;
  Memory& memory_;
  Time booted_{};
  std::vector<Time> next_token_;  // By task.
};

}  // namespace acksim::celery
