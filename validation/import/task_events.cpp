#include "validation/import/task_events.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "study/text/words.hpp"

namespace acksim::validation {
namespace {

constexpr double kHourInSeconds = 3600;
constexpr double kLongestEventTrip = 0.25;  // A host whose quickest event takes longer has a slow clock.
constexpr double kLongestSilence = 10;      // Five heartbeats.

}  // namespace

Step step_of_exception(std::string_view exception, std::string_view traceback) {
  const std::string_view type = exception.substr(0, exception.find('('));
  // The pool wraps its own two exceptions, so that only the traceback tells them apart.
  if (type == "ExceptionWithTraceback")
    return traceback.find("TimeLimitExceeded") != std::string_view::npos ? Step::HardLimit : Step::Killed;
  if (type.ends_with("WorkerLostError")) return Step::Killed;
  if (type.ends_with("SoftTimeLimitExceeded")) return Step::SoftLimit;
  return type.ends_with("TimeLimitExceeded") ? Step::HardLimit : Step::Failed;
}

std::optional<Step> step_of(const EventType& event) {
  const std::string_view type = event.type;
  if (type == "task-sent") return Step::Sent;
  if (type == "task-received") return Step::Received;
  if (type == "task-started") return Step::Started;
  if (type == "task-succeeded") return Step::Succeeded;
  if (type == "task-retried") return Step::Retried;
  if (type == "task-failed") return step_of_exception(event.exception, event.traceback);
  // Celery requeues by itself only after it has lost the child.
  if (type == "task-rejected") return event.requeue ? Step::Killed : Step::Failed;
  if (type == "task-cancelled") return Step::Killed;
  if (type == "task-revoked") {
    if (event.terminated) return Step::Killed;
    return event.expired ? Step::Expired : Step::Revoked;
  }
  if (type == "worker-online") return Step::WorkerUp;
  if (type == "worker-heartbeat") return Step::WorkerAlive;
  if (type == "worker-offline") return Step::WorkerLeaving;
  return std::nullopt;
}

void end_row(DraftRow& row, Step step, double time) {
  switch (step) {
    case Step::Succeeded: row.outcome = Outcome::Ok; break;
    case Step::Retried: row.outcome = Outcome::Retry; break;
    case Step::SoftLimit:
    case Step::HardLimit: row.outcome = Outcome::Timeout; break;
    case Step::Killed: row.outcome = Outcome::Killed; break;
    default: row.outcome = Outcome::Failed; break;
  }
  row.finished = step == Step::Killed || step == Step::HardLimit ? kAbsent : time;
}

/// The executions of one task, as its events come in order of time.
class TaskEvents::History {
 public:
  History(const TaskEvents& events, Draft& draft) : events_(events), draft_(draft) {}

  void replay(std::span<const Event> events) {
    const Labels& labels = events_.labels_[events.front().id];
    message_ = {.id = events.front().id, .task = labels.task, .queue = labels.queue};
    executions_.clear();
    receipts_.clear();
    etas_.clear();
    next_retries_ = 0;
    for (const Event& event : events) take(event);

    for (Execution& execution : executions_) {
      DraftRow& row = execution.row;
      if (row.outcome == Outcome::Running && execution.replaced) row.outcome = Outcome::Killed;
      if (row.outcome == Outcome::Running) events_.settle_open(row, events_.hosts_[execution.host]);
      drained_ += is_given(row.ran_until) ? 1 : 0;
      if (const auto eta = etas_.find(row.retries + 1); eta != etas_.end() && row.outcome == Outcome::Retry)
        row.countdown = eta->second - row.finished;
      row.published = message_.published;
      row.received = message_.received;
      row.due = message_.due;
      row.fate = message_.fate;
      draft_.add(row);
    }
    if (executions_.empty()) draft_.add(message_);
  }

  /// How many executions were open when their workers began to shut down.
  [[nodiscard]] std::size_t drained() const { return drained_; }

 private:
  struct Receipt {
    std::uint32_t host;
    std::uint32_t retries;
    double time;
    bool redelivered;
    bool stated;  // A log does not show `retries`.
    bool used = false;
  };
  struct Execution {
    DraftRow row;
    std::uint32_t host;
    bool replaced = false;  // Its message was delivered again.
  };

  /// A poison message has thousands of executions, but only the latest can still be open.
  template <class Item>
  static auto latest(std::vector<Item>& items) {
    constexpr std::size_t kMostAtOnce = 64;
    return std::span{items}.last(std::min(items.size(), kMostAtOnce));
  }

  void take(const Event& event) {
    if (event.step <= Step::Received && is_given(event.runtime_or_eta))
      etas_.emplace(event.retries, event.runtime_or_eta);
    switch (event.step) {
      case Step::Sent:
        if (event.retries == 0 || event.retries == kNone) {
          message_.published = std::fmin(message_.published, event.time);
          message_.due = event.runtime_or_eta;
        }
        break;
      case Step::Received: receive(event); break;
      case Step::Started: begin(event.host).started = event.time; break;
      case Step::Expired: message_.fate = Fate::Dropped; break;
      case Step::Revoked: break;
      default: end(event); break;
    }
  }

  void receive(const Event& event) {
    const std::uint32_t retries = event.retries != kNone ? event.retries : next_retries_;
    if (receipts_.empty() && retries == 0) {
      message_.received = event.time;
      message_.due = event.runtime_or_eta;
    }
    const bool again = std::ranges::count(latest(receipts_), retries, &Receipt::retries) > 0;
    receipts_.push_back({.host = event.host,
                         .retries = retries,
                         .time = event.time,
                         .redelivered = again,
                         .stated = event.retries != kNone});
    for (Execution& execution : latest(executions_)) execution.replaced |= execution.row.retries == retries;
  }

  DraftRow& begin(std::uint32_t host) {
    DraftRow row = message_;
    row.worker = draft_.workers()(events_.host_names_.names()[host]);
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
    }
    return executions_.emplace_back(Execution{.row = row, .host = host}).row;
  }

  /// A log may show a retry's receipt just before the line that announces the retry.
  void claim_receipt_for_retry(double time) {
    constexpr double kLongestLead = 0.05;
    if (receipts_.empty()) return;
    Receipt& last = receipts_.back();
    if (last.stated || last.used || !last.redelivered || time - last.time > kLongestLead) return;
    ++last.retries;
    last.redelivered = false;
  }

  void end(const Event& event) {
    if (event.step == Step::Retried) claim_receipt_for_retry(event.time);
    const double started = event.time - event.runtime_or_eta;
    DraftRow* open = nullptr;
    for (Execution& execution : latest(executions_)) {
      if (execution.host != event.host || execution.row.outcome != Outcome::Running) continue;
      const bool further =
          open != nullptr && std::abs(execution.row.started - started) > std::abs(open->started - started);
      if (!further) open = &execution.row;
    }
    if (open == nullptr) {
      // One ending can be told twice: a rejection, and then a failure.
      const bool awaited = std::ranges::any_of(
          latest(receipts_), [&](const Receipt& each) { return each.host == event.host && !each.used; });
      if (!awaited && !executions_.empty() && executions_.back().host == event.host &&
          event.step != Step::Succeeded && executions_.back().row.outcome != Outcome::Retry) {
        if (event.step == Step::Killed || event.step == Step::HardLimit)
          end_row(executions_.back().row, event.step, event.time);
        return;
      }
      open = &begin(event.host);
      open->started = started;
    }
    end_row(*open, event.step, event.time);
    open->countdown = event.countdown;
    if (event.step == Step::Retried) next_retries_ = open->retries + 1;
  }

  const TaskEvents& events_;
  Draft& draft_;
  DraftRow message_;
  std::vector<Receipt> receipts_;
  std::vector<Execution> executions_;
  std::map<std::uint32_t, double> etas_;  // By `retries`.
  std::uint32_t next_retries_ = 0;
  std::size_t drained_ = 0;
};

void TaskEvents::add(const Report& report) {
  draft_.heed_interrupt();
  const std::uint32_t host_id = host_names_(report.worker.empty() ? "unknown" : report.worker);
  hosts_.resize(host_names_.names().size());
  Host& host = hosts_[host_id];
  host.least_lag = std::fmin(host.least_lag, report.arrived - report.time);
  host.last_seen = std::fmax(host.last_seen, report.time);
  if (report.step == Step::WorkerUp || report.step == Step::WorkerLeaving)
    host.changes[report.time] = report.step;
  if (report.step == Step::WorkerAlive) host.beats = true;
  if (report.step >= Step::WorkerUp) {
    draft_.workers()(report.worker);
    return;
  }

  const std::uint32_t id = draft_.ids()(report.id);
  labels_.resize(draft_.ids().names().size());
  if (labels_[id].task == kNone) labels_[id].task = draft_.tasks()(report.task);
  if (labels_[id].queue == kNone) labels_[id].queue = draft_.queues()(report.queue);
  const bool has_eta = report.step == Step::Sent || report.step == Step::Received;
  events_.push_back({.id = id,
                     .host = host_id,
                     .retries = report.retries.value_or(kNone),
                     .step = report.step,
                     .time = report.time,
                     .runtime_or_eta = has_eta ? report.eta : report.runtime,
                     .countdown = report.countdown});
}

void TaskEvents::align_clocks() {
  for (std::size_t index = 0; index < hosts_.size(); ++index) {
    Host& host = hosts_[index];
    const std::string name = text::printable(host_names_.names()[index]);
    // The receiver shifts a timestamp, already in UTC, by the difference between the two time zones.
    const double hours = std::round(host.least_lag / kHourInSeconds);
    if (std::abs(hours) >= 1 && std::abs(host.least_lag - hours * kHourInSeconds) < kLongestSilence) {
      host.shift = hours * kHourInSeconds;
      draft_.note(
          fmt::format("clock skew: the times of {} were {} off, as Celery makes them across time zones; "
                      "that is corrected",
                      name, text::counted(std::abs(hours), "hour")));
    }
    const double lag = host.least_lag - host.shift;
    if (lag > kLongestEventTrip || lag < -kLongestEventTrip / 50) {
      draft_.note_skew(std::abs(lag),
                       fmt::format("{} is about {} {} the recorder", name, text::duration(std::abs(lag)),
                                   lag > 0 ? "behind" : "ahead of"));
    }
    host.last_seen += host.shift;
    end_ = std::fmax(end_, host.last_seen);
  }
  for (Event& event : events_) event.time += hosts_[event.host].shift;
}

void TaskEvents::settle_open(DraftRow& row, const Host& host) const {
  const auto next = host.changes.upper_bound(row.started - host.shift);
  if (next != host.changes.end() && next->second == Step::WorkerLeaving) {
    row.ran_until = next->first + host.shift;
  } else if (next != host.changes.end() || (host.beats && host.last_seen + kLongestSilence < end_)) {
    row.outcome = Outcome::Killed;
  }
}

void TaskEvents::finish() {
  if (events_.empty()) return;
  align_clocks();
  std::ranges::stable_sort(events_, [](const Event& one, const Event& other) {
    return one.id != other.id ? one.id < other.id : one.time < other.time;
  });
  // Two files may overlap, and two recorders may have heard the same event.
  const auto repeats = std::ranges::unique(events_, [](const Event& one, const Event& other) {
    return one.id == other.id && one.time == other.time && one.host == other.host && one.step == other.step;
  });
  events_.erase(repeats.begin(), repeats.end());

  draft_.run("", "1");
  draft_.coverage().retries = draft_.coverage().redelivered = draft_.coverage().outcome = true;
  History history{*this, draft_};
  for (auto begin = events_.begin(); begin != events_.end();) {
    const auto end =
        std::find_if(begin, events_.end(), [&](const Event& event) { return event.id != begin->id; });
    history.replay({begin, end});
    begin = end;
  }
  if (history.drained() > 0) {
    draft_.note(
        fmt::format("a worker sends no events once its shutdown begins, so it is not known how {} ended; "
                    "the outcome stays `running`, and the worker's log tells the rest",
                    text::counted(history.drained(), "execution")));
  }
}

}  // namespace acksim::validation
