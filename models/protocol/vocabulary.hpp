#pragma once

#include <cstdint>
#include <string_view>

namespace acksim {

/// How a message ended: the first that applies.
enum class Fate : std::uint8_t { Succeeded, Unfinished, Dropped, Failed, Lost };

/// How an execution ended. `Pending` stands for a message that has had none.
enum class Outcome : std::uint8_t { Pending, Running, Ok, Retry, Failed, Timeout, Killed };

/// What Celery's result backend holds for a task.
enum class TaskState : std::uint8_t { Pending, Retry, Success, Failure, Revoked };

enum class Signal : std::uint8_t { Kill, Term, Quit, Stop, Cont };

/// The processes of a worker that a signal goes to.
enum class Target : std::uint8_t { Group, Main, Child };

/// A point in the life of an execution, at which a fault can strike.
enum class Point : std::uint8_t {
  BeforeStart,   // Delivered and next in line, with no early ack sent.
  BeforeCommit,  // After any external effect that is due by then.
  AfterCommit,
  AfterRetryPublish,  // The new message is out; the old one is not acked.
  BeforeAck,          // The work is over, and the worker knows how it ended.
  AckInFlight,        // The ack, early or late, is written but has not reached the broker.
  AfterPublish,       // All that it publishes is out, and its result is not stored.
  AfterStore,         // In a chord's header: its result is stored, and the chord has not counted it.
};

/// The spellings of scenario files and results.
std::string_view name_of(Fate fate);
std::string_view name_of(Outcome outcome);
std::string_view name_of(TaskState state);
std::string_view name_of(Signal signal);
std::string_view name_of(Target target);
std::string_view name_of(Point point);

}  // namespace acksim
