#pragma once

#include <cstdint>

#include "models/protocol/listener_notes.hpp"
#include "models/protocol/names.hpp"
#include "models/protocol/reason.hpp"
#include "models/protocol/vocabulary.hpp"
#include "sim/time.hpp"

namespace acksim {

/// Each kind lists the fields that it fills, beside `time`. A fact about a message also has `message`,
/// `task` and `published`. One about a delivery is about its message, and also has `delivery`, `worker`,
/// `queue`, `retries` and `redelivered`. One about an execution is about its delivery, and also has
/// `execution`, `slot` and `started`.
enum class FactKind : std::uint8_t {
  // About a message. RabbitMQ also names the `delivery` and `worker` when it lets go of an unacked copy.
  // For Enqueued and Requeued, `until` is when the copy's countdown ends, and -kNever if it has none.
  // If a task or a workflow publishes it, Published also has reason, parent, workflow and run, and `first`
  // unless its job was published before.
  Published,  // The first publish: queue, job.
  Enqueued,   // A copy became ready: queue, retries, reason, until, delivered_at_once.
  Delayed,    // The broker holds a copy back: queue, until, reason; worker, if that has rejected it.
  Popped,     // A worker's fetch took a copy, which the worker has yet to read: queue, worker.
  Acked,      // The broker has forgotten a copy: queue, worker.
  Requeued,   // An unacked copy is ready again: queue, worker (who had it, or who swept), reason, until.
  Dropped,    // A queue let a copy go: queue, reason, target_queue (kNone if it was discarded).
  Stored,     // Celery wrote to its result backend: worker, state.
  Settled,    // No copy is left, or observation has ended: fate, ended.

  // About a delivery.
  Delivered,   // It left its queue.
  Received,    // The worker holds it.
  Deferred,    // It may not run yet: reason, until (kNever if unknown).
  Due,         // It may run again, and joins the worker's line: reason, if that is late.
  AckSent,     // reason
  RejectSent,  // reason, requeue
  AckLost,     // An ack or a reject could not be sent or never arrived: reason.
  Forgotten,   // The worker let go of it without running it: reason.

  // About an execution.
  Started,         // first: no execution of the message has started before.
  Blocked,         // It waits for a resource: resource, reason.
  Unblocked,       // resource
  Committed,       // first: the store held no effect of the message.
  CommitRefused,   // By the unique key.
  ExternalEffect,  // first. An idempotent one is stated only the first time.
  RetryPublished,  // until: when the new message is due.
  Ended,           // outcome (Running at the end of observation), reason, first: the first success.
  PointReached,    // point. At BeforeStart, and for an early ack, `execution` is the one about to begin.

  // About a queue.
  Depth,  // After a change: queue, ready, unacked.

  // About a worker.
  WorkerReady,    // reason
  Signalled,      // signal, target, reason, slot (for a child)
  ShuttingDown,   // reason
  WorkerExited,   // reason
  ChildDied,      // slot, reason
  ChildReplaced,  // slot
  Connected,
  Disconnected,   // The broker's view: reason.
  WindowChanged,  // window (0 is no limit)

  // About a message of a workflow: workflow, run, and the run's job and started.
  WorkflowStarted,
  WorkflowCompleted,
  WorkflowBroken,  // Nothing of it is left: reason, other_message (the last that had a setback).

  // About an execution, or a message whose publish is dropped. LockHeld has reason (what follows) and
  // other_message (the holder); its fate is Lost if that holder will never release it.
  LockHeld,
  LockTaken,  // After waiting for it.

  // About an execution and a resource: resource, reason.
  TurnedAway,  // It raises an exception. first: it had not got the resource, and had not waited for it.
  Slowed,      // By an outage: until.

  // About a worker that is asked for after the run's start.
  WorkerLaunched,   // reason, until (when it will be ready)
  WorkerAbandoned,  // It is given up before it is ready.

  // After a change: resource, ready (executions that wait), unacked (holders, open connections, or the
  // processes that compute), worker (if one of its executions began or ceased to wait or to compute).
  ResourceUse,
};

/// Something that happened. Models state facts and count nothing; metrics, traces and checkers listen.
struct Fact {
  FactKind kind{};
  Reason reason = Reason::None;
  Outcome outcome = Outcome::Pending;
  Fate fate = Fate::Unfinished;
  TaskState state = TaskState::Pending;
  Point point{};
  Signal signal{};
  Target target{};
  bool first = false;
  bool redelivered = false;
  bool requeue = false;
  bool delivered_at_once = false;  // If false, it still may be.
  std::uint32_t message = 0;       // Its number, from 1; 0 for a fact about no message.
  TaskId task = kNone;
  QueueId queue = kNone;
  QueueId target_queue = kNone;
  WorkerId worker = kNone;
  ResourceId resource = kNone;
  std::uint32_t slot = kNone;   // The thread or child, from 0.
  std::uint32_t execution = 0;  // Of this message, from 1.
  std::uint32_t retries = 0;
  std::uint32_t ready = 0;
  std::uint32_t unacked = 0;
  std::uint32_t window = 0;
  std::uint64_t delivery = 0;  // Unique in the run, from 1.
  Time time{};
  Time published{};
  Time started{};
  Time ended{};  // When the last execution of the message ended.
  Time until = kNever;
  std::uint32_t parent = 0;  // The message that published it.
  WorkflowId workflow = kNone;
  std::uint32_t run = 0;  // Of that workflow: the number of its first message.
  std::uint32_t other_message = 0;
  std::uint64_t job = 0;  // Its root and its path from there. It is the same in every run, and for a repeat.
  std::uint32_t index = 0;  // Of the message among its task's, which picks from their lists.
  // Of the message and of the delivery. They are valid only while the fact is being stated.
  MessageNotes* message_notes = nullptr;
  DeliveryNotes* delivery_notes = nullptr;
};

static_assert(sizeof(Fact) <= 256, "app/cmake/library.cmake lets GCC keep only so much in registers");

/// Whether the execution that has ended here has a time in the attempts table's `finished` column.
constexpr bool has_finish(const Fact& ended) {
  return ended.outcome != Outcome::Killed && ended.outcome != Outcome::Running &&
         ended.reason != Reason::HardTimeLimit;
}

}  // namespace acksim
