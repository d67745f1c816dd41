#include "validation/import/events/task_history.hpp"

#include <algorithm>

namespace acksim::validation {
namespace {

/// A poison message has thousands of executions, but only the latest can still be open.
template <class Item>
std::span<Item> latest(std::vector<Item>& items) {
  constexpr std::size_t kMostAtOnce = 64;
  return std::span{items}.last(std::min(items.size(), kMostAtOnce));
}

}  // namespace

void TaskHistory::replay(std::span<const TaskEvent> events, const TaskLabels& labels) {
  constexpr double kLatestStamp = 1;  // Beyond this, the clocks differ.
  message_ = {.message = key_of_id(events.front().id),
              .parent = key_of_id(labels.parent),
              .task = labels.task,
              .queue = labels.queue};
  trace_ = {};
  due_ = kAbsent;
  executions_.clear();
  receipts_.clear();
  etas_.clear();
  next_retries_ = 0;
  for (const TaskEvent& event : events) take(event);
  // A publisher stamps `task-sent` once the publish has returned, and a worker may have the task by then.
  if (message_.published - events.front().time < kLatestStamp) message_.published = events.front().time;

  for (Execution& execution : executions_) {
    DraftRow& row = execution.row;
    if (row.outcome == Outcome::Running) settle_open(execution);
    if (const auto eta = etas_.find(row.retries + 1); eta != etas_.end() && row.outcome == Outcome::Retry)
      row.countdown = eta->second - row.finished;
    row.published = message_.published;
    row.fate = message_.fate;
    draft_.add(row);
  }
  if (executions_.empty()) {
    if (!receipts_.empty()) message_.received = receipts_.back().time;
    draft_.add(message_);
  } else {
    trace_.ran_until = draft_.time_of(executions_.back().ran_until);
  }
  trace_.due = draft_.time_or_never(due_);
  trace_.expires = draft_.time_or_never(labels.expires);
  trace_.is_incomplete = has_lost_its_end(events.back()) || has_lost_a_retry();
  incomplete_ += trace_.is_incomplete ? 1 : 0;
  draft_.trace_of(events.front().id) = trace_;
}

void TaskHistory::take(const TaskEvent& event) {
  // A retry that is published without an ETA is due at once.
  if (event.step <= Step::Received && (is_given(event.figure) || event.step == Step::Sent))
    etas_.emplace(event.retries, is_given(event.figure) ? event.figure : event.time);
  switch (event.step) {
    case Step::Sent:
      if ((event.retries == 0 || event.retries == kNone) && !is_given(message_.published)) {
        message_.published = event.time;
        due_ = event.figure;
        trace_.publisher = event.host;
      }
      break;
    case Step::Received: receive(event); break;
    case Step::Started: begin(event.host).row.started = event.time; break;
    case Step::Expired: message_.fate = Fate::Dropped; break;
    case Step::Revoked:
      if (!executions_.empty()) break;
      message_.fate = Fate::Dropped;
      trace_.revoked = std::min(trace_.revoked, draft_.time_of(event.time));
      break;
    default: end(event); break;
  }
}

void TaskHistory::receive(const TaskEvent& event) {
  const std::uint32_t retries = event.retries != kNone ? event.retries : next_retries_;
  if (receipts_.empty() && retries == 0) {
    trace_.received = draft_.time_of(event.time);
    due_ = event.figure;
  }
  const bool again = std::ranges::count(latest(receipts_), retries, &Receipt::retries) > 0;
  receipts_.push_back({.host = event.host,
                       .retries = retries,
                       .time = event.time,
                       .redelivered = again,
                       .stated = event.retries != kNone});
  for (Execution& execution : latest(executions_)) execution.replaced |= execution.row.retries == retries;
}

TaskHistory::Execution& TaskHistory::begin(std::uint32_t host) {
  DraftRow row = message_;
  row.worker = draft_.workers()(hosts_.names()[host]);
  row.outcome = Outcome::Running;
  row.retries = next_retries_;
  const std::span receipts = latest(receipts_);
  const auto receipt = std::find_if(receipts.rbegin(), receipts.rend(), [&](const Receipt& each) {
    return each.host == host && !each.used && (each.stated || each.retries <= next_retries_);
  });
  if (receipt != receipts.rend()) {
    receipt->used = true;
    row.retries = receipt->retries;
    row.redelivered = receipt->redelivered;
    row.received = receipt->time;
  }
  return executions_.emplace_back(Execution{.row = row, .host = host});
}

/// A log may show a retry's receipt just before the line that announces the retry.
void TaskHistory::claim_receipt_for_retry(double time) {
  constexpr double kLongestLead = 0.05;
  if (receipts_.empty()) return;
  Receipt& last = receipts_.back();
  if (last.stated || last.used || !last.redelivered || time - last.time > kLongestLead) return;
  ++last.retries;
  last.redelivered = false;
}

void TaskHistory::end(const TaskEvent& event) {
  if (event.step == Step::Retried) claim_receipt_for_retry(event.time);
  const double started = event.step == Step::Retried ? kAbsent : event.time - event.figure;
  Execution* open = nullptr;
  for (Execution& execution : latest(executions_)) {
    if (execution.host != event.host || execution.row.outcome != Outcome::Running) continue;
    const bool further =
        open != nullptr && std::abs(execution.row.started - started) > std::abs(open->row.started - started);
    // A retry without a countdown can start before the execution that asked for it is reported.
    const bool is_its_retry = open != nullptr && event.step == Step::Retried && !open->replaced &&
                              open->row.retries < execution.row.retries;
    if (!further && !is_its_retry) open = &execution;
  }
  if (open == nullptr) {
    // One ending can be told twice: a rejection, and then a failure.
    const bool awaited = std::ranges::any_of(
        latest(receipts_), [&](const Receipt& each) { return each.host == event.host && !each.used; });
    if (!awaited && !executions_.empty() && executions_.back().host == event.host &&
        event.step != Step::Succeeded && executions_.back().row.outcome != Outcome::Retry) {
      if (event.step == Step::Killed || event.step == Step::HardLimit) close(executions_.back(), event);
      return;
    }
    open = &begin(event.host);
    open->row.started = started;
  }
  close(*open, event);
}

void TaskHistory::close(Execution& execution, const TaskEvent& event) {
  DraftRow& row = execution.row;
  if (event.step == Step::Killed && row.outcome != Outcome::Killed) {
    ++trace_.lost_children;
    trace_.lost_after = to_the_microsecond(event.time - row.started);
  }
  if (event.step == Step::HardLimit) {
    trace_.lost_children -= row.outcome == Outcome::Killed ? 1 : 0;
    execution.ran_until = event.time;
  }
  // A worker that is shutting down reports its last successes only as it exits.
  const bool is_told_late =
      event.step == Step::Succeeded && lives_.left_between(event.host, row.started, event.time);
  end_row(row, event.step, is_told_late ? std::fmin(event.time, row.started + event.figure) : event.time);
  if (event.step == Step::Succeeded) trace_.runtime = to_the_microsecond(event.figure);
  if (event.step == Step::Retried) {
    row.countdown = event.figure;
    next_retries_ = row.retries + 1;
  }
}

void TaskHistory::settle_open(Execution& execution) {
  const WorkerLives::Sequel sequel = lives_.sequel(execution.host, execution.row.started);
  if (execution.replaced || sequel.was_killed) {
    execution.row.outcome = Outcome::Killed;
  } else if (is_given(sequel.shutdown)) {
    execution.ran_until = sequel.shutdown;
    ++drained_;
  }
}

/// Beside the collector's gaps, threads lose events: those of the threads pool share one buffer.
bool TaskHistory::has_lost_its_end(const TaskEvent& last) const {
  const Outcome outcome = executions_.empty() ? Outcome::Pending : executions_.back().row.outcome;
  const bool is_open =
      outcome == Outcome::Pending || outcome == Outcome::Running || outcome == Outcome::Retry;
  if (!is_open || message_.fate || last.step == Step::Revoked) return false;
  const bool waits = last.step == Step::Sent || last.step == Step::Retried;
  const double since = last.step == Step::Received ? std::fmax(last.time, last.figure) : last.time;
  return lives_.has_gap_after(last.time) || (!waits && lives_.was_idle_after(last.host, since));
}

/// Each receipt with one more retry shows that an execution asked for it.
bool TaskHistory::has_lost_a_retry() const {
  if (receipts_.empty() || !receipts_.front().stated) return false;
  const auto [least, most] = std::ranges::minmax(receipts_, {}, &Receipt::retries);
  const auto may_have_asked = [](const Execution& each) {
    return each.row.outcome == Outcome::Retry || each.row.outcome == Outcome::Killed ||
           is_given(each.ran_until);
  };
  return std::ranges::count_if(executions_, may_have_asked) < most.retries - least.retries;
}

}  // namespace acksim::validation
