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

bool is_backlog(Whereabouts where) { return where == InWorker || where == InQueue || where == RateLimited; }

bool is_with_worker(Whereabouts where) {
  return where == ToSlot || where == InWorker || where == Countdown || where == RateLimited;
}

/// Whether a fact about a delivery in this worker says where the message is. It does not while the notes
/// follow another copy.
bool follows(const MessageNotes& notes, WorkerId worker) {
  return is_with_worker(notes.whereabouts) ? notes.worker == worker : notes.whereabouts >= Stranded;
}

/// A worker that rejects a message hands it back. For any other reason, the broker had to take it.
WaitCause cause_before_return(Reason reason) {
  return reason == Reason::Rejected ? WaitCause::Transit : WaitCause::Stranded;
}

std::uint32_t snapshot_of(const MessageNotes& notes) {
  return static_cast<std::uint32_t>(notes.mark.count());
}

/// Writes the total wait of some messages and its shares, after their other metrics.
void write_metrics(const ByCause<double>& spent, double after_first_starts, Time longest, double* values) {
  const auto value = [&](Metric metric) -> double& { return values[MetricLayout::of(metric)]; };
  const double messages = value(Metric::WaitSamples);
  if (messages == 0) return;
  value(Metric::TotalWaitMean) = value(Metric::WaitMean) + after_first_starts / 1e9 / messages;
  value(Metric::TotalWaitMax) = std::max(value(Metric::WaitMax), seconds(longest));
  write_wait_shares(spent, value(Metric::TotalWaitMean) * messages * 1e9, values);
}

}  // namespace

template <class Record>
std::uint32_t WaitAccounts::Store<Record>::take(const Record& record) {
  if (unused.empty()) {
    records.push_back(record);
    unused.reserve(records.capacity());
    return static_cast<std::uint32_t>(records.size() - 1);
  }
  const std::uint32_t number = unused.back();
  unused.pop_back();
  records[number] = record;
  return number;
}

template <class Record>
void WaitAccounts::Store<Record>::clear() {
  records.resize(1);
  unused.clear();
}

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

void write_wait_shares(const ByCause<double>& spent, double total, double* values) {
  if (total == 0) return;
  double* const shares = values + MetricLayout::of(Metric::FirstWaitShare);
  double rest = 1;
  for (std::size_t cause = 0; cause + 1 < kWaitCauses; ++cause) {
    shares[cause] = std::min(spent.values[cause] / total, 1.0);
    rest -= shares[cause];
  }
  constexpr double kRounding = 1e-12;
  shares[static_cast<std::size_t>(WaitCause::Transit)] = rest < kRounding ? 0 : rest;
}

void WaitAccounts::write_sums(double* row) const {
  std::fill(row + MetricLayout::of(Metric::TotalWaitMean), row + MetricLayout::kPerTask, 0.0);
  for (TaskId task = 0; task < tasks_.size(); ++task) {
    double* const own = row + MetricLayout::of(task, Metric::Published);
    const auto put = [&](Metric metric, double sum) {
      row[MetricLayout::of(metric)] += own[MetricLayout::of(metric)] = sum;
    };
    put(Metric::TotalWaitMean, tasks_[task].after_first_starts);
    for (std::size_t cause = 0; cause < kWaitCauses; ++cause)
      put(share_of(static_cast<WaitCause>(cause)), tasks_[task].spent.values[cause]);
  }
}

void WaitAccounts::finish(RunResult& result) const {
  double* const values = result.values.data();
  TaskTotals all = tasks_.front();
  for (TaskId task = 1; task < tasks_.size(); ++task) {
    for (std::size_t cause = 0; cause < kWaitCauses; ++cause)
      all.spent.values[cause] += tasks_[task].spent.values[cause];
    all.after_first_starts += tasks_[task].after_first_starts;
    all.longest = std::max(all.longest, tasks_[task].longest);
  }
  write_metrics(all.spent, all.after_first_starts, all.longest, values);
  if (tasks_.size() == 1) {
    constexpr std::size_t kFirst = MetricLayout::of(Metric::TotalWaitMean);
    std::copy(values + kFirst, values + MetricLayout::kPerTask, values + MetricLayout::kPerTask + kFirst);
  } else {
    for (TaskId task = 0; task < tasks_.size(); ++task) {
      const TaskTotals& own = tasks_[task];
      write_metrics(own.spent, own.after_first_starts, own.longest,
                    values + MetricLayout::of(task, Metric::Published));
    }
  }
  result.findings.wait_examples = examples_;
  result.findings.held_countdowns = capacity_.most_countdowns();
  backlog_.finish(result);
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
    end_stay(notes, move.time, cause_before_return(move.reason));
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
}

void WaitAccounts::on_dropped(const Move& move) {
  end_stay(*move.notes, move.time,
           move.worker == kNone ? WaitCause::Transit : cause_before_return(move.reason));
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

void WaitAccounts::on_settled(MessageNotes& notes, Time now) {
  release_due(now);
  if (notes.whereabouts == Stranded) backlog_.count_stranded(notes.queue, -1);
  if (is_backlog(notes.whereabouts)) backlog_.forget(notes.queue);
  if (notes.whereabouts == InQueue) release_snapshot(notes);
  if (notes.account != 0) close_account(notes);
  notes.whereabouts = ToQueue;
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

// Stays. `mark` holds the snapshot's number in a queue, the queue's `free_time` in a worker's line, the end
// of a countdown or of a wait for the rate limit, and the end of an execution that began at `since`.

void WaitAccounts::enter_queue(MessageNotes& notes, Time now) {
  notes.whereabouts = InQueue;
  notes.since = now;
  take_snapshot(notes);
  backlog_.add(notes.queue, now);
}

/// The worker has counted it already.
void WaitAccounts::enter_worker(MessageNotes& notes, const Move& move) {
  notes.worker = move.worker;
  notes.whereabouts = ToSlot;
  if (capacity_.worker(move.worker).room < 0) enter_line(notes, move.queue, move.time);
}

void WaitAccounts::charge(MessageNotes& notes, Time now, WaitCause gap) {
  if (notes.whereabouts == InQueueNotDue) release_due(now);
  switch (notes.whereabouts) {
    case ToQueue:
    case RunningTwice: return;
    case Stranded:
      return add(notes, gap == WaitCause::Transit ? WaitCause::Stranded : gap, now - notes.since);
    case ToSlot:
      if (gap != WaitCause::Transit) return add(notes, gap, now - notes.since);
      [[fallthrough]];
    case InWorker: return charge_time_in_worker(notes, notes.since, now);
    case InQueue: {
      const auto before = snapshots_.records[snapshot_of(notes)].clocks.read(notes.since);
      const auto after = backlog_.clocks(notes.queue).read(now);
      for (std::size_t cause = 0; cause < kQueueCauses && now > notes.since; ++cause)
        add(notes, static_cast<WaitCause>(cause), after.values[cause] - before.values[cause]);
      return;
    }
    case InQueueNotDue: return add(notes, WaitCause::Countdown, now - notes.since);
    case Countdown:
    case RateLimited: {
      const Time over = std::clamp(notes.mark, notes.since, now);
      add(notes, notes.whereabouts == Countdown ? WaitCause::Countdown : WaitCause::RateLimit,
          over - notes.since);
      if (over < now) charge_time_in_worker(notes, over, now);
      return;
    }
    case Running: {
      Account& account = account_of(notes);
      account.last_start = notes.since;
      account.running = 1;
      return;
    }
    case Ended: {
      Account& account = account_of(notes);
      account.last_start = notes.since;
      account.spent[WaitCause::EarlierExecutions] = notes.mark - notes.since;
      return add(notes, gap, now - notes.mark);
    }
  }
}

/// The worker's outages strand the message. The rest is its wait in line, or else transit.
void WaitAccounts::charge_time_in_worker(MessageNotes& notes, Time from, Time now) {
  const bool is_in_line = notes.whereabouts == InWorker;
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

void WaitAccounts::end_stay(MessageNotes& notes, Time now, WaitCause gap) {
  charge(notes, now, gap);
  if (notes.whereabouts == Stranded) backlog_.count_stranded(notes.queue, -1);
  if (is_backlog(notes.whereabouts)) backlog_.remove(notes.queue, now);
  if (notes.whereabouts == InQueue) release_snapshot(notes);
  notes.whereabouts = ToQueue;
  notes.since = now;
}

void WaitAccounts::restart_stay(MessageNotes& notes, Time now) {
  notes.since = now;
  if (notes.whereabouts == InWorker) notes.mark = backlog_.clocks(notes.queue).free_time(now);
  if (notes.whereabouts != InQueue) return;
  release_snapshot(notes);
  take_snapshot(notes);
}

void WaitAccounts::take_snapshot(MessageNotes& notes) {
  const QueueClocks& clocks = backlog_.clocks(notes.queue);
  std::uint32_t& number = queues_[notes.queue].snapshot;
  const QueueClocks& latest = snapshots_.records[number].clocks;
  if (number == 0 || latest.changed() != clocks.changed() || latest.cause() != clocks.cause())
    number = snapshots_.take({clocks});
  ++snapshots_.records[number].users;
  notes.mark = Time{number};
}

void WaitAccounts::release_snapshot(const MessageNotes& notes) {
  const std::uint32_t number = snapshot_of(notes);
  if (--snapshots_.records[number].users > 0) return;
  snapshots_.unused.push_back(number);
  if (queues_[notes.queue].snapshot == number) queues_[notes.queue].snapshot = 0;
}

// Accounts.

WaitAccounts::Account& WaitAccounts::account_of(MessageNotes& notes) {
  if (notes.account == 0) notes.account = accounts_.take({});
  return accounts_.records[notes.account];
}

void WaitAccounts::add(MessageNotes& notes, WaitCause cause, Time time) {
  if (time > 0s && cause != WaitCause::Transit) account_of(notes).spent[cause] += time;
}

void WaitAccounts::close_account(MessageNotes& notes) {
  accounts_.unused.push_back(std::exchange(notes.account, 0));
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
    examples_[number - 1] = {start.task,           static_cast<WaitCause>(index),
                             account.returned_for, start.message,
                             start.retries,        move.queue,
                             move.worker,          length};
  }
}

}  // namespace acksim
