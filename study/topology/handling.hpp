#pragma once

#include <cstdint>
#include <string>

#include "models/contract/description.hpp"

// What follows from the rules of a group of workers, for reasoning without a run.
namespace acksim::topology {

bool consumes(const WorkerGroup& group, QueueId queue);

/// Whether any worker takes from the queue.
bool is_consumed(const Scenario& scenario, QueueId queue);

/// Whether the failure kills the process that runs it, or the whole worker.
bool is_crash(const workload::Failure& failure);

/// The executions that one worker may start a second; infinite without a rate limit.
double rate_limit_of(const TaskRules& task);

/// What would make the broker accept the queues that the group declares for itself. Empty if it does.
std::string transient_queue_remedy(const Description& description, std::uint32_t group);

/// What becomes of a message after an execution that went wrong.
enum class FailureOutcome : std::uint8_t {
  Acked,
  Retried,   // A new message follows, unless the retries are used up.
  Nacked,    // It goes back to its queue, which may not count that toward its delivery limit.
  Returned,  // It goes back in a way that always counts.
  Rejected,  // Without requeue, so it is dead-lettered.
};

/// When the worker learns of this end of the task.
FailureOutcome outcome_of(TaskEnd end, const WorkerRules& group, TaskId task);

/// A reject that the task's retries catch takes effect once they are used up, so the outcome depends on how
/// many have gone before. The default asks what happens in the end.
FailureOutcome outcome_of(const workload::Failure& failure, const WorkerRules& group, TaskId task,
                          std::int64_t retries = kUnlimited - 1);

FailureOutcome outcome_of_time_limit(const WorkerRules& group, TaskId task);

/// Whether the outcome brings the message back to its queue and counts toward the delivery limit.
bool counts_as_delivery(FailureOutcome outcome, const QueueRules& queue);

/// Whether any work can be computing, and not a sleep.
bool has_cpu(const Scenario& scenario);

}  // namespace acksim::topology
