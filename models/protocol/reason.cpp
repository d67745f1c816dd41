#include "models/protocol/reason.hpp"

namespace acksim {

// A table, kept as a switch so that the compiler finds a missing row.
// NOLINTNEXTLINE(readability-function-size)
ReasonText text_of(Reason reason) {
  using enum Reason;
  switch (reason) {
    case None: break;

    case FirstPublish: return {"first_publish", "it was published", ""};
    case RetryPublish: return {"retry_publish", "a retry publishes a new message", "max_retries"};
    case DeadLettered:
      return {"dead_lettered", "another queue dead-lettered it", "x-dead-letter-routing-key"};
    case DelayOver: return {"delay_over", "its delay in the broker was over", "exchange_type"};
    case PublishHeld: return {"publish_held", "the broker was taking no messages", "faults"};
    case PublishedAgain:
      return {"published_again", "the broker went down before its publisher had the confirm",
              "publisher.retries_for"};
    case RolledBack:
      return {"rolled_back", "the broker was killed, and came back with what it had last written to disk",
              "faults"};

    case Scheduled: return {"scheduled", "a scheduler found it due", "arrivals.schedule"};
    case FirstStep: return {"first_step", "it is the first step of its workflow", "steps"};
    case NextStep: return {"next_step", "it is the next step of the chain", "steps"};
    case CalledInTask:
      return {"called_in_task", "a task's body publishes it each time that it runs", "publishes"};
    case Linked: return {"linked", "a link is published after each success", "link"};
    case ErrorLinked: return {"error_linked", "an error link is published after a failure", "link_error"};
    case ChordComplete: return {"chord_complete", "the whole header of the chord has succeeded", "steps"};
    case ChordFailed: return {"chord_failed", "a task in the header of the chord has failed", "link_error"};
    case PollsChord:
      return {"polls_chord", "this result backend has no counter for chords, so a task polls it",
              "result_backend"};
    case PublishesItself: return {"publishes_itself", "each of its messages leads to another", "publishes"};
    case StepUnsuccessful: return {"step_unsuccessful", "one of its messages did not succeed", ""};

    case LockSkips: return {"lock_skips", "a task that finds its lock held returns at once", "lock"};
    case LockRetries: return {"lock_retries", "a task that finds its lock held retries", "lock"};
    case LockWaits: return {"lock_waits", "a task that finds its lock held waits in its slot", "lock"};
    case LockDropsPublish:
      return {"lock_drops_publish", "nothing is published while its lock is held", "lock"};

    case Countdown:
      return {"countdown", "the worker holds a countdown, unacked, until it is due", "countdown"};
    case BrokerDelay:
      return {"broker_delay", "the broker holds the whole seconds of a countdown", "exchange_type"};
    case BackoffPolicy:
      return {"backoff_policy", "the backoff policy hides it after a reject", "backoff_policy"};
    case RequeueHides: return {"requeue_hides", "a requeue hides it for one long poll", "wait_time_seconds"};
    case RateLimit: return {"rate_limit", "the task's rate limit had no token left", "rate_limit"};
    case TimersPiledUp:
      return {"timers_piled_up",
              "the timers of the rate limit had piled up, and the worker's loop slept past the token",
              "rate_limit"};
    case ResourceBusy: return {"resource_busy", "others held the lock", "capacity"};
    case PoolFull: return {"pool_full", "other processes held every connection of the pool", "capacity"};
    case RateSpent: return {"rate_spent", "the calls of all workers had used up a resource's rate", "rate"};
    case ResourceDown: return {"resource_down", "a resource that it needs was down", "outages"};
    case ResourceSlow: return {"resource_slow", "a resource that it needs was slow", "outages"};

    case Raised: return {"raised", "it raised an exception", ""};
    case RetryRequested: return {"retry_requested", "it asked for a retry", "max_retries"};
    case RetriesUsedUp: return {"retries_used_up", "its retries were used up", "max_retries"};
    case RetryNotPublished: return {"retry_not_published", "its retry could not be published", ""};
    case NotPublished:
      return {"not_published", "the broker refused the connection for a task that it was to publish", ""};
    case ResultNotStored:
      return {"result_not_stored", "the result backend failed after the work was done", "result_backend"};
    case RequeueRequested: return {"requeue_requested", "it rejected its message with requeue", ""};
    case RejectRequested: return {"reject_requested", "it rejected its message without requeue", ""};
    case Quarantined:
      return {"quarantined", "the quarantine allows it no more executions", "quarantine_after"};
    case SoftTimeLimit: return {"soft_time_limit", "it passed its soft time limit", "task_soft_time_limit"};
    case HardTimeLimit: return {"hard_time_limit", "it passed its hard time limit", "task_time_limit"};
    case ChildKilled: return {"child_killed", "the child that ran it died", ""};
    case WorkerKilled: return {"worker_killed", "the worker was killed", ""};
    case ColdShutdown:
      return {"cold_shutdown", "a cold shutdown ends running tasks", "worker_soft_shutdown_timeout"};
    case CancelledOnConnectionLoss:
      return {"cancelled_on_connection_loss",
              "the worker cancels late-ack tasks when it loses its connection",
              "worker_cancel_long_running_tasks_on_connection_loss"};

    case AutoAck: return {"auto_ack", "with auto ack the broker forgets a message as it sends it", "ack"};
    case EarlyAck: return {"early_ack", "an early ack goes out as the work starts", ""};
    case LateAck: return {"late_ack", "a late ack goes out when the work is over", ""};
    case BatchAck: return {"batch_ack", "acks go out in batches", "ack_batch"};
    case AckOnRetry: return {"ack_on_retry", "its retry is a new message", ""};
    case AckOnFailure:
      return {"ack_on_failure", "a failed task is acked like any other", "task_acks_on_failure_or_timeout"};
    case AckOnWorkerLost:
      return {"ack_on_worker_lost", "Celery acks a task whose child has died", "task_reject_on_worker_lost"};
    case RejectOnWorkerLost:
      return {"reject_on_worker_lost", "the child that ran it died, which Celery does not count as a retry",
              "task_reject_on_worker_lost"};
    case NoAckOnFailure:
      return {"no_ack_on_failure", "the task failed, and failures are not acked",
              "task_acks_on_failure_or_timeout"};
    case RequeueOnTimeLimit:
      return {"requeue_on_time_limit",
              "it passed its hard time limit, which Celery does not count as a retry",
              "task_acks_on_failure_or_timeout"};
    case ExpiredInWorker: return {"expired_in_worker", "it had expired when its turn came", "expires"};
    case AlreadySucceeded:
      return {"already_succeeded", "the result backend held its success",
              "worker_deduplicate_successful_tasks"};

    case SocketClosed: return {"socket_closed", "the worker's socket closed", ""};
    case ChannelClosed: return {"channel_closed", "the worker closed its channel", ""};
    case ConnectionCut: return {"connection_cut", "the connection was cut", ""};
    case BrokerDown: return {"broker_down", "the broker went down", "faults"};
    case ConsumerTimeout:
      return {"consumer_timeout", "a delivery stayed unacked past the consumer timeout", "consumer_timeout"};
    case MissedHeartbeats: return {"missed_heartbeats", "its heartbeats stopped coming", "heartbeat"};
    case HeartbeatsUnread:
      return {"heartbeats_unread",
              "a full pool kept the worker from reading the broker's heartbeats, so it hung up",
              "broker_heartbeat"};
    case VisibilityTimeout:
      return {"visibility_timeout", "it stayed unacked past the visibility timeout", "visibility_timeout"};
    case GlobalQosOnQuorum:
      return {"global_qos_on_quorum", "a quorum queue refuses a consumer with global qos", "type"};
    case TransientQueue:
      return {"transient_queue", "the broker refuses a queue that is neither durable nor exclusive",
              "control_queue_exclusive"};

    case Rejected: return {"rejected", "the worker rejected it", ""};
    case Expired: return {"expired", "its time to live ran out while it was ready", "x-message-ttl"};
    case MaxLength: return {"max_length", "it was the oldest in a full queue", "x-max-length"};
    case PublishRefused: return {"publish_refused", "the queue was full", "x-overflow"};
    case DeliveryLimit: return {"delivery_limit", "it passed the delivery limit", "x-delivery-limit"};
    case DeadLetterCycle:
      return {"dead_letter_cycle", "RabbitMQ discards what is dead-lettered in a circle with no reject in it",
              "x-dead-letter-routing-key"};
    case StalePop:
      return {"stale_pop", "a pop took it off the list, and the worker died before entering it as unacked",
              ""};
    case CutPop:
      return {"cut_pop",
              "a pop took it off the list, and the connection was lost before the worker had entered it as "
              "unacked",
              ""};

    case PublishFailed:
      return {"publish_failed", "the broker was down for longer than its publisher tries",
              "publisher.retries_for"};
    case NeverArrived:
      return {"never_arrived",
              "it was on its way when the broker went down, and its publisher waits for no confirm",
              "publisher.confirms"};
    case NeverWritten:
      return {"never_written",
              "its publisher waits for no confirm, so the queue had not written it to disk when the broker "
              "was killed",
              "publisher.confirms"};
    case NotDurable: return {"not_durable", "the broker went down, and its queue is not durable", "durable"};
    case NotPersistent:
      return {"not_persistent", "the broker went down, and the message is not persistent",
              "publisher.persistent"};
    case NotSaved:
      return {"not_saved", "the broker went down, and had not saved it to disk", "broker.persistence"};

    case Fault: return {"fault", "the scenario has a fault there", "faults"};
    case Crash: return {"crash", "a task crashed it", ""};
    case GraceOver: return {"grace_over", "its grace period was over", "grace"};
    case Deploy: return {"deploy", "a deploy replaced it", "deploys"};
    case Autoscaler: return {"autoscaler", "the autoscaler decided so", "autoscale"};
    case Eviction: return {"eviction", "its node was to go", "notice"};
    case Restart: return {"restart", "it was restarted", "restart_after"};
    case WarmShutdown: return {"warm_shutdown", "a warm shutdown takes no more messages", ""};
    case SoftShutdown:
      return {"soft_shutdown", "a soft shutdown waits before it ends running tasks",
              "worker_soft_shutdown_timeout"};
    case MaxTasksPerChild:
      return {"max_tasks_per_child", "the child had run its share of tasks", "worker_max_tasks_per_child"};
    case MaxMemoryPerChild:
      return {"max_memory_per_child", "the child had grown past its share of memory",
              "worker_max_memory_per_child"};
    case OutOfMemory: return {"out_of_memory", "the worker passed its limit of memory", "memory.limit"};

    case DelayQueue: return {"delay_queue", "a queue of its own holds it until it is due", "delays"};
    case RetryInProcess:
      return {"retry_in_process", "the consumer tries it again in the same slot", "immediate_retries"};
    case RedeliveryFails:
      return {"redelivery_fails", "a redelivery counts as a failed attempt", "redelivery_fails"};
    case MovedToErrorQueue:
      return {"moved_to_error_queue", "the consumer gave up, and published a copy there", "error_queue"};
    case ShutdownTimeout:
      return {"shutdown_timeout", "the graceful stop ran out of time", "shutdown_timeout"};
    case ExitAtTimeLimit:
      return {"exit_at_time_limit", "the process kills itself when a job passes the time limit",
              "time_limit"};
  }
  return {};
}

}  // namespace acksim
