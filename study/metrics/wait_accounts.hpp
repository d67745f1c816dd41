#pragma once

#include <cstdint>
#include <vector>

#include "sim/numbered_store.hpp"
#include "study/metrics/backlog.hpp"
#include "study/metrics/capacity.hpp"

namespace acksim {

/// Writes each cause's share of the total wait into the metrics of a set of messages. Both are in
/// nanoseconds.
void write_wait_shares(const ByCause<double>& spent, double total, double* values);

/// Gives every moment between a message's publish and its last start one cause.
///
/// A message's notes say where it is and since when. When it moves on, that stay is added to an account of
/// its own, and each start moves the account into its task's totals. Transit is what the other causes leave
/// of the wait. So the two commonest paths need no account, and are inlined into the event loop: straight
/// to a free slot, and through the line in one worker.
class WaitAccounts {
 public:
  explicit WaitAccounts(const Scenario& scenario);

  void reset();

  [[gnu::always_inline]] void note(const Fact& fact) {
    using enum FactKind;
    switch (fact.kind) {
      case Published:
        if (backlog_.is_sample_due(fact.task)) [[unlikely]] {
          sample_backlog(fact.time);
        }
        return;
      case Enqueued:
        if (!fact.delivered_at_once || fact.message_notes->whereabouts != Whereabouts::ToQueue) [[unlikely]] {
          on_ready(move_of(fact));
        }
        return;
      case Requeued: return on_ready(move_of(fact));
      case Delayed: return on_delayed(move_of(fact));
      case Dropped: return on_dropped(move_of(fact));
      case Popped: return on_popped(fact);
      case Delivered: return on_delivered(fact);
      case Received: return on_received(fact);
      case Deferred:
      case Due:
      case Forgotten: return on_change_in_worker(move_of(fact), fact.delivery_notes);
      case Started: return on_started(fact);
      case Ended: return on_ended(fact);
      case Settled:
        if (fact.message_notes->whereabouts != Whereabouts::Ended) [[unlikely]] {
          on_settled(*fact.message_notes, fact.time);
        }
        return;
      case WorkerReady:
      case Signalled:
      case ShuttingDown:
      case WorkerExited:
      case ChildDied:
      case ChildReplaced:
      case Connected:
      case Disconnected:
      case WindowChanged: return on_worker(Fact{fact});
      default: return;
    }
  }

  /// Writes the nanoseconds so far in the places of the shares, and those after first starts in that of the
  /// mean total wait.
  void write_sums(double* row) const;

  /// Adds to a result that has its ending and its other metrics.
  void finish(RunResult& result) const;

 private:
  /// What the code outside the event loop needs of a fact. A reference to the fact itself would make the
  /// loop build all of it.
  struct Move {
    MessageNotes* notes;
    Time time;
    Time until;
    WorkerId worker;
    QueueId queue;
    FactKind kind;
    Reason reason;
  };

  struct Start {
    Time published;
    TaskId task;
    std::uint32_t message;
    std::uint32_t retries;
    bool is_first;
  };

  /// Of one message, since its publish or its latest start.
  struct Account {
    ByCause<Time> spent;
    Time last_start{};
    std::uint32_t running = 0;
    Reason returned_for = Reason::None;
    Reason hidden_for = Reason::None;  // By the broker, after a reject.
  };

  /// A queue's clocks, shared by the messages that entered it between two of their changes.
  struct Snapshot {
    QueueClocks clocks;
    std::uint32_t users = 0;
  };

  /// A ready message whose countdown has yet to end.
  struct NotDue {
    Time due;
    MessageNotes* notes;
  };

  /// In nanoseconds, which can add up to more than an integer holds.
  struct TaskTotals {
    ByCause<double> spent;
    double after_first_starts = 0;
    Time longest{};  // Of the messages that started again.
  };

  struct Queue {
    std::uint32_t snapshot = 0;
    bool is_consumed = false;
    WaitCause beside_free_slot = WaitCause::Transit;  // Parked, if it has more than one worker.
  };

  [[gnu::always_inline]] static Move move_of(const Fact& fact) {
    return {fact.message_notes, fact.time, fact.until, fact.worker, fact.queue, fact.kind, fact.reason};
  }

  [[gnu::always_inline]] void on_popped(const Fact& fact) {
    MessageNotes& notes = *fact.message_notes;
    leave_queue(notes, fact);
    if (capacity_.worker(fact.worker).room <= 0) enter_line(notes, fact.queue, fact.time);
  }

  [[gnu::always_inline]] void on_delivered(const Fact& fact) {
    MessageNotes& notes = *fact.message_notes;
    *fact.delivery_notes = DeliveryNotes::Nothing;
    if (notes.whereabouts == Whereabouts::ToQueue || !is_undisturbed_in(notes, fact.worker))
      return leave_queue(notes, fact);
    // It was popped. If it has stood in the worker's line since, that stay goes on.
    if (notes.whereabouts == Whereabouts::ToSlot) notes.since = fact.time;
  }

  [[gnu::always_inline]] void leave_queue(MessageNotes& notes, const Fact& fact) {
    if (notes.whereabouts != Whereabouts::ToQueue) [[unlikely]] {
      end_stay(notes, fact.time, WaitCause::Transit);
    }
    notes.whereabouts = Whereabouts::ToSlot;
    notes.since = fact.time;
    notes.worker = fact.worker;
  }

  /// It is on its way to a slot of this worker, which has been consuming since.
  [[nodiscard]] bool is_undisturbed_in(const MessageNotes& notes, WorkerId worker) const {
    return notes.whereabouts <= Whereabouts::InWorker && notes.worker == worker &&
           notes.since >= capacity_.worker(worker).back_at;
  }

  [[gnu::always_inline]] void on_received(const Fact& fact) {
    *fact.delivery_notes = DeliveryNotes::Slot;
    MessageNotes& notes = *fact.message_notes;
    const Capacity::Worker& worker = capacity_.worker(fact.worker);
    if (capacity_.take_slot(fact.worker)) refresh(worker.group, fact.time);
    if (notes.whereabouts == Whereabouts::InWorker && notes.worker == fact.worker) [[unlikely]] {
      if (worker.room >= 0) leave_queue(notes, fact);
      return;
    }
    if (worker.room >= 0) return;
    if (notes.whereabouts != Whereabouts::ToSlot || notes.since < worker.back_at) [[unlikely]] {
      return on_received_late(move_of(fact));
    }
    enter_line(notes, fact.queue, fact.time);
  }

  [[gnu::always_inline]] void enter_line(MessageNotes& notes, QueueId queue, Time now) {
    notes.whereabouts = Whereabouts::InWorker;
    notes.since = now;
    notes.mark = backlog_.clocks(queue).free_time(now);
    notes.queue = static_cast<std::uint16_t>(queue);
    backlog_.add(queue, now);
  }

  [[gnu::always_inline]] void on_started(const Fact& fact) {
    MessageNotes& notes = *fact.message_notes;
    if (notes.account != 0 || notes.whereabouts > Whereabouts::InWorker ||
        notes.since < capacity_.worker(fact.worker).back_at || fact.published < warmup_) [[unlikely]] {
      return on_started_with_account(move_of(fact),
                                     {fact.published, fact.task, fact.message, fact.retries, fact.first});
    }
    if (notes.whereabouts == Whereabouts::InWorker) {
      const Time free = backlog_.clocks(fact.queue).free_time(fact.time) - notes.mark;
      ByCause<double>& spent = tasks_[fact.task].spent;
      spent[queues_[fact.queue].beside_free_slot] += static_cast<double>(free.count());
      spent[WaitCause::NoFreeSlot] += static_cast<double>((fact.time - notes.since - free).count());
      backlog_.remove(fact.queue, fact.time);
    }
    notes.whereabouts = Whereabouts::Running;
    notes.since = fact.time;
  }

  [[gnu::always_inline]] void on_ended(const Fact& fact) {
    if (capacity_.free_slot(fact.worker)) refresh(capacity_.worker(fact.worker).group, fact.time);
    MessageNotes& notes = *fact.message_notes;
    if (notes.whereabouts != Whereabouts::Running) [[unlikely]] {
      return on_ended_with_account(notes, fact.time);
    }
    notes.whereabouts = Whereabouts::Ended;
    notes.mark = fact.time;
  }

  void on_ready(const Move& move);
  void on_delayed(const Move& move);
  void on_dropped(const Move& move);
  void on_received_late(const Move& move);
  void on_change_in_worker(const Move& move, DeliveryNotes* delivery);
  void on_started_with_account(const Move& move, const Start& start);
  void on_ended_with_account(MessageNotes& notes, Time now);
  void on_settled(MessageNotes& notes, Time now);
  void on_worker(const Fact& fact);
  void sample_backlog(Time now);

  /// Brings the clocks of a group's queues in line with what it offers.
  void refresh(std::uint32_t group, Time now);
  /// Ready messages whose countdown has ended begin to wait for a worker. It must precede any change of
  /// clocks.
  void release_due(Time now);

  void enter_queue(MessageNotes& notes, Time now);
  void enter_worker(MessageNotes& notes, const Move& move);
  /// Adds the stay to the message's account. `gap` is the cause of a time in which nothing was seen of it.
  void charge(MessageNotes& notes, Time now, WaitCause gap);
  void charge_time_in_worker(MessageNotes& notes, Time from, Time now);
  void end_stay(MessageNotes& notes, Time now, WaitCause gap);
  void restart_stay(MessageNotes& notes, Time now);
  void take_snapshot(MessageNotes& notes);
  void release_snapshot(const MessageNotes& notes);

  Account& account_of(MessageNotes& notes);
  void add(MessageNotes& notes, WaitCause cause, Time time);
  void close_account(MessageNotes& notes);
  void add_to_task(const Account& account, const Move& move, const Start& start);

  Time warmup_;
  Capacity capacity_;
  Backlog backlog_;
  std::vector<TaskTotals> tasks_;
  std::vector<Queue> queues_;
  std::vector<NotDue> not_due_;  // A heap, the earliest first.
  Account blank_;                // Copying it is faster than the `rep stos` that GCC emits for `= {}`.
  NumberedStore<Account> accounts_;
  NumberedStore<Snapshot> snapshots_;
  std::vector<WaitExample> examples_;
  std::vector<ByCause<std::uint32_t>> example_numbers_;  // By task; from 1, and 0 for none.
};

}  // namespace acksim
