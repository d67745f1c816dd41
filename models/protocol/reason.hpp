#pragma once

#include <cstdint>
#include <string_view>

namespace acksim {

/// The setting or rule behind a fact.
enum class Reason : std::uint8_t {
  None,

  // Why a message entered a queue.
  FirstPublish,
  RetryPublish,
  DeadLettered,
  DelayOver,
  PublishHeld,
  PublishedAgain,
  RolledBack,

  // Why a task or a workflow published a message.
  Scheduled,
  FirstStep,
  NextStep,
  CalledInTask,
  Linked,
  ErrorLinked,
  ChordComplete,
  ChordFailed,
  PollsChord,
  PublishesItself,

  // Why a workflow broke off, besides how an execution ended.
  StepUnsuccessful,

  // What follows when a lock by key is held.
  LockSkips,
  LockRetries,
  LockWaits,
  LockDropsPublish,

  // Why a message waits without a slot being the cause.
  Countdown,
  BrokerDelay,
  BackoffPolicy,
  RequeueHides,
  RateLimit,
  TimersPiledUp,
  ResourceBusy,
  PoolFull,
  RateSpent,
  ResourceDown,
  ResourceSlow,

  // Why an execution ended badly.
  Raised,
  RetryRequested,
  RetriesUsedUp,
  RetryNotPublished,
  NotPublished,
  ResultNotStored,
  RequeueRequested,
  RejectRequested,
  Quarantined,
  SoftTimeLimit,
  HardTimeLimit,
  ChildKilled,
  WorkerKilled,
  ColdShutdown,
  CancelledOnConnectionLoss,

  // Why the worker acked or rejected.
  AutoAck,
  EarlyAck,
  LateAck,
  BatchAck,
  AckOnRetry,
  AckOnFailure,
  AckOnWorkerLost,
  RejectOnWorkerLost,
  NoAckOnFailure,
  RequeueOnTimeLimit,
  ExpiredInWorker,
  AlreadySucceeded,

  // Why the broker took a message back, or a channel ended.
  SocketClosed,
  ChannelClosed,
  ConnectionCut,
  BrokerDown,
  ConsumerTimeout,
  MissedHeartbeats,
  HeartbeatsUnread,
  VisibilityTimeout,
  GlobalQosOnQuorum,
  TransientQueue,

  // Why the broker let a message go.
  Rejected,
  Expired,
  MaxLength,
  PublishRefused,
  DeliveryLimit,
  DeadLetterCycle,
  StalePop,
  CutPop,

  // Why an outage of the broker cost a message.
  PublishFailed,
  NeverArrived,
  NeverWritten,
  NotDurable,
  NotPersistent,
  NotSaved,

  // Why a worker was signalled, came or went.
  Fault,
  Crash,
  GraceOver,
  Deploy,
  Autoscaler,
  Eviction,
  Restart,
  WarmShutdown,
  SoftShutdown,
  MaxTasksPerChild,
  MaxMemoryPerChild,
  OutOfMemory,

  // What a client library does.
  DelayQueue,
  RetryInProcess,
  RedeliveryFails,
  MovedToErrorQueue,
  ShutdownTimeout,
  ExitAtTimeLimit,
};

struct ReasonText {
  std::string_view key;      // "ack_on_worker_lost"
  std::string_view clause;   // Reads on from "because": "Celery acks a task whose child has died".
  std::string_view setting;  // The setting that decides it, if any: "task_reject_on_worker_lost".
};

ReasonText text_of(Reason reason);

/// An execution that ends for such a reason has raised an exception, since a resource turned it away.
constexpr bool is_from_resource(Reason reason) {
  return reason >= Reason::ResourceBusy && reason <= Reason::ResourceDown;
}

/// The message went with the broker, and nobody was told.
constexpr bool is_lost_by_broker(Reason reason) {
  return reason >= Reason::NeverArrived && reason <= Reason::NotSaved;
}

/// A copy that is dropped for such a reason was never in its queue.
constexpr bool is_before_queue(Reason reason) {
  return reason == Reason::PublishRefused || reason == Reason::LockDropsPublish ||
         reason == Reason::PublishFailed || reason == Reason::NeverArrived;
}

}  // namespace acksim
