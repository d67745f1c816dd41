#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "validation/import/draft.hpp"

namespace acksim::validation {

/// What Celery says of a task, in an event or in a line of its log.
enum class Step : std::uint8_t {
  Sent,
  Received,
  Started,
  Succeeded,
  Retried,
  Failed,
  SoftLimit,
  HardLimit,
  Killed,
  Expired,
  Revoked,
  WorkerUp,  // These three are about no task.
  WorkerAlive,
  WorkerLeaving,  // Its shutdown begins. It sends no event after that, though its tasks may still finish.
};

/// One report. Arguments, results and tracebacks never get this far.
struct Report {
  Step step{};
  std::string_view id;
  std::string_view task;
  std::string_view queue;
  std::string_view worker;
  std::optional<std::uint32_t> retries;
  double time = kAbsent;
  double arrived = kAbsent;  // At the recorder, by its clock.
  double runtime = kAbsent;
  double eta = kAbsent;
  double countdown = kAbsent;  // Of a retry, as a log states it.
};

/// The fields of an event that decide its step.
struct EventType {
  std::string_view type;  // "task-failed"
  std::string_view exception;
  std::string_view traceback;
  bool requeue = false;
  bool terminated = false;
  bool expired = false;
};

/// None for an event that tells nothing of executions.
std::optional<Step> step_of(const EventType& event);

/// How an execution that raised this exception ended.
Step step_of_exception(std::string_view exception, std::string_view traceback = {});

/// Sets the outcome and the finish of a row from the step that ended it.
void end_row(DraftRow& row, Step step, double time);

/// Pieces reports together into executions. Celery numbers no attempt, so a start is paired with the
/// receipt before it and the ending after it on the same worker.
class TaskEvents {
 public:
  explicit TaskEvents(Draft& draft) : draft_(draft) {}

  void add(const Report& report);
  /// Adds the rows to the draft.
  void finish();
  Draft& draft() { return draft_; }

 private:
  struct Event {
    std::uint32_t id;
    std::uint32_t host;
    std::uint32_t retries;
    Step step;
    double time;
    double runtime_or_eta;
    double countdown;
  };
  struct Labels {
    TaskId task = kNone;
    QueueId queue = kNone;
  };
  /// A worker or a publisher.
  struct Host {
    double least_lag = kAbsent;      // Of the recorder's clock behind this one.
    std::map<double, Step> changes;  // When it came up, and when it began to leave.
    double last_seen = kAbsent;
    double shift = 0;  // What its times are corrected by; `changes` keeps them as they came.
    bool beats = false;
  };
  class History;

  void align_clocks();
  /// For an execution that has no ending: kills it, or notes until when it is known to have run.
  void settle_open(DraftRow& row, const Host& host) const;

  Draft& draft_;
  NameTable host_names_;
  std::vector<Host> hosts_;
  std::vector<Labels> labels_;  // By id.
  std::vector<Event> events_;
  double end_ = kAbsent;
};

}  // namespace acksim::validation
