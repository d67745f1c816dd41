#pragma once

#include <algorithm>
#include <optional>
#include <utility>

#include "models/contract/worker_spec.hpp"
#include "models/frameworks/celery/wakes.hpp"
#include "models/protocol/fact.hpp"

namespace acksim::celery {

/// The loop of a worker whose pool can hold it up: solo while it runs a task, and a green pool while it is
/// full or a task computes. So a pass takes time, and what the broker sends meanwhile waits unread in the
/// socket.
template <class Worker>
class BlockingLoop {
 public:
  BlockingLoop(const WorkerSpec& spec, const App& app, Worker& worker)
      : spec_(spec), app_(app), worker_(worker), is_green_(app.pool->is_green) {}

  void reset() {
    unread_.clear();
    phase_ = Phase::Off;
    closed_.reset();
    blocked_on_ = nullptr;
    next_reads_ = 0;
    is_last_pass_ = false;
    away_until_ = -kNever;
  }

  void begin(auto port) {
    phase_ = Phase::Begin;
    run(port);
  }

  /// The connection is gone.
  void forget(auto port, Reason reason) {
    port.abandon_all(unread_, reason);
    reset();
  }

  void on_delivery(auto port, Delivery& delivery) {
    unread_.push_back(delivery);
    if (!port.kFetchesBatches) run(port);
  }

  void on_window_granted(auto port) {
    is_calling_ = false;
    run(port);
  }

  void on_closed(auto port, Reason reason) {
    closed_ = reason;
    run(port);
  }

  /// One of the loop's own timers is due.
  void wake(auto port) {
    if (phase_ == Phase::Poll) wake_at_ = port.now();
    run(port);
  }

  [[nodiscard]] bool is_running() const { return phase_ != Phase::Off; }

  /// Waiting for the broker to confirm a cancel reads all that was sent before.
  void drain(auto port) {
    phase_ = Phase::Off;
    blocked_on_ = nullptr;
    while (!unread_.empty()) worker_.read(port, take_front(unread_));
    worker_.hand_over(port);
    if (const auto reason = std::exchange(closed_, std::nullopt)) worker_.connection_.lose(port, *reason);
  }

  /// Goes on as far as it can.
  [[gnu::noinline]] void run(auto port) {
    while (phase_ != Phase::Off) {
      if (is_held_up(port)) {
        has_polled_ = false;
        if (phase_ == Phase::Poll && is_green_ && !port.kFetchesBatches)
          wake_at_ = std::min(wake_at_, next_green_wake(port));
        return;
      }
      if (!step(port)) return;
    }
  }

 private:
  enum class Phase : std::uint8_t { Off, Begin, Window, Callbacks, Timers, Poll, Leaving };

  // Sending an answer can cost the worker its core for a time slice. A read that follows in the same pass
  // then finds the broker's next message, so the loop runs that task and goes to sleep without answering it.
  static constexpr double kLosesItsCore = 73.0 / 412;
  static constexpr Time kTimeSlice = 4ms;

  bool is_held_up(auto port) {
    if (blocked_on_ != nullptr && blocked_on_->slot != kNone) {
      blocked_on_ = nullptr;
      if (!closed_ && has_missed_heartbeats(port)) {
        port.close(spec_.id, Reason::HeartbeatsUnread);
        closed_ = Reason::HeartbeatsUnread;
      }
    }
    return blocked_on_ != nullptr || worker_.pool().monopolised_since() != kNever;
  }

  /// A green worker's timer takes the broker for dead when the loop has read nothing for two heartbeats.
  [[nodiscard]] bool has_missed_heartbeats(auto port) const {
    const Time heartbeat = app_.rules->heartbeat;
    return heartbeat > 0s &&
           first_tick_after(blocked_since_, worker_.wakes_.origin(), heartbeat / kChecksPerHeartbeat) +
                   2 * heartbeat <=
               port.now();
  }

  /// False if the loop now waits for something.
  bool step(auto port) {
    switch (phase_) {
      case Phase::Begin: return begin_pass(port);
      case Phase::Window: return await_window(port);
      case Phase::Callbacks: return run_callback(port);
      case Phase::Timers: return run_timer(port);
      case Phase::Poll: return poll(port);
      default: return leave(port);
    }
  }

  bool begin_pass(auto port) {
    if (closed_ == Reason::HeartbeatsUnread) return notice_close(port);
    // A green loop makes one more pass after it has seen the signal.
    if (worker_.shutdown_.has_begun() && (!is_green_ || std::exchange(is_last_pass_, true))) {
      phase_ = Phase::Leaving;
      worker_.stop_fetching(port);
      wake_at_ = worker_.wakes_.end_of_remote_control(port.now());
      return true;
    }
    phase_ = Phase::Window;
    began_ = port.now();
    worker_.wakes_.on_pass(began_);
    worker_.inbox_.budget().begin_pass(!is_green_);
    wake_at_ = kNever;
    has_polled_ = false;
    // The broker confirms a wider window before it fills it, which matters where a read can hold the loop up.
    reads_in_call_ = !is_green_ || !unread_.empty();
    is_calling_ = worker_.window_.has_changed() && !worker_.send_window(port);
    return true;
  }

  bool leave(auto port) {
    wake_at_ > port.now() ? worker_.set_wake(port, wake_at_) : worker_.shutdown_.on_wake(port);
    return false;
  }

  bool await_window(auto port) {
    if (is_calling_) return (reads_in_call_ && read(port)) || (closed_ && notice_close(port));
    phase_ = Phase::Callbacks;
    answers_ = worker_.requests_.owed().size();
    reads_ = std::exchange(next_reads_, 0);
    return true;
  }

  /// The answers that were owed when the pass began. For solo, each read of a socket also asks for another,
  /// and these are mixed with the answers in a set, whose order is chance.
  bool run_callback(auto port) {
    const auto both = static_cast<double>(reads_ + answers_);
    if (reads_ > 0 && (answers_ == 0 || port.biasing_race(static_cast<double>(reads_) / both))) {
      --reads_;
      if (read(port)) ++next_reads_;
    } else if (answers_ > 0) {
      --answers_;
      worker_.send_answer(port);
      if (reads_ > 0 && port.biasing_race(kLosesItsCore)) away_until_ = port.now() + kTimeSlice;
      if (closed_ == Reason::MissedHeartbeats || closed_ == Reason::ConnectionCut) return notice_close(port);
    } else {
      phase_ = is_green_ ? Phase::Poll : Phase::Timers;
    }
    return true;
  }

  bool run_timer(auto port) {
    worker_.inbox_.fire_timers(port, worker_.window_);
    if (worker_.inbox_.in_line() == 0) {
      phase_ = Phase::Poll;
    } else {
      worker_.hand_over(port, worker_.inbox_.take());
    }
    return true;
  }

  bool poll(auto port) {
    if (read(port)) {
      if (!is_green_ && !port.kIsPulled) ++next_reads_;
      // A batch is read to its end, however long its tasks hold the loop up.
      if (port.kFetchesBatches && !unread_.empty()) return true;
      if (port.now() <= std::exchange(away_until_, -kNever)) {
        phase_ = Phase::Timers;
        return true;
      }
    } else if (closed_) {
      return notice_close(port);
    } else if (wake_at_ > port.now()) {
      sleep(port);
      return false;
    } else if constexpr (port.kIsPulled) {
      if (is_green_ && has_timed_out(port)) port.on_read_timeout(spec_.id);
    }
    phase_ = Phase::Begin;
    return true;
  }

  /// Takes one message from the socket; false if there is none.
  bool read(auto port) {
    if (unread_.empty()) return false;
    Inbox& inbox = worker_.inbox_;
    const std::uint32_t in_line = inbox.in_line();
    worker_.read(port, take_front(unread_));
    if (inbox.in_line() > in_line) {
      // It does not wait behind the tasks whose timers are due.
      Delivery& delivery = inbox.take_newest();
      if (worker_.hand_over(port, delivery) && delivery.slot == kNone) {
        blocked_on_ = &delivery;
        blocked_since_ = port.now();
      }
    }
    if (is_green_) worker_.start_due_tasks(port);
    return true;
  }

  bool notice_close(auto port) {
    worker_.connection_.lose(port, *std::exchange(closed_, std::nullopt));
    return false;
  }

  /// Wakes that would change nothing are skipped.
  void sleep(auto port) {
    bool has_something_to_do =
        !worker_.requests_.owed().empty() || worker_.window_.has_changed() || worker_.shutdown_.has_begun();
    if constexpr (port.kIsPulled) {
      if (!std::exchange(has_polled_, true)) has_something_to_do |= !worker_.fetch(port);
      if (is_green_ && port.kFetchesBatches) return;  // It waits for its fetch, and for nothing else.
      if (is_green_ && !is_fetching(port)) {
        has_something_to_do |= app_.rules->fetches_only_for_free_slot && worker_.has_free_place();
        // A pass that was held up can be past its timeout already.
        if (worker_.pool().busy() > 0)
          wake_at_ = std::min(wake_at_, std::max(port.now(), next_timeout_of_full_window()));
      }
    }
    if (TimerBudget& budget = worker_.inbox_.budget(); budget.is_spent()) {
      budget.set_oversleeping(true);
      wake_at_ = std::min(wake_at_, worker_.wakes_.end_of_oversleep(port));
    } else if (has_something_to_do) {
      wake_at_ = std::min(wake_at_, is_green_ ? next_green_wake(port) : worker_.wakes_.next(port));
    }
    worker_.set_wake(port, wake_at_);
  }

  [[nodiscard]] bool is_fetching(auto port) const { return port.next_empty_answer(spec_.id) != kNever; }

  /// A green loop has no timers. It wakes for gossip, or else when its read times out.
  [[nodiscard]] Time next_green_wake(auto port) const {
    if (const Time gossip = worker_.wakes_.next_gossip(port.now()); gossip != kNever) return gossip;
    Time timeout = kReadTimeout;
    if constexpr (port.kIsPulled) {
      // It reads the clock at each empty answer.
      if (is_fetching(port)) timeout += 2 * (spec_.costs->of(Cost::EmptyPopLateness) + port.round_trip());
    } else if (app_.rules->heartbeat > 0s && app_.rules->heartbeat / 2 <= kReadTimeout) {
      return kNever;  // Each heartbeat of the broker starts the timeout anew.
    }
    return first_tick_after(port.now(), began_, timeout);
  }

  /// With gossip, the wake that comes last within the timeout, to see whether there was any before it.
  [[nodiscard]] Time next_timeout_of_full_window() const {
    return std::min(worker_.wakes_.next_gossip(began_ + kReadTimeout - 1ns), began_ + kReadTimeout);
  }

  /// Whether it has heard nothing at all for a whole timeout. A lone worker's own heartbeat ties with that.
  [[nodiscard]] bool has_timed_out(auto port) const {
    if (is_fetching(port) || port.now() - began_ < kReadTimeout) return false;
    const Time gossip = worker_.wakes_.next_gossip(began_);
    return gossip > began_ + kReadTimeout || (gossip == began_ + kReadTimeout && port.biasing_race(0.5));
  }

  const WorkerSpec& spec_;
  const App& app_;
  Worker& worker_;
  bool is_green_;
  Phase phase_ = Phase::Off;
  bool is_calling_ = false;  // It waits for the broker to confirm a new window.
  bool reads_in_call_ = false;
  bool has_polled_ = false;  // Since the pass began, or was last held up.
  bool is_last_pass_ = false;
  std::optional<Reason> closed_;  // The broker's notice, behind what is unread.
  List<Delivery> unread_;
  std::size_t answers_ = 0;  // Left of this pass.
  std::size_t reads_ = 0;
  std::size_t next_reads_ = 0;
  const Delivery* blocked_on_ = nullptr;  // It waits for a slot for this one.
  Time blocked_since_{};
  Time began_{};
  Time away_until_ = -kNever;  // What arrives by then counts as read among the callbacks.
  Time wake_at_ = kNever;
};

}  // namespace acksim::celery
