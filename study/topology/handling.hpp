#pragma once

#include <cstdint>

#include "models/contract/kinds.hpp"
#include "models/settings/scenario.hpp"

// What the settings say about how a group of workers treats a task, for reasoning without a run.
namespace acksim::topology {

inline bool is_celery(const WorkerGroup& group) { return group.kind->key() == "celery"; }

bool consumes(const WorkerGroup& group, QueueId queue);

/// Whether any worker takes from the queue.
bool is_consumed(const Scenario& scenario, QueueId queue);

/// Whether the failure kills the process that runs it, or the whole worker.
bool is_crash(const workload::Failure& failure);

/// How many workers the group can have at one time, and how few while it has work.
std::int64_t most_workers(const WorkerGroup& group);
std::int64_t fewest_workers(const WorkerGroup& group);

/// Whether the broker keeps the message until the work is over.
bool acks_late(const Task& task, const WorkerGroup& group);

/// Whether the broker ever waits for an ack from the group.
bool acks_at_all(const WorkerGroup& group);

/// Whether the work keeps a plain consumer from serving its socket.
bool is_blocking(const WorkerGroup& group);

/// The most unacked messages that one worker holds from this queue; may be kUnlimited.
std::int64_t window_on(const Scenario& scenario, const WorkerGroup& group, QueueId queue);

/// Whether one window covers all of a worker's queues.
bool shares_window(const Scenario& scenario, const WorkerGroup& group);

/// Whether the broker closes the group's connections for asking for global qos on this queue.
bool is_refused(const Scenario& scenario, const WorkerGroup& group, QueueId queue);

/// How often a message may return to the queue; may be kUnlimited.
std::int64_t delivery_limit_of(const Scenario& scenario, QueueId queue);

/// The executions that one worker may start a second; infinite without a rate limit.
double rate_limit_of(const Task& task, const WorkerGroup& group);

/// When the first of the time limits ends an execution; kNever without one.
Time time_limit_of(const Task& task, const WorkerGroup& group);

/// What would make the broker accept a Celery worker's control and event queues. Empty if it does.
std::string transient_queue_remedy(const Scenario& scenario, const WorkerGroup& group);

/// What becomes of a message after an execution that went wrong.
enum class Sequel : std::uint8_t {
  Gone,        // It was acked.
  Retry,       // A new message follows, unless the retries are used up.
  Nack,        // The worker hands it back.
  Return,      // It goes back in a way that always counts toward a delivery limit.
  DeadLetter,  // It is rejected without requeue.
};

/// A Reject that `autoretry_for` catches takes effect once the retries are used up, so it depends on how many
/// have gone before. The default asks what happens in the end.
Sequel sequel_of(workload::FailureKind kind, const Task& task, const WorkerGroup& group,
                 std::int64_t retries = kUnlimited - 1);

Sequel sequel_of_quarantine(const Task& task, const WorkerGroup& group);

/// After an exception that is not retried, or whose retries are used up.
Sequel sequel_of_giving_up(const Task& task, const WorkerGroup& group);

Sequel sequel_of_time_limit(const Task& task, const WorkerGroup& group);

/// How often a message may come back to the queue by a Nack or a Return; may be kUnlimited.
std::int64_t most_returns(const Scenario& scenario, QueueId queue, Sequel sequel);

/// The longest delay of the retry that follows this failure when `retries` have gone before.
Time retry_delay_of(const workload::Failure& failure, const Task& task, std::int64_t retries);

}  // namespace acksim::topology
