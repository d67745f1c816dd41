#include "validation/import/events/report.hpp"

namespace acksim::validation {

Step step_of_exception(std::string_view exception, std::string_view traceback) {
  const std::string_view type = exception.substr(0, exception.find('('));
  // The pool wraps its own two exceptions, so that only the traceback tells them apart.
  if (type == "ExceptionWithTraceback")
    return traceback.find("TimeLimitExceeded") != std::string_view::npos ? Step::HardLimit : Step::Killed;
  if (type.ends_with("WorkerLostError")) return Step::Killed;
  if (type.ends_with("SoftTimeLimitExceeded")) return Step::SoftLimit;
  return type.ends_with("TimeLimitExceeded") ? Step::HardLimit : Step::Failed;
}

std::optional<Step> step_of(const EventType& event) {
  const std::string_view type = event.type;
  if (type == "task-sent") return Step::Sent;
  if (type == "task-received") return Step::Received;
  if (type == "task-started") return Step::Started;
  if (type == "task-succeeded") return Step::Succeeded;
  if (type == "task-retried") return Step::Retried;
  if (type == "task-failed") return step_of_exception(event.exception, event.traceback);
  // Celery requeues by itself only after it has lost the child.
  if (type == "task-rejected") return event.requeue ? Step::Killed : Step::Failed;
  if (type == "task-cancelled") return Step::Killed;
  if (type == "task-revoked") {
    if (event.terminated) return Step::Killed;
    return event.expired ? Step::Expired : Step::Revoked;
  }
  if (type == "worker-online") return Step::WorkerUp;
  if (type == "worker-heartbeat") return Step::WorkerAlive;
  if (type == "worker-offline") return Step::WorkerLeaving;
  return std::nullopt;
}

void end_row(DraftRow& row, Step step, double time) {
  switch (step) {
    case Step::Succeeded: row.outcome = Outcome::Ok; break;
    case Step::Retried: row.outcome = Outcome::Retry; break;
    case Step::SoftLimit:
    case Step::HardLimit: row.outcome = Outcome::Timeout; break;
    case Step::Killed: row.outcome = Outcome::Killed; break;
    default: row.outcome = Outcome::Failed; break;
  }
  row.finished = step == Step::Killed || step == Step::HardLimit ? kAbsent : time;
}

}  // namespace acksim::validation
