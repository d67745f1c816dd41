#pragma once

#include <cstdint>

#include <boost/intrusive/list.hpp>

#include "models/protocol/answer.hpp"
#include "models/protocol/listener_notes.hpp"
#include "models/protocol/names.hpp"
#include "models/protocol/reason.hpp"
#include "models/protocol/vocabulary.hpp"
#include "sim/time.hpp"

namespace acksim {

/// Records carry their own links, so that moving one from list to list allocates nothing.
using Link = boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::normal_link>>;

template <class Record>
using List = boost::intrusive::list<Record, boost::intrusive::constant_time_size<false>>;

template <class Record>
Record& take_front(List<Record>& list) {
  Record& record = list.front();
  list.pop_front();
  return record;
}

template <class Record>
void unlink(Record& record) {
  List<Record>::node_algorithms::unlink(record.this_ptr());
}

/// Tells one use of a record, connection or process from the next. 0 is none.
using Stamp = std::uint32_t;

/// The business job behind a message number, shared by all its retries and copies.
struct Job {
  Time published{};
  Time duration{};
  Time expires = kNever;
  std::uint32_t number = 0;
  std::uint32_t index = 0;  // Among its task's messages: the key of its draws.
  TaskId task = 0;
  std::int16_t priority = -1;  // -1 is none.
  bool needs_plan = false;     // Its first execution may be more than a sleep and a commit.
  bool dropped = false;        // Since its last delivery.

  Time last_ended{};
  std::uint32_t copies = 0;  // In the broker and in workers. At 0 its fate is settled.
  std::uint32_t executions = 0;
  std::uint32_t laps = 0;  // Executions that brought its end no nearer.
  std::uint32_t most_retries = 0;
  std::uint8_t instant_laps : 7 = 0;
  bool has_ties : 1 = false;  // To other messages: by who published whom, a key or a lock.
  std::uint8_t fruitless_deliveries : 6 = 0;
  bool is_looping : 1 = false;
  bool has_external_effect : 1 = false;
  Outcome last_outcome = Outcome::Pending;
  Reason last_ending = Reason::None;
  Reason last_return = Reason::None;
  bool last_took_time = false;
  bool succeeded = false;
  bool has_effect = false;
  mutable MessageNotes notes;

  [[nodiscard]] Fate fate(bool has_copy) const {
    if (succeeded) [[likely]] {
      return Fate::Succeeded;
    }
    if (has_copy) return Fate::Unfinished;
    if (dropped) return Fate::Dropped;
    return last_outcome == Outcome::Failed || last_outcome == Outcome::Timeout ? Fate::Failed : Fate::Lost;
  }
};

/// What one publish says.
struct Envelope {
  Job* job = nullptr;
  Time eta = -kNever;
  std::uint32_t retries = 0;
  QueueId queue = 0;

  /// Field by field: a wide load of what was just stored in pieces would stall.
  void assign(const Envelope& other) {
    job = other.job;
    eta = other.eta;
    retries = other.retries;
    queue = other.queue;
  }

  [[nodiscard]] bool has_eta() const { return eta != -kNever; }
};

/// How the work itself came to an end.
enum class WorkEnd : std::uint8_t {
  Raise,
  Retry,
  Requeue,
  Reject,
  Crash,
  CrashWorker,
  BackendError,
  NotPublished,
  Quarantine,
  Done
};

/// What the worker learns of work that ended so, if it does not retry it and nothing crashed.
constexpr TaskEnd task_end_of(WorkEnd end) {
  switch (end) {
    case WorkEnd::Done: return TaskEnd::Succeeded;
    case WorkEnd::Requeue: return TaskEnd::Requeued;
    case WorkEnd::Reject: return TaskEnd::Rejected;
    case WorkEnd::Quarantine: return TaskEnd::Quarantined;
    default: return TaskEnd::Failed;
  }
}

/// The progress of the work. Its times count from the start, as the scenario states them.
struct Work {
  Time started{};
  Time length{};                  // Until it ends or fails.
  Time progress{};                // What it will have done when its timer rings.
  std::uint32_t failure = kNone;  // Which of its task's failures strikes.
  WorkEnd end = WorkEnd::Done;
  bool is_running = false;
  bool has_stages = false;  // Otherwise all that happens is a commit at its end.
  bool will_commit = false;
  bool will_act_externally = false;
  std::uint8_t uses_held = 0;  // So many of its task's resources, from the first.
  bool is_waiting = false;     // For the next.
  Reason turned_away = Reason::None;
  bool is_frozen = false;
  bool is_overdue = false;  // Its timer rang while it was frozen.

  /// Whether the task's own code runs to its end.
  [[nodiscard]] bool returns() const { return end == WorkEnd::Done || end == WorkEnd::BackendError; }

  /// Makes it raise an exception where it stands.
  void raise() {
    length = progress;
    end = WorkEnd::Raise;
    will_commit = will_act_externally = false;
  }
};

/// One hand-over of a message to a worker, and its execution if it comes to one. It is the worker's own
/// copy, so work goes on after the broker has taken the message back.
struct Delivery : Link {
  Envelope envelope;
  Link* tag = nullptr;  // The broker's record, which `ticket` vouches for.
  Stamp ticket = 0;
  Stamp id = 0;
  Stamp connection = 0;
  Stamp timer = 0;  // Of the one event that may still concern it.
  WorkerId worker = 0;
  std::uint32_t slot = kNone;
  std::uint32_t execution = 0;
  Verdict verdict;
  bool redelivered = false;
  bool has_run = false;
  bool is_answered = false;
  bool is_shared = false;  // With an early ack, both its slot and the list of answers owed have it.
  std::uint16_t points_passed = 0;
  mutable DeliveryNotes notes{};
  Work work;

  [[nodiscard]] Job& job() const { return *envelope.job; }
};

}  // namespace acksim
