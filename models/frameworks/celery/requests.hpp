#pragma once

#include "models/contract/worker_spec.hpp"
#include "models/frameworks/celery/app.hpp"
#include "models/frameworks/celery/inbox.hpp"
#include "models/protocol/fact.hpp"
#include "sim/branchless.hpp"

namespace acksim::celery {

enum class Acceptance : std::uint8_t {
  Begun,
  Skipped,  // It has succeeded before, and ends as `TaskEnd::AlreadySucceeded`.
  Paused,   // A fault strikes first, and the step comes again.
};

/// What Celery does with a task in whichever pool it runs: the early ack, deduplication, retries, the stored
/// result and the answer. Answers go on a list, which the worker's loop sends to the broker.
class Requests {
 public:
  Requests(const WorkerSpec& spec, const App& app, Inbox& inbox, Memory& memory)
      : spec_(spec), app_(app), inbox_(inbox), memory_(memory) {}

  [[nodiscard]] Memory& memory() { return memory_; }
  [[nodiscard]] List<Delivery>& owed() { return owed_; }
  [[nodiscard]] const List<Delivery>& owed() const { return owed_; }

  /// A slot takes the task. `Step` is the pool's event for that.
  template <class Step>
  Acceptance accept(auto port, Delivery& delivery) {
    const bool acks_late = app_.rules_of(delivery).acks_late;
    if (port.pauses_before_start(delivery, !acks_late)) [[unlikely]] {
      step_after_fault<Step>(port, delivery);
      return Acceptance::Paused;
    }
    if (!acks_late) {
      delivery.verdict = {Answer::Ack, Reason::EarlyAck};
      delivery.is_shared = true;
      owed_.push_back(delivery);
    }
    if (delivery.redelivered && is_deduplicated(port, delivery)) {
      port.note(FactKind::Forgotten, delivery, {.reason = Reason::AlreadySucceeded});
      return Acceptance::Skipped;
    }
    port.begin_work(delivery, spec_);
    if (memory_.is_counted()) [[unlikely]] {
      memory_.take(port, delivery);
    }
    return Acceptance::Begun;
  }

  /// A task that its slot never accepted goes to another.
  void take_back(Delivery& delivery) {
    delivery.slot = kNone;
    inbox_.put_back(delivery);
  }

  /// The task's own code has returned or raised. The work must not have ended in a crash.
  TaskEnd conclude(auto port, Delivery& delivery) {
    if (delivery.work.end != WorkEnd::Done) [[unlikely]] {
      return conclude_failure(port, delivery);
    }
    port.end_work(delivery, Outcome::Ok, Reason::None);
    return TaskEnd::Succeeded;
  }

  TaskEnd raise_soft_limit(auto port, Delivery& delivery) {
    return raise(port, delivery, Raised::SoftTimeLimit, Reason::SoftTimeLimit, TaskEnd::Failed);
  }

  /// Writes to the result backend.
  void store(auto port, const Delivery& delivery, TaskEnd end) const {
    if (delivery.job().has_ties) [[unlikely]] {
      // A success is stored as the work ends. A backend that refused it takes no failure either.
      const bool is_refused = end == TaskEnd::Failed && delivery.work.end == WorkEnd::BackendError;
      if (end != TaskEnd::Succeeded && !is_refused) port.report_end(delivery, end);
    } else if constexpr (port.kIsObserved) {
      const auto state = app_.rules_of(delivery).results.state_after(end);
      if (state) port.note(FactKind::Stored, delivery, {.state = *state});
    }
  }

  /// True if a fault strikes after a retry's publish, in which case `Step` follows it.
  template <class Step>
  [[nodiscard]] bool pauses_before_report(auto port, Delivery& delivery, TaskEnd end) const {
    if (end != TaskEnd::Retried || !port.pauses_at(Point::AfterRetryPublish, delivery)) return false;
    step_after_fault<Step>(port, delivery);
    return true;
  }

  /// The same before a late answer.
  template <class Step>
  [[nodiscard]] bool pauses_before_answer(auto port, Delivery& delivery) const {
    if (!port.watches_points() || !delivery.has_run || !app_.rules_of(delivery).acks_late ||
        !port.pauses_at(Point::BeforeAck, delivery))
      return false;
    step_after_fault<Step>(port, delivery);
    return true;
  }

  /// From the end of a task until its pool has the result. A retry is in its queue before the old message is
  /// acked.
  [[nodiscard]] Time time_to_result(auto port, TaskEnd end) const {
    const Costs& costs = *spec_.costs;
    const Time gap = later(port.cost(costs, Cost::JobGap) - costs.of(Cost::HandOver), Time{});
    if (end != TaskEnd::Retried) return gap;
    return gap + later(retry_sent_ - port.now(), Time{});
  }

  /// The main process has learnt how the task ended.
  void settle(auto port, Delivery& delivery, TaskEnd end) {
    const TaskRules& task = app_.rules_of(delivery);
    delivery.timer = 0;
    if (!task.acks_late) return port.let_go(delivery);
    if (escapes(delivery, end)) [[unlikely]] {
      return port.abandon(delivery, Reason::ResultNotStored);
    }
    delivery.verdict = task.verdict_on(end);
    owed_.push_back(delivery);
  }

  /// Storing the failure fails too. Only a pool with children catches that exception, and answers for the
  /// task.
  [[nodiscard]] bool escapes(const Delivery& delivery, TaskEnd end) const {
    return end == TaskEnd::Failed && delivery.work.end == WorkEnd::BackendError && !app_.pool->has_children;
  }

  /// Ends the task, with no answer for it.
  void cancel(auto port, Delivery& delivery, Reason reason) const {
    if (delivery.has_run && app_.release.cancelled_task_is_retry)
      port.note(FactKind::Stored, delivery, {.state = TaskState::Retry});
    port.abandon(delivery, reason);
  }

 private:
  template <class Step>
  [[gnu::noinline, gnu::cold]] static void step_after_fault(auto port, Delivery& delivery) {
    port.soon(port.now(), Step{&delivery, port.new_timer(delivery)});
  }

  [[gnu::noinline]] TaskEnd conclude_failure(auto port, Delivery& delivery) {
    switch (delivery.work.end) {
      case WorkEnd::Retry:
        if (!has_retries_left(delivery)) return fail(port, delivery, Reason::RetriesUsedUp, TaskEnd::Failed);
        return retry(port, delivery, requested_delay(port, delivery), Reason::RetryRequested);
      // These two are raised outside the task's code, where no retry can catch them.
      case WorkEnd::BackendError: return fail(port, delivery, Reason::ResultNotStored, TaskEnd::Failed);
      case WorkEnd::NotPublished: return fail(port, delivery, Reason::NotPublished, TaskEnd::Failed);
      case WorkEnd::Requeue:
        return raise(port, delivery, Raised::Reject, Reason::RequeueRequested, TaskEnd::Requeued);
      case WorkEnd::Reject:
        return raise(port, delivery, Raised::Reject, Reason::RejectRequested, TaskEnd::Rejected);
      case WorkEnd::Quarantine: return fail(port, delivery, Reason::Quarantined, TaskEnd::Quarantined);
      default:
        if (const workload::Failure* failure = port.failure_of(delivery);
            failure != nullptr && !failure->autoretry)
          return fail(port, delivery, Reason::Raised, TaskEnd::Failed);
        return raise(port, delivery, Raised::OwnException, Reason::Raised, TaskEnd::Failed);
    }
  }

  [[nodiscard]] bool is_deduplicated(auto port, const Delivery& delivery) const {
    const Time stored = port.success_stored(delivery);
    return stored != -kNever && port.now() - stored < app_.rules_of(delivery).results.deduplicates_for;
  }

  /// A retry for a lock or a chord has no failure behind it, and states no delay.
  [[nodiscard]] Time requested_delay(auto port, const Delivery& delivery) const {
    const RetryRules& rules = app_.rules_of(delivery).retry;
    const workload::Failure* const failure = port.failure_of(delivery);
    return failure != nullptr ? rules.delay_after(*failure, delivery.envelope.retries) : rules.delay;
  }

  static TaskEnd fail(auto port, Delivery& delivery, Reason reason, TaskEnd end) {
    port.end_work(delivery, reason == Reason::SoftTimeLimit ? Outcome::Timeout : Outcome::Failed, reason);
    return end;
  }

  /// With its retries used up, `autoretry_for` raises the exception again.
  [[gnu::noinline]] TaskEnd raise(auto port, Delivery& delivery, Raised raised, Reason reason, TaskEnd end) {
    const RetryRules& rules = app_.rules_of(delivery).retry;
    if (!rules.follows(raised)) return fail(port, delivery, reason, end);
    if (has_retries_left(delivery))
      return retry(port, delivery, backoff(port, delivery, rules),
                   raised == Raised::SoftTimeLimit ? reason : Reason::RetryRequested);
    return fail(port, delivery, raised == Raised::OwnException ? Reason::RetriesUsedUp : reason, end);
  }

  [[nodiscard]] bool has_retries_left(const Delivery& delivery) const {
    return delivery.envelope.retries < app_.rules_of(delivery).retry.most;
  }

  /// Jitter draws a whole number of seconds.
  static Time backoff(auto port, const Delivery& delivery, const RetryRules& rules) {
    const Time most = rules.delay_after_exception(delivery.envelope.retries);
    if (!rules.has_jitter) return most;
    return static_cast<Time::rep>(port.backoff_draws(delivery).up_to(static_cast<std::uint64_t>(most / 1s))) *
           1s;
  }

  [[gnu::noinline]] TaskEnd retry(auto port, Delivery& delivery, Time countdown, Reason reason) {
    Envelope next = delivery.envelope;
    if (const QueueId other = port.description().scenario.tasks[delivery.job().task].retry_queue;
        other != kNone)
      next.queue = other;
    const bool trips_over_expiry = delivery.job().expires != kNever && !app_.release.retries_expiring_tasks;
    const Time refused_for = port.refused_for(delivery.worker);
    const bool gives_up = refused_for > app_.rules->publish_patience;
    // A delay in the broker cannot be shorter than a second.
    const bool is_too_short =
        countdown > 0s && countdown < 1s && port.description().queues[next.queue].holds_delays;
    if (trips_over_expiry || gives_up || is_too_short)
      return fail(port, delivery, Reason::RetryNotPublished, TaskEnd::RetryNotPublished);
    ++next.retries;
    next.eta = countdown > 0s ? port.now() + countdown : -kNever;
    delivery.job().last_return = Reason::RetryPublish;
    port.note(FactKind::RetryPublished, delivery, {.until = port.now() + countdown});
    port.end_work(delivery, Outcome::Retry, reason);
    const Time waits = refused_for + port.connect_to_publish(delivery);
    retry_sent_ = port.now() + waits + spec_.costs->of(Cost::PublishToQueue);
    port.publish(next, Reason::RetryPublish, waits + port.round_trip() / 2);
    return TaskEnd::Retried;
  }

  const WorkerSpec& spec_;
  const App& app_;
  Inbox& inbox_;
  Memory& memory_;
  List<Delivery> owed_;
  Time retry_sent_{};  // When the last retry will be in its queue.
};

}  // namespace acksim::celery
