#pragma once

#include "models/contract/description.hpp"
#include "models/frameworks/celery/memory/memory.hpp"
#include "models/frameworks/celery/rate_limits.hpp"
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
  };

  Inbox(const WorkerSpec& spec, Memory& memory)
      : rules_(*spec.rules), limits_(spec, budget_), memory_(memory) {}

  void reset() {
    line_.clear();
    waiting_.clear();
    due_.clear();
    limits_.reset();
    budget_.reset();
    in_line_ = 0;
  }

  void forget(auto port, Reason reason, bool keeps_countdowns = false) {
    port.abandon_all(line_, reason);
    port.abandon_all(due_, reason);
    const auto is_forgotten = [&](const Delivery& delivery) {
      return !keeps_countdowns || delivery.envelope.eta < port.now();
    };
    const auto let_go = [&](Delivery& delivery) {
      memory_.release(delivery);
      port.abandon(delivery, reason);
    };
    waiting_.remove_and_dispose_if(is_forgotten, [&](Delivery* delivery) { let_go(*delivery); });
    limits_.forget(let_go);
    budget_.reset();
    in_line_ = 0;
  }

  [[nodiscard]] TimerBudget& budget() { return budget_; }
  [[nodiscard]] RateLimits& limits() { return limits_; }
  [[nodiscard]] std::uint32_t in_line() const { return in_line_; }
  /// Or the last pass left off without looking.
  [[nodiscard]] bool has_due_timers() const {
    return !due_.empty() || limits_.has_due_timers() || budget_.is_spent();
  }

  Delivery& take() {
    --in_line_;
    return take_front(line_);
  }

  Delivery& take_newest() {
    --in_line_;
    Delivery& delivery = line_.back();
    line_.pop_back();
    return delivery;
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
    if (delivery.envelope.eta <= port.now() && !rules_.is_cooperative) return due_.push_back(delivery);
    await_countdown(port, delivery);
  }

  /// Its timer fires in the next pass of the loop. False if another falls due with it, and shares that pass.
  bool on_timer(Due event) {
    const auto next = waiting_.erase(waiting_.iterator_to(*event.delivery));
    memory_.release(*event.delivery);
    due_.push_back(*event.delivery);
    return next == waiting_.end() || next->envelope.eta != event.delivery->envelope.eta;
  }

  [[gnu::noinline]] void fire_timers(auto port, Window& window) {
    while (!due_.empty() && budget_.spend(1) > 0) {
      Delivery& delivery = take_front(due_);
      port.note(FactKind::Due, delivery);
      window.narrow();
      limit_rate(port, delivery);
    }
    limits_.fire_timers(port, rules_.is_blocking, [&](Delivery& delivery) { release(delivery); });
    budget_.set_oversleeping(false);
  }

 private:
  void join_line(Delivery& delivery) {
    ++in_line_;
    line_.push_back(delivery);
  }

  void release(Delivery& delivery) {
    memory_.release(delivery);
    join_line(delivery);
  }

  void limit_rate(auto port, Delivery& delivery) {
    if (rules_.tasks[delivery.job().task].token_interval == 0s) [[likely]] {
      return join_line(delivery);
    }
    await_token(port, delivery);
  }

  [[gnu::noinline]] void await_token(auto port, Delivery& delivery) {
    if (limits_.passes(delivery.job().task, port.now())) return join_line(delivery);
    memory_.hold(port, delivery);
    limits_.wait(port, delivery, [&](Delivery& other) { release(other); });
  }

  [[gnu::noinline]] void await_countdown(auto port, Delivery& delivery) {
    Time until = delivery.envelope.eta;
    if (until > port.now()) {
      port.note(FactKind::Deferred, delivery, {.reason = Reason::Countdown, .until = until});
    } else {
      // A green worker's timer fires only when the loop next waits, which it does with the wider window. The
      // message that this brings may even come first.
      until = port.now() + port.spec(delivery.worker).costs->of(Cost::HandOver) * (port.race(0.5) ? 8 : 1);
    }
    waiting_.push_back(delivery);
    memory_.hold(port, delivery);
    // Copies fall due at one instant, and then run in no fixed order.
    port.at(until + Time{port.raced_choice(1000, 0)}, Due{&delivery, port.new_timer(delivery)});
  }

  const WorkerRules& rules_;
  List<Delivery> line_;
  List<Delivery> due_;
  std::uint32_t in_line_ = 0;
  TimerBudget budget_;
  RateLimits limits_;
  List<Delivery> waiting_;  // For their countdowns.
  Memory& memory_;
};

}  // namespace acksim::celery
