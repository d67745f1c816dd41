// How a stay of a message in one place is charged to its account. A message's `mark` holds the number of a
// snapshot in a queue, the queue's `free_time` in a worker's line, the end of a countdown or of a wait for
// the rate limit, and the end of an execution that began at `since`.

#include <algorithm>
#include <utility>

#include "study/metrics/wait_accounts.hpp"

namespace acksim {
namespace {

bool is_backlog(Whereabouts where) {
  return where == Whereabouts::InWorker || where == Whereabouts::InQueue || where == Whereabouts::RateLimited;
}

std::uint32_t snapshot_of(const MessageNotes& notes) {
  return static_cast<std::uint32_t>(notes.mark.count());
}

}  // namespace

void WaitAccounts::on_settled(MessageNotes& notes, Time now) {
  release_due(now);
  if (notes.whereabouts == Whereabouts::Stranded) backlog_.count_stranded(notes.queue, -1);
  if (is_backlog(notes.whereabouts)) backlog_.forget(notes.queue);
  if (notes.whereabouts == Whereabouts::InQueue) release_snapshot(notes);
  if (notes.account != 0) close_account(notes);
  notes.whereabouts = Whereabouts::ToQueue;
}

void WaitAccounts::enter_queue(MessageNotes& notes, Time now) {
  notes.whereabouts = Whereabouts::InQueue;
  notes.since = now;
  take_snapshot(notes);
  backlog_.add(notes.queue, now);
}

/// The worker has counted it already.
void WaitAccounts::enter_worker(MessageNotes& notes, const Move& move) {
  notes.worker = move.worker;
  notes.whereabouts = Whereabouts::ToSlot;
  if (capacity_.worker(move.worker).room < 0) enter_line(notes, move.queue, move.time);
}

void WaitAccounts::charge(MessageNotes& notes, Time now, WaitCause gap) {
  if (notes.whereabouts == Whereabouts::InQueueNotDue) release_due(now);
  switch (notes.whereabouts) {
    case Whereabouts::ToQueue:
    case Whereabouts::RunningTwice: return;
    case Whereabouts::Stranded:
      return add(notes, gap == WaitCause::Transit ? WaitCause::Stranded : gap, now - notes.since);
    case Whereabouts::ToSlot:
      if (gap != WaitCause::Transit) return add(notes, gap, now - notes.since);
      [[fallthrough]];
    case Whereabouts::InWorker: return charge_time_in_worker(notes, notes.since, now);
    case Whereabouts::InQueue: {
      const auto before = snapshots_[snapshot_of(notes)].clocks.read(notes.since);
      const auto after = backlog_.clocks(notes.queue).read(now);
      for (std::size_t cause = 0; cause < kQueueCauses && now > notes.since; ++cause)
        add(notes, static_cast<WaitCause>(cause), after.values[cause] - before.values[cause]);
      return;
    }
    case Whereabouts::InQueueNotDue: return add(notes, WaitCause::Countdown, now - notes.since);
    case Whereabouts::Countdown:
    case Whereabouts::RateLimited: {
      const Time over = std::clamp(notes.mark, notes.since, now);
      add(notes, notes.whereabouts == Whereabouts::Countdown ? WaitCause::Countdown : WaitCause::RateLimit,
          over - notes.since);
      if (over < now) charge_time_in_worker(notes, over, now);
      return;
    }
    case Whereabouts::Running: {
      Account& account = account_of(notes);
      account.last_start = notes.since;
      account.running = 1;
      return;
    }
    case Whereabouts::Ended: {
      Account& account = account_of(notes);
      account.last_start = notes.since;
      account.spent[WaitCause::EarlierExecutions] = notes.mark - notes.since;
      return add(notes, gap, now - notes.mark);
    }
  }
}

/// The worker's outages strand the message. The rest is its wait in line, or else transit.
void WaitAccounts::charge_time_in_worker(MessageNotes& notes, Time from, Time now) {
  const bool is_in_line = notes.whereabouts == Whereabouts::InWorker;
  const Time free_now = is_in_line ? backlog_.clocks(notes.queue).free_time(now) : Time{};
  Time free = free_now - notes.mark;
  Time stranded{};
  const std::vector<Capacity::Outage>& outages = capacity_.outages(notes.worker);
  for (auto outage = outages.rbegin(); outage != outages.rend() && outage->to > from; ++outage) {
    // Each outage is listed once for each of the worker's queues.
    if (outage->queue != (is_in_line ? notes.queue : outages.back().queue)) continue;
    stranded += std::min(outage->to, now) - std::max(outage->from, from);
    free -= (outage->to == kNever ? free_now : outage->free_to) -
            (outage->from > from ? outage->free_from : notes.mark);
  }
  add(notes, WaitCause::Stranded, stranded);
  if (!is_in_line) return;
  add(notes, queues_[notes.queue].beside_free_slot, free);
  add(notes, WaitCause::NoFreeSlot, now - from - stranded - free);
}

[[gnu::flatten]] void WaitAccounts::end_stay(MessageNotes& notes, Time now, WaitCause gap) {
  charge(notes, now, gap);
  if (notes.whereabouts == Whereabouts::Stranded) backlog_.count_stranded(notes.queue, -1);
  if (is_backlog(notes.whereabouts)) backlog_.remove(notes.queue, now);
  if (notes.whereabouts == Whereabouts::InQueue) release_snapshot(notes);
  notes.whereabouts = Whereabouts::ToQueue;
  notes.since = now;
}

void WaitAccounts::restart_stay(MessageNotes& notes, Time now) {
  notes.since = now;
  if (notes.whereabouts == Whereabouts::InWorker) notes.mark = backlog_.clocks(notes.queue).free_time(now);
  if (notes.whereabouts != Whereabouts::InQueue) return;
  release_snapshot(notes);
  take_snapshot(notes);
}

void WaitAccounts::take_snapshot(MessageNotes& notes) {
  const QueueClocks& clocks = backlog_.clocks(notes.queue);
  std::uint32_t& number = queues_[notes.queue].snapshot;
  const QueueClocks& latest = snapshots_[number].clocks;
  if (number == 0 || latest.changed() != clocks.changed() || latest.cause() != clocks.cause()) {
    number = snapshots_.take();
    snapshots_[number].clocks = clocks;
  }
  ++snapshots_[number].users;
  notes.mark = Time{number};
}

void WaitAccounts::release_snapshot(const MessageNotes& notes) {
  const std::uint32_t number = snapshot_of(notes);
  if (--snapshots_[number].users > 0) return;
  snapshots_.give_back(number);
  if (queues_[notes.queue].snapshot == number) queues_[notes.queue].snapshot = 0;
}

// Accounts.

WaitAccounts::Account& WaitAccounts::account_of(MessageNotes& notes) {
  if (notes.account == 0) {
    notes.account = accounts_.take();
    accounts_[notes.account] = blank_;
  }
  return accounts_[notes.account];
}

void WaitAccounts::add(MessageNotes& notes, WaitCause cause, Time time) {
  if (time > 0s && cause != WaitCause::Transit) account_of(notes).spent[cause] += time;
}

void WaitAccounts::close_account(MessageNotes& notes) {
  accounts_.give_back(std::exchange(notes.account, 0));
}

void WaitAccounts::add_to_task(const Account& account, const Move& move, const Start& start) {
  TaskTotals& task = tasks_[start.task];
  if (!start.is_first) {
    task.after_first_starts += static_cast<double>((move.time - account.last_start).count());
    task.longest = std::max(task.longest, move.time - start.published);
  }
  for (std::size_t index = 0; index < kWaitCauses; ++index) {
    const Time length = account.spent.values[index];
    if (length == 0s) continue;
    task.spent.values[index] += static_cast<double>(length.count());
    std::uint32_t& number = example_numbers_[start.task].values[index];
    if (number == 0) {
      examples_.emplace_back();
      number = static_cast<std::uint32_t>(examples_.size());
    }
    if (length <= examples_[number - 1].length) continue;
    const auto cause = static_cast<WaitCause>(index);
    const Reason reason = cause == WaitCause::Countdown ? account.hidden_for : account.returned_for;
    examples_[number - 1] = {start.task,    cause,      reason,      start.message,
                             start.retries, move.queue, move.worker, length};
  }
}

}  // namespace acksim
