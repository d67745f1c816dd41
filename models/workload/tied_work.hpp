#pragma once

#include <cstdint>
#include <span>
#include <unordered_map>
#include <utility>

#include "models/contract/worker_spec.hpp"
#include "models/workload/follow_ups.hpp"

namespace acksim::workload {

/// The stages that an execution gains if its message is tied to others. In order: the lock by key, the calls
/// in its body, its links and the next step, the stored result, and the chord's counter. The order decides
/// what a crash loses or repeats. A stage that returns false has set a timer, and is taken again then.
class TiedWork {
 public:
  explicit TiedWork(FollowUps& follow_ups) : follow_ups_(follow_ups), families_(follow_ups.families) {}

  void reset() {
    if (!executions_.empty()) executions_.clear();
  }

  void begin(auto port, Delivery& delivery) {
    const TaskSettings& task = task_of(port, delivery);
    const bool needs_lock = task.lock && task.lock->when_held != WhenHeld::DropPublish &&
                            delivery.work.end != WorkEnd::Quarantine;
    executions_[delivery.id] = {.stage = needs_lock ? Stage::Lock : Stage::Body};
    if (task.polls_chords) delivery.work.will_commit = false;
  }

  /// How far the work will be when one of these stages is next due.
  [[nodiscard]] Time next_stage(auto port, const Delivery& delivery) const {
    const Execution& execution = executions_.at(delivery.id);
    if (execution.stage == Stage::Lock) return {};
    return std::min(next_call(port, delivery, execution), early_success(port, delivery, execution));
  }

  bool take_lock(auto port, Delivery& delivery) {
    Execution& execution = executions_.at(delivery.id);
    if (execution.stage != Stage::Lock) return true;
    const KeyLock lock = task_of(port, delivery).lock.value_or(KeyLock{});
    const KeyLocks::Name name = follow_ups_.lock_of(port, ties_of(delivery));
    const std::uint32_t holder = follow_ups_.locks.take(name, holder_of(delivery), port.now(), lock.expires);
    if (holder == 0) {
      if (execution.has_waited) port.note(FactKind::LockTaken, delivery);
      execution.holds_lock = true;
      delivery.timer = 0;  // It waits no more.
    } else {
      if (!std::exchange(execution.has_waited, true))
        port.note(FactKind::LockHeld, delivery,
                  {.reason = reason_for(lock),
                   .fate = follow_ups_.locks.fate_of_holder(name),
                   .other_message = holder});
      if (lock.when_held == WhenHeld::Wait) {
        follow_ups_.locks.wait(port, name, delivery);
        return false;
      }
      delivery.work = {.started = delivery.work.started,
                       .end = lock.when_held == WhenHeld::Skip ? WorkEnd::Done : WorkEnd::Retry,
                       .is_running = true,
                       .has_stages = true};
      execution.is_skipped = true;
    }
    execution.stage = Stage::Body;
    return true;
  }

  /// The calls that are due by now.
  bool run_body(auto port, Delivery& delivery) {
    Execution& execution = executions_.at(delivery.id);
    if (execution.stage != Stage::Body) return true;
    Work& work = delivery.work;
    for (;;) {
      const Sending sending = send(port, delivery, execution);
      if (sending == Sending::Busy) return false;
      if (sending == Sending::Refused) {
        work.raise();
        work.turned_away = Reason::NotPublished;
      }
      if (next_call(port, delivery, execution) > work.progress) break;
      families_.add_call(ties_of(delivery), execution.calls++, execution.outbox);
    }
    if (early_success(port, delivery, execution) <= work.progress) {
      execution.has_stored_early = true;
      store_success(port, delivery, execution);
    }
    return true;
  }

  /// All that follows the end of the task's own code.
  bool finish(auto port, Delivery& delivery) {
    Execution& execution = executions_.at(delivery.id);
    Work& work = delivery.work;
    Ties& ties = ties_of(delivery);
    if (execution.stage == Stage::Body) {
      if (work.end == WorkEnd::Done && ties.is_poll() && !families_.poll(ties, port.now(), execution.outbox))
        work.end = WorkEnd::Retry;
      if (!work.returns()) return true;
      release_lock(port, delivery, execution, true);
      families_.add_follow_ups(ties, execution.outbox);
      execution.stage = Stage::Publish;
    }
    if (execution.stage == Stage::Publish) {
      const Sending sending = send(port, delivery, execution);
      if (sending == Sending::Busy) return false;
      if (sending == Sending::Refused) work.end = WorkEnd::NotPublished;
      if (sending == Sending::Refused) return true;
      if (execution.has_published && pauses_at(port, Point::AfterPublish, delivery)) return false;
      const bool writes =
          rules_of(port, delivery).state_after(TaskEnd::Succeeded) || families_.is_counted(ties);
      if (work.end == WorkEnd::BackendError && writes) return true;
      work.end = WorkEnd::Done;
      store_success(port, delivery, execution);
      execution.stage = Stage::Count;
    }
    if (execution.stage == Stage::Count && families_.is_counted(ties)) {
      if (pauses_at(port, Point::AfterStore, delivery)) return false;
      families_.count_result(ties, static_cast<std::size_t>(TaskEnd::Succeeded), port.now(),
                             execution.outbox);
    }
    execution.stage = Stage::Join;
    return send(port, delivery, execution) != Sending::Busy;
  }

  /// The execution has ended, in whatever way.
  [[gnu::noinline]] void end(auto port, const Delivery& delivery, Outcome outcome, Reason reason) {
    Execution execution = std::move(executions_.extract(delivery.id).mapped());
    if (outcome == Outcome::Running) return;
    const Job& job = delivery.job();
    follow_ups_.give_up(port, std::span{execution.outbox}.subspan(execution.sent), job, reason);
    if (outcome == Outcome::Ok) return follow_ups_.on_success(port, job);
    // TERM raises an exception in the task, so that its `finally` runs. KILL does not.
    const bool is_killed = reason == Reason::WorkerKilled ||
                           (reason == Reason::ChildKilled && !port.is_told_to_stop(delivery.worker));
    if (is_killed && execution.holds_lock)
      return follow_ups_.locks.abandon(follow_ups_.lock_of(port, ties_of(delivery)), holder_of(delivery));
    const bool has_failed = reason == Reason::Raised || reason == Reason::RetriesUsedUp ||
                            (reason == Reason::SoftTimeLimit && outcome == Outcome::Timeout);
    release_lock(port, delivery, execution, has_failed);
  }

  /// The worker tells the result backend how a task ended, if not by a success.
  [[gnu::noinline]] void report(auto port, const Delivery& delivery, TaskEnd end) {
    Ties& ties = ties_of(delivery);
    const ResultRules& rules = rules_of(port, delivery);
    Outbox outbox;
    if (end == TaskEnd::AlreadySucceeded) {
      delivery.job().succeeded = true;
      store(port, delivery, TaskState::Success);
      const bool resumes = rules.after_skip == AfterSkip::Publish ||
                           (rules.after_skip == AfterSkip::PublishUnlessListed && !ties.id().lists_children);
      if (!ties.id().has_succeeded) FollowUps::set_back(ties, delivery.job(), Reason::AlreadySucceeded);
      if (resumes) families_.add_follow_ups(ties, outbox);
      follow_ups_.on_success(port, delivery.job());
    }
    if (const auto state = rules.state_after(end)) store(port, delivery, *state);
    for (int left = rules.failure_reports[static_cast<std::size_t>(end)]; left > 0; --left) {
      if (families_.is_counted(ties))
        families_.count_result(ties, static_cast<std::size_t>(end), port.now(), outbox);
      families_.add_error_links(ties, outbox);
    }
    follow_ups_.publish_all(port, std::move(outbox), delivery);
  }

  /// A message that has expired in its worker fails its chord, and has no error links.
  [[gnu::noinline]] void report_revoked(auto port, const Delivery& delivery) {
    Ties& ties = ties_of(delivery);
    if (rules_of(port, delivery).stores_errors) Families::store(ties.id(), TaskState::Revoked, port.now());
    Outbox outbox;
    if (families_.is_counted(ties)) families_.count_result(ties, kTaskEndCount, port.now(), outbox);
    follow_ups_.publish_all(port, std::move(outbox), delivery);
  }

  /// When a success was stored under its id; -kNever if none was.
  [[nodiscard]] Time success_stored(const Delivery& delivery) const {
    const IdRecord& id = ties_of(delivery).id();
    return id.state == TaskState::Success ? id.stored : -kNever;
  }

  /// Whether it runs again only because it waits for something that may yet come.
  [[nodiscard]] bool waits_for_others(auto port, const Delivery& delivery) const {
    const Ties& ties = ties_of(delivery);
    if (ties.is_poll()) return ties.run->left > ties.run->polls;
    const std::optional<KeyLock>& lock = task_of(port, delivery).lock;
    return lock && lock->when_held == WhenHeld::Retry &&
           delivery.job().last_ending == Reason::RetryRequested && delivery.work.failure == kNone &&
           !follow_ups_.locks.is_held_for_ever(follow_ups_.lock_of(port, ties));
  }

  EffectVerdict apply_effect(const Delivery& delivery, bool Effects::* effect) {
    return families_.apply_effect(ties_of(delivery), effect);
  }

 private:
  enum class Stage : std::uint8_t { Lock, Body, Publish, Count, Join };
  enum class Sending : std::uint8_t { Done, Busy, Refused };

  struct Execution {
    Stage stage = Stage::Body;
    bool holds_lock = false;
    bool has_waited = false;
    bool is_skipped = false;
    bool has_published = false;
    bool has_stored_early = false;
    std::size_t calls = 0;  // Those that have been made.
    Outbox outbox;
    std::size_t sent = 0;
  };

  static const TaskSettings& task_of(auto port, const Delivery& delivery) {
    return port.draws(delivery.job().task).settings();
  }
  static const ResultRules& rules_of(auto port, const Delivery& delivery) {
    return port.spec(delivery.worker).rules->task(delivery.job().task).results;
  }
  static KeyLocks::Holder holder_of(const Delivery& delivery) { return {delivery.job().number, delivery.id}; }
  [[nodiscard]] Ties& ties_of(const Delivery& delivery) const { return families_.of(delivery.job()); }

  static Reason reason_for(const KeyLock& lock) {
    if (lock.when_held == WhenHeld::Wait) return Reason::LockWaits;
    return lock.when_held == WhenHeld::Skip ? Reason::LockSkips : Reason::LockRetries;
  }

  /// Work that fails does only what came strictly earlier.
  static Time within_work(Time time, const Work& work, const Execution& execution) {
    if (execution.is_skipped) return kNever;
    if (work.returns()) return std::min(time, work.length);
    return time < work.length ? time : kNever;
  }

  static Time next_call(auto port, const Delivery& delivery, const Execution& execution) {
    const std::vector<Call>& calls = task_of(port, delivery).publishes;
    if (execution.calls == calls.size()) return kNever;
    return within_work(calls[execution.calls].at.value_or(kNever), delivery.work, execution);
  }

  static Time early_success(auto port, const Delivery& delivery, const Execution& execution) {
    const std::optional<Time>& at = task_of(port, delivery).stores_success_at;
    return at && !execution.has_stored_early ? within_work(*at, delivery.work, execution) : kNever;
  }

  static bool pauses_at(auto port, Point point, Delivery& delivery) {
    if (!port.pauses_at(point, delivery)) return false;
    port.soon(port.now(), WorkDue{&delivery, port.new_timer(delivery)});
    return true;
  }

  /// Publishes the next message of the outbox.
  Sending send(auto port, Delivery& delivery, Execution& execution) {
    if (execution.sent == execution.outbox.size()) return Sending::Done;
    Time wait = port.refused_for(delivery.worker);
    if (wait > port.spec(delivery.worker).rules->publish_patience) {
      follow_ups_.give_up(port, std::span{execution.outbox}.subspan(execution.sent), delivery.job(),
                          Reason::NotPublished);
      execution.sent = execution.outbox.size();
      return Sending::Refused;
    }
    if (wait == 0s) {
      execution.has_published = true;
      wait = follow_ups_.processes.connect(port, delivery);
      wait += follow_ups_.publish(port, std::move(execution.outbox[execution.sent++]), delivery.job().number,
                                  wait + port.round_trip() / 2);
    }
    port.work_until(port.now() + wait, delivery);
    return Sending::Busy;
  }

  void store(auto port, const Delivery& delivery, TaskState state) {
    IdRecord& id = ties_of(delivery).id();
    Families::store(id, state, port.now());
    port.note(FactKind::Stored, delivery, {.state = id.state});
  }

  void store_success(auto port, const Delivery& delivery, const Execution& execution) {
    IdRecord& id = ties_of(delivery).id();
    if (!rules_of(port, delivery).state_after(TaskEnd::Succeeded)) return;
    if (id.state != TaskState::Success) id.lists_children = execution.has_published;
    store(port, delivery, TaskState::Success);
  }

  /// A lock that was taken at the publish is kept until the task `is_over`: through retries and rejects.
  void release_lock(auto port, const Delivery& delivery, Execution& execution, bool is_over) {
    const std::optional<KeyLock>& lock = task_of(port, delivery).lock;
    if (!lock) return;
    const KeyLocks::Name name = follow_ups_.lock_of(port, ties_of(delivery));
    if (std::exchange(execution.holds_lock, false))
      follow_ups_.locks.release(port, name, holder_of(delivery));
    if (is_over && lock->when_held == WhenHeld::DropPublish)
      follow_ups_.locks.release(port, name, {delivery.job().number});
  }

  FollowUps& follow_ups_;
  Families& families_;
  std::unordered_map<Stamp, Execution> executions_;  // By delivery.
};

}  // namespace acksim::workload
