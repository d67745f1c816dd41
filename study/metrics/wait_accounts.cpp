#include "study/metrics/wait_accounts.hpp"

#include <algorithm>
#include <functional>
#include <limits>
#include <utility>

#include "models/formats/limits.hpp"

namespace acksim {
namespace {

using enum Whereabouts;

static_assert(limits::kEntries <= std::numeric_limits<decltype(MessageNotes::queue)>::max());

bool is_with_worker(Whereabouts where) {
  return where == ToSlot || where == InWorker || where == Countdown || where == RateLimited;
}

/// Whether a fact about a delivery in this worker says where the message is. It does not while the notes
/// follow another copy.
bool follows(const MessageNotes& notes, WorkerId worker) {
  return is_with_worker(notes.whereabouts) ? notes.worker == worker : notes.whereabouts >= Stranded;
}

}  // namespace

WaitAccounts::WaitAccounts(const Scenario& scenario)
    : warmup_(scenario.warmup > 0s ? scenario.warmup : -kNever),
      capacity_(scenario),
      backlog_(scenario),
      tasks_(scenario.tasks.size()),
      queues_(scenario.queues.size()),
      example_numbers_(tasks_.size()) {
  std::vector<WorkerId> first_worker(queues_.size(), kNone);
  for (WorkerId worker = 0; worker < scenario.workers.size(); ++worker) {
    // A spare takes the place of another, which then consumes no more.
    if (scenario.workers[worker].is_spare) break;
    for (const QueueId queue : scenario.groups[scenario.workers[worker].group].queues) {
      if (!std::exchange(queues_[queue].is_consumed, true)) first_worker[queue] = worker;
      if (first_worker[queue] != worker) queues_[queue].beside_free_slot = WaitCause::Parked;
    }
  }
}

void WaitAccounts::reset() {
  capacity_.reset();
  backlog_.reset();
  std::ranges::fill(tasks_, TaskTotals{});
  for (Queue& queue : queues_) queue.snapshot = 0;
  not_due_.clear();
  accounts_.clear();
  snapshots_.clear();
  for (const WaitExample& example : examples_) example_numbers_[example.task][example.cause] = 0;
  examples_.clear();
}

// Facts of the broker.

void WaitAccounts::on_ready(const Move& move) {
  release_due(move.time);
  MessageNotes& notes = *move.notes;
  if (move.kind == FactKind::Enqueued) {
    end_stay(notes, move.time, WaitCause::Transit);
  } else {
    // A message that was not due would not have run anyway.
    if (notes.whereabouts == Stranded && move.until > notes.since) {
      const Time due = std::min(move.until, move.time);
      add(notes, WaitCause::Countdown, due - std::exchange(notes.since, due));
    }
    // A worker that rejects a message hands it back. For any other reason, the broker had to take it.
    end_stay(notes, move.time, move.reason == Reason::Rejected ? WaitCause::Transit : WaitCause::Stranded);
    account_of(notes).returned_for = move.reason;
  }
  notes.queue = static_cast<std::uint16_t>(move.queue);
  if (!queues_[move.queue].is_consumed) {
    // If it ever starts, this queue has passed it on, and so has served as a delay.
    notes.whereabouts = Countdown;
    notes.mark = kNever;
    notes.worker = kNone;
  } else if (move.until > move.time) {
    notes.whereabouts = InQueueNotDue;
    notes.mark = move.until;
    not_due_.push_back({move.until, &notes});
    std::ranges::push_heap(not_due_, std::greater{}, &NotDue::due);
  } else {
    enter_queue(notes, move.time);
  }
}

void WaitAccounts::on_delayed(const Move& move) {
  MessageNotes& notes = *move.notes;
  end_stay(notes, move.time, WaitCause::Transit);
  notes.whereabouts = Countdown;
  notes.mark = kNever;
  notes.worker = kNone;
  if (move.worker != kNone) account_of(notes).hidden_for = move.reason;
}

/// A reject ends no stay: the notes may already follow the retry that was published before it.
void WaitAccounts::on_dropped(const Move& move) {
  if (move.reason == Reason::Rejected) return;
  end_stay(*move.notes, move.time, move.worker == kNone ? WaitCause::Transit : WaitCause::Stranded);
}

// Facts of a worker.

void WaitAccounts::on_received_late(const Move& move) {
  if (!follows(*move.notes, move.worker)) return;
  end_stay(*move.notes, move.time,
           move.notes->whereabouts == ToSlot ? WaitCause::Transit : WaitCause::Stranded);
  enter_worker(*move.notes, move);
}

void WaitAccounts::on_change_in_worker(const Move& move, DeliveryNotes* delivery) {
  const bool is_for_rate = move.reason == Reason::RateLimit;
  DeliveryNotes was = DeliveryNotes::Nothing;
  if (delivery != nullptr) {
    const DeliveryNotes deferred = is_for_rate ? DeliveryNotes::RateLimited : DeliveryNotes::Countdown;
    const DeliveryNotes other = move.kind == FactKind::Due ? DeliveryNotes::Slot : DeliveryNotes::Nothing;
    was = std::exchange(*delivery, move.kind == FactKind::Deferred ? deferred : other);
    // One that was due when it came has stood in line since.
    if (was == *delivery && move.kind == FactKind::Due) return;
    capacity_.move(move.worker, was, *delivery, move.time);
    refresh(capacity_.worker(move.worker).group, move.time);
  }

  MessageNotes& notes = *move.notes;
  const bool has_no_copy_waiting = notes.whereabouts >= Running;
  if (!follows(notes, move.worker) || (move.kind == FactKind::Forgotten && has_no_copy_waiting)) return;
  if (move.kind == FactKind::Forgotten) backlog_.count_stranded(move.queue, 1);
  WaitCause gap = WaitCause::Transit;
  if (was == DeliveryNotes::Countdown) gap = WaitCause::Countdown;
  if (was == DeliveryNotes::RateLimited) gap = WaitCause::RateLimit;
  end_stay(notes, move.time, notes.whereabouts == ToSlot ? WaitCause::Transit : gap);
  notes.worker = move.worker;
  if (move.kind == FactKind::Due) return enter_worker(notes, move);
  notes.whereabouts = Stranded;
  notes.queue = static_cast<std::uint16_t>(move.queue);
  if (move.kind == FactKind::Forgotten) return;
  notes.whereabouts = is_for_rate ? RateLimited : Countdown;
  notes.mark = move.until;
  if (is_for_rate) backlog_.add(move.queue, move.time);
}

void WaitAccounts::on_started_with_account(const Move& move, const Start& start) {
  MessageNotes& notes = *move.notes;
  const bool follows_another = !follows(notes, move.worker) && notes.whereabouts != ToQueue;
  // A copy that starts from nowhere stood in line while the notes followed another.
  const WaitCause gap = notes.whereabouts >= Stranded ? WaitCause::NoFreeSlot : WaitCause::Transit;
  if (follows_another) {
    charge(notes, move.time, gap);
    restart_stay(notes, move.time);
  } else {
    end_stay(notes, move.time, gap);
  }
  Account& account = account_of(notes);
  if (account.running > 0) {
    account.spent = {};
    account.spent[WaitCause::EarlierExecutions] = move.time - account.last_start;
  }
  if (start.published >= warmup_) add_to_task(account, move, start);
  account.spent = {};
  account.last_start = move.time;
  ++account.running;
  if (follows_another) return;
  notes.worker = move.worker;
  notes.whereabouts = account.running > 1 ? RunningTwice : Running;
  if (notes.whereabouts == Running) close_account(notes);
}

/// While any execution runs, that is the cause, wherever other copies are.
void WaitAccounts::on_ended_with_account(MessageNotes& notes, Time now) {
  Account& account = account_of(notes);
  if (--account.running > 0) return;
  if (notes.whereabouts == RunningTwice) {
    notes.whereabouts = Ended;
    notes.since = account.last_start;
    notes.mark = now;
    return close_account(notes);
  }
  release_due(now);
  restart_stay(notes, now);
  Account& again = account_of(notes);  // Releasing others may have moved it.
  again.spent = {};
  again.spent[WaitCause::EarlierExecutions] = now - again.last_start;
}

void WaitAccounts::on_worker(const Fact& fact) {
  capacity_.note(fact, [&](QueueId queue) -> const QueueClocks& { return backlog_.clocks(queue); });
  refresh(capacity_.worker(fact.worker).group, fact.time);
}

void WaitAccounts::sample_backlog(Time now) {
  release_due(now);
  backlog_.sample();
}

// Clocks.

void WaitAccounts::refresh(std::uint32_t group, Time now) {
  if (!not_due_.empty()) [[unlikely]] {
    release_due(now);
  }
  capacity_.refresh(group, [&](QueueId queue, WaitCause cause) { backlog_.set_cause(queue, cause, now); });
}

void WaitAccounts::release_due(Time now) {
  while (!not_due_.empty() && not_due_.front().due <= now) {
    std::ranges::pop_heap(not_due_, std::greater{}, &NotDue::due);
    const auto [due, notes] = not_due_.back();
    not_due_.pop_back();
    if (notes->whereabouts != InQueueNotDue || notes->mark != due) continue;
    add(*notes, WaitCause::Countdown, due - notes->since);
    enter_queue(*notes, due);
  }
}

}  // namespace acksim
