#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "models/contract/events.hpp"
#include "models/contract/worker_spec.hpp"
#include "models/frameworks/amqp/settings.hpp"
#include "models/protocol/fact.hpp"
#include "sim/alarm.hpp"

namespace acksim::amqp {

struct DelayOver {
  Delivery* delivery;
  Stamp timer;
};
struct PauseOver {
  Delivery* delivery;
  Stamp timer;
};
struct LimitDue {
  WorkerId worker;
  Stamp life;
};
struct ShutdownOver {
  WorkerId worker;
  Stamp life;
};
using LibraryEvents = TypeList<DelayOver, PauseOver, LimitDue, ShutdownOver>;

/// What a client library does around the handler: it polls, holds delays, limits and retries jobs, and stops
/// gracefully. A consumer that needs none of that never calls it.
template <class Consumer>
class Library {
 public:
  Library(const Description& description, const WorkerSpec& spec, Consumer& consumer)
      : consumer_(consumer),
        settings_(description.scenario.groups[spec.group].models.get<Settings>()),
        rules_(*spec.rules),
        task_(spec.rules->task(0)),
        id_(spec.id),
        is_on_(settings_.recovery != Recovery{} || settings_.on_term != OnTerm::Die || polls() ||
               meets_delays(description.scenario, description.scenario.groups[spec.group])),
        deadlines_(task_.first_time_limit() == kNever ? 0 : spec.concurrency) {}

  void reset() {
    held_.clear();
    limit_ = {};
    is_stopping_ = owes_cancel_ = is_fetching_ = false;
  }

  [[nodiscard]] bool is_on() const { return is_on_; }
  [[nodiscard]] bool is_stopping() const { return is_stopping_; }

  /// What it holds back goes with its channel.
  void forget(auto port, Reason reason) { port.abandon_all(held_, reason); }

  // Getting messages.

  [[gnu::noinline]] void on_connected(auto port) {
    if (rules_.acks)
      port.note(FactKind::WindowChanged, {.worker = id_, .window = consumer_.subscription_.window});
    on_sleep_over(port);
  }

  [[gnu::noinline]] void on_sleep_over(auto port) {
    is_fetching_ = false;
    fetch(port);
  }

  [[gnu::noinline]] void receive(auto port, Delivery& delivery) {
    is_fetching_ = false;
    if (delivery.envelope.eta <= port.now()) return admit(port, delivery);
    port.note(FactKind::Deferred, delivery, {.reason = Reason::Countdown, .until = delivery.envelope.eta});
    held_.push_back(delivery);
    port.at(delivery.envelope.eta, DelayOver{&delivery, port.new_timer(delivery)});
  }

  [[gnu::noinline]] void handle(auto port, DelayOver event) {
    unlink(*event.delivery);
    port.note(FactKind::Due, *event.delivery);
    admit(port, *event.delivery);
  }

  [[gnu::noinline]] void on_slot_free(auto port) {
    if (!is_stopping_) return fetch(port);
    if (consumer_.busy_ > 0) return;
    consumer_.flush(port, {});
    consumer_.exit(port, Reason::WarmShutdown, Reason::WarmShutdown, Reason::ChannelClosed);
  }

  // Running them.

  [[gnu::noinline]] void on_begin(auto port, const Delivery& delivery) {
    if (std::exchange(owes_cancel_, false)) cancel(port);
    if (deadlines_.empty()) return;
    deadlines_[delivery.slot] = port.now() + task_.first_time_limit() + 1ns;  // Work may take all of it.
    port.set(limit_, deadlines_[delivery.slot], LimitDue{id_, consumer_.life_});
  }

  /// One alarm serves all slots: a timer for each job would outlive it by minutes.
  [[gnu::noinline]] void handle(auto port, LimitDue event) {
    if (event.life != consumer_.life_ || !limit_.rings(port.now())) return;
    for (std::uint32_t slot = 0; slot < deadlines_.size() && event.life == consumer_.life_; ++slot) {
      Delivery* const delivery = consumer_.delivery_in(slot);
      if (delivery == nullptr || !delivery->work.is_running) continue;
      if (deadlines_[slot] > port.now()) {
        port.set(limit_, deadlines_[slot], event);
      } else if (settings_.recovery.time_limit_exits) {
        exit_at_limit(port, *delivery);
      } else {
        on_exception(port, *delivery, Reason::SoftTimeLimit);
      }
    }
  }

  [[gnu::noinline]] void on_exception(auto port, Delivery& delivery, Reason cause) {
    const RetryRules& retry = task_.retry;
    const std::int64_t retries = delivery.envelope.retries;
    const bool is_at_limit = cause == Reason::SoftTimeLimit;
    if (retries >= retry.most) {
      port.end_work(delivery, is_at_limit ? Outcome::Timeout : Outcome::Failed,
                    is_at_limit || retry.most == 0 ? cause : Reason::RetriesUsedUp);
      give_up(port, delivery);
    } else if (retry.stays_in_process(retries)) {
      if (is_at_limit) return run_again(port, delivery, cause);
      if (!deadlines_.empty()) deadlines_[delivery.slot] = kNever;
      return port.after(retry.pause, PauseOver{&delivery, port.new_timer(delivery)});
    } else if (port.refused_for(id_) > 0s) {
      port.end_work(delivery, Outcome::Failed, Reason::RetryNotPublished);
      decide(delivery, {Answer::Requeue, Reason::RetryNotPublished});
    } else {
      const Time delay = delay_of(port, delivery);
      port.note(FactKind::RetryPublished, delivery, {.until = port.now() + delay});
      port.end_work(delivery, Outcome::Retry, is_at_limit ? cause : Reason::RetryRequested);
      publish_retry(port, delivery, delay);
    }
    consumer_.conclude(port, delivery);
  }

  [[gnu::noinline]] void handle(auto port, PauseOver event) {
    run_again(port, *event.delivery, Reason::RetryInProcess);
  }

  // Stopping. What it does not run returns when its channel closes.

  [[gnu::noinline]] void stop(auto port) {
    if (std::exchange(is_stopping_, true)) return;
    port.note(FactKind::ShuttingDown, {.reason = Reason::WarmShutdown, .worker = id_});
    if (settings_.on_term == OnTerm::Finish) held_.splice(held_.end(), consumer_.buffer_);
    // A job on the connection's thread has to end before the cancel can go out.
    owes_cancel_ = consumer_.is_blocking_ && consumer_.busy_ > 0;
    if (!owes_cancel_) cancel(port);
    if (settings_.shutdown_timeout != kNever)
      port.at(port.now() + settings_.shutdown_timeout, ShutdownOver{id_, consumer_.life_});
    on_slot_free(port);
  }

  [[gnu::noinline]] void handle(auto port, ShutdownOver event) {
    if (event.life == consumer_.life_)
      consumer_.exit(port, Reason::ShutdownTimeout, Reason::ShutdownTimeout, Reason::ChannelClosed);
  }

 private:
  static bool meets_delays(const Scenario& scenario, const WorkerGroup& own) {
    const auto is_delayed = [&](const Task& task) { return task.countdown && own.takes(task); };
    const auto retries = [&](const WorkerGroup& group) {
      return group.kind == own.kind && group.models.get<Settings>().recovery.max_retries > 0;
    };
    return std::ranges::any_of(scenario.tasks, is_delayed) || std::ranges::any_of(scenario.groups, retries);
  }

  [[nodiscard]] bool polls() const { return settings_.poll != kNever; }

  void fetch(auto port) {
    if (!polls() || is_stopping_ || consumer_.connection_ == 0 || consumer_.busy_ > 0 || !held_.empty())
      return;
    if constexpr (!port.kIsPulled) {
      if (!std::exchange(is_fetching_, true)) port.set_window(id_, 1);
    }
  }

  void cancel(auto port) const {
    if (settings_.cancel_on_term && consumer_.connection_ != 0) port.cancel(id_);
  }

  void admit(auto port, Delivery& delivery) {
    if (is_stopping_ && settings_.on_term == OnTerm::Finish) return held_.push_back(delivery);
    if (!delivery.redelivered || !task_.retry.counts_redeliveries) return consumer_.line_up(port, delivery);
    port.note(FactKind::Forgotten, delivery, {.reason = Reason::RedeliveryFails});
    if (delivery.envelope.retries < task_.retry.most) {
      publish_retry(port, delivery, delay_of(port, delivery));
    } else {
      delivery.job().dropped = true;
      give_up(port, delivery);
      delivery.verdict.reason = Reason::RetriesUsedUp;
    }
    consumer_.send(port, delivery, {});
    fetch(port);
  }

  /// The delivery begins anew, without having left its slot.
  void run_again(auto port, Delivery& delivery, Reason reason) {
    port.end_work(delivery, Outcome::Retry, reason);
    ++delivery.envelope.retries;
    delivery.has_run = false;
    delivery.points_passed = {};
    port.note(FactKind::Received, delivery, {.reason = Reason::RetryInProcess});
    consumer_.begin(port, delivery);
  }

  void exit_at_limit(auto port, Delivery& delivery) {
    if (!settings_.recovery.has_retries()) {
      port.end_work(delivery, Outcome::Timeout, Reason::HardTimeLimit);
      give_up(port, delivery);
      decide(delivery, {settings_.recovery.on_exception, Reason::HardTimeLimit});
      consumer_.slots_[delivery.slot].delivery = nullptr;
      task_.acks_late ? consumer_.send(port, delivery, {}) : port.let_go(delivery);
    }
    port.crash(id_, Reason::ExitAtTimeLimit);
  }

  /// An early ack may still be owed, and stays an ack.
  void decide(Delivery& delivery, Verdict verdict) const {
    if (task_.acks_late) delivery.verdict = verdict;
  }

  void give_up(auto port, Delivery& delivery) {
    decide(delivery, task_.verdict_on(TaskEnd::Failed));
    if (rules_.error_queue == kNone) return;
    port.publish(
        {.job = delivery.envelope.job, .retries = delivery.envelope.retries, .queue = rules_.error_queue},
        Reason::MovedToErrorQueue, port.refused_for(id_) + port.round_trip() / 2);
  }

  [[nodiscard]] Time delay_of(auto port, const Delivery& delivery) const {
    const RetryRules& retry = task_.retry;
    const Time longest = retry.delay_after_exception(delivery.envelope.retries);
    if (!retry.has_jitter) return longest;
    const double draw = port.backoff_draws(delivery).keyed(delivery.envelope.retries).uniform();
    return scaled(longest, retry.least_share + (1 - retry.least_share) * draw);
  }

  void publish_retry(auto port, Delivery& delivery, Time delay) {
    Envelope next = delivery.envelope;
    ++next.retries;
    next.eta = delay > 0s ? port.now() + delay : -kNever;
    delivery.job().last_return = Reason::RetryPublish;
    port.publish(next, Reason::RetryPublish, port.round_trip() / 2);
    decide(delivery, task_.verdict_on(TaskEnd::Retried));
  }

  Consumer& consumer_;
  const Settings& settings_;
  const WorkerRules& rules_;
  const TaskRules& task_;
  WorkerId id_;
  bool is_on_;
  bool is_stopping_ = false;
  bool owes_cancel_ = false;
  bool is_fetching_ = false;  // A `basic.get` is under way, or the sleep after an empty one.
  List<Delivery> held_;       // For their delays, or because it starts nothing more.
  Alarm limit_;
  std::vector<Time> deadlines_;  // By slot.
};

}  // namespace acksim::amqp
