#pragma once

#include "models/frameworks/celery/app.hpp"
#include "models/protocol/fact.hpp"

namespace acksim::celery {

/// What Celery does inside a child when the task's own code has returned or raised.
template <class Port>
class TaskTracer {
 public:
  TaskTracer(Port& port, const App& app) : port_(port), app_(app) {}

  /// The work must not have ended in a crash.
  TaskEnd conclude(Delivery& delivery) {
    const TaskOptions& options = *app_.policy_of(delivery).options;
    switch (delivery.work.end) {
      case WorkEnd::Done: port_.end_work(delivery, Outcome::Ok, Reason::None); return TaskEnd::Succeeded;
      case WorkEnd::Retry:
        if (!has_retries_left(delivery)) return fail(delivery, Reason::RetriesUsedUp, TaskEnd::Failed);
        return retry(delivery, port_.stated_countdown(delivery).value_or(options.default_retry_delay));
      case WorkEnd::Requeue:
        return raise(delivery, Raised::Reject, Reason::RequeueRequested, TaskEnd::Requeued);
      case WorkEnd::Reject:
        return raise(delivery, Raised::Reject, Reason::RejectRequested, TaskEnd::Rejected);
      case WorkEnd::Quarantine: return fail(delivery, Reason::Quarantined, TaskEnd::Quarantined);
      default: return raise(delivery, Raised::OwnException, Reason::Raised, TaskEnd::Failed);
    }
  }

  TaskEnd raise_soft_limit(Delivery& delivery) {
    return raise(delivery, Raised::SoftTimeLimit, Reason::SoftTimeLimit, TaskEnd::Failed);
  }

 private:
  static constexpr Time kPublishPatience = 600ms;

  /// With its retries used up, `autoretry_for` raises the exception again.
  [[gnu::noinline]] TaskEnd raise(Delivery& delivery, Raised raised, Reason reason, TaskEnd end) {
    const TaskOptions& options = *app_.policy_of(delivery).options;
    if (!autoretries(options, raised)) return fail(delivery, reason, end);
    if (has_retries_left(delivery))
      return retry(delivery, backoff(delivery, options),
                   raised == Raised::SoftTimeLimit ? reason : Reason::RetryRequested);
    return fail(delivery, raised == Raised::OwnException ? Reason::RetriesUsedUp : reason, end);
  }

  TaskEnd fail(Delivery& delivery, Reason reason, TaskEnd end) {
    port_.end_work(delivery, reason == Reason::SoftTimeLimit ? Outcome::Timeout : Outcome::Failed, reason);
    return end;
  }

  [[nodiscard]] bool has_retries_left(const Delivery& delivery) const {
    return delivery.envelope.retries < app_.policy_of(delivery).options->max_retries;
  }

  /// Jitter draws a whole number of seconds.
  Time backoff(const Delivery& delivery, const TaskOptions& options) {
    const Time most = autoretry_delay(options, delivery.envelope.retries);
    if (options.retry_backoff == 0 || !options.retry_jitter) return most;
    return static_cast<Time::rep>(
               port_.backoff_draws(delivery).up_to(static_cast<std::uint64_t>(most / 1s))) *
           1s;
  }

  [[gnu::noinline]] TaskEnd retry(Delivery& delivery, Time countdown,
                                  Reason reason = Reason::RetryRequested) {
    Envelope next = delivery.envelope;
    const bool trips_over_expiry = delivery.job().expires != kNever && !app_.release.retries_expiring_tasks;
    const Time refused_for = port_.refused_for(delivery.worker);
    const bool gives_up = refused_for > kPublishPatience && !app_.release.retry_waits_for_broker;
    // A delay in the broker cannot be shorter than a second.
    const bool is_too_short =
        countdown > 0s && countdown < 1s && port_.layout().route(next.queue).delays_in_broker;
    if (trips_over_expiry || gives_up || is_too_short) {
      return fail(delivery, Reason::RetryNotPublished, TaskEnd::RetryNotPublished);
    }
    ++next.retries;
    next.eta = countdown > 0s ? port_.now() + countdown : -kNever;
    delivery.job().last_return = Reason::RetryPublish;
    port_.note(FactKind::RetryPublished, delivery, {.until = port_.now() + countdown});
    port_.end_work(delivery, Outcome::Retry, reason);
    port_.publish(next, Reason::RetryPublish, refused_for + app_.transport.round_trip / 2);
    return TaskEnd::Retried;
  }

  Port& port_;
  const App& app_;
};

}  // namespace acksim::celery
