#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "validation/import/traces/draft.hpp"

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
  std::string_view parent;  // The id of the task that published it.
  std::string_view task;
  std::string_view queue;
  std::string_view worker;
  std::optional<std::uint32_t> retries;
  double time = kAbsent;
  double arrived = kAbsent;  // At the recorder, by its clock.
  double runtime = kAbsent;
  double eta = kAbsent;
  double expires = kAbsent;
  double countdown = kAbsent;  // Of a retry, as a log states it.
  double processed = kAbsent;  // The tasks that a heartbeat counts.
  bool is_idle = false;        // A heartbeat counts no active task.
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

}  // namespace acksim::validation
