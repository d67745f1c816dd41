#pragma once

#include "models/celery/app.hpp"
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
        return retry(delivery, port_.stated_countdown(delivery).value_or(options.default_retry_delay));
      case WorkEnd::Requeue: return fail(delivery, Reason::RequeueRequested, TaskEnd::Requeued);
      case WorkEnd::Reject: return fail(delivery, Reason::RejectRequested, TaskEnd::Rejected);
      case WorkEnd::Quarantine: return fail(delivery, Reason::Quarantined, TaskEnd::Quarantined);
      default: break;
    }
    return options.autoretry ? retry(delivery, backoff(delivery, options))
                             : fail(delivery, Reason::Raised, TaskEnd::Failed);
  }

 private:
  static constexpr Time kPublishPatience = 600ms;

  TaskEnd fail(Delivery& delivery, Reason reason, TaskEnd end) {
    port_.end_work(delivery, Outcome::Failed, reason);
    return end;
  }

  /// Jitter draws a whole number of seconds.
  Time backoff(const Delivery& delivery, const TaskOptions& options) {
    const Time most = autoretry_delay(options, delivery.envelope.retries);
    if (options.retry_backoff == 0 || !options.retry_jitter) return most;
    return static_cast<Time::rep>(
               port_.backoff_draws(delivery).up_to(static_cast<std::uint64_t>(most / 1s))) *
           1s;
  }

  [[gnu::noinline]] TaskEnd retry(Delivery& delivery, Time countdown) {
    Envelope next = delivery.envelope;
    if (next.retries >= app_.policy_of(delivery).options->max_retries) {
      return fail(delivery, Reason::RetriesUsedUp, TaskEnd::Failed);
    }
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
    port_.end_work(delivery, Outcome::Retry, Reason::RetryRequested);
    port_.publish(next, Reason::RetryPublish, refused_for + app_.transport.round_trip / 2);
    return TaskEnd::Retried;
  }

  Port& port_;
  const App& app_;
};

}  // namespace acksim::celery
