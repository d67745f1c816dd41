#include "validation/import/events/task_events.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include <fmt/format.h>

#include "study/text/words.hpp"
#include "validation/import/events/carried_over.hpp"

namespace acksim::validation {

void TaskEvents::add(const Report& report) {
  draft_.heed_interrupt();
  TaskEvent event{.host = hosts_(report.worker.empty() ? "unknown" : report.worker),
                  .retries = report.retries.value_or(kNone),
                  .step = report.step,
                  .time = report.time};
  least_lags_.resize(hosts_.names().size(), kAbsent);
  least_lags_[event.host] = std::fmin(least_lags_[event.host], report.arrived - report.time);
  if (report.step >= Step::WorkerUp) {
    if (report.is_idle) event.figure = 0;
    if (is_given(report.processed)) {
      auto& [least, most] = processed_.try_emplace(event.host, HUGE_VAL, 0).first->second;
      least = std::min(least, report.processed);
      most = std::max(most, report.processed);
    }
    events_.push_back(event);
    return;
  }

  event.id = draft_.ids()(report.id);
  event.figure = report.step <= Step::Received  ? report.eta
                 : report.step == Step::Retried ? report.countdown
                                                : report.runtime;
  events_.push_back(event);
  labels_.resize(draft_.ids().names().size());
  TaskLabels& labels = labels_[event.id];
  if (labels.task == kNone) labels.task = draft_.tasks()(report.task);
  labels.is_replaced |= !report.task.empty() && report.task != draft_.tasks().names()[labels.task];
  if (labels.queue == kNone) labels.queue = draft_.queues()(report.queue);
  if (labels.parent == kNone && report.parent != report.id) labels.parent = draft_.ids()(report.parent);
  labels.expires = std::fmin(labels.expires, report.expires);
}

void TaskEvents::rename_hosts(const std::function<std::string(const std::string&)>& name_of) {
  NameTable renamed;
  std::vector<std::uint32_t> ids;
  for (const std::string& name : hosts_.names()) ids.push_back(renamed(name_of(name)));
  for (TaskEvent& event : events_) event.host = ids[event.host];
  hosts_ = std::move(renamed);
  least_lags_.assign(hosts_.names().size(), kAbsent);
}

void TaskEvents::merge_children() {
  std::vector<std::uint32_t> receivers(labels_.size(), kNone);
  std::vector<bool> is_main(hosts_.names().size());
  for (const TaskEvent& event : events_) {
    if (event.step == Step::Received) receivers[event.id] = event.host;
    if (event.step == Step::Received || event.step == Step::WorkerUp) is_main[event.host] = true;
  }
  std::map<std::string, std::map<std::uint32_t, std::size_t>> votes;
  for (const TaskEvent& event : events_) {
    if (!is_main[event.host] && event.id != kNone && receivers[event.id] != kNone)
      ++votes[hosts_.names()[event.host]][receivers[event.id]];
  }
  if (votes.empty()) return;
  rename_hosts([&](const std::string& name) {
    const auto child = votes.find(name);
    if (child == votes.end()) return name;
    const auto most =
        std::ranges::max_element(child->second, {}, [](const auto& vote) { return vote.second; });
    return hosts_.names()[most->first];
  });
}

void TaskEvents::align_clocks() {
  constexpr double kHourInSeconds = 3600;
  constexpr double kLongestEventTrip = 0.25;  // A host whose quickest event takes longer has a slow clock.
  constexpr double kLongestDrift = 10;
  std::vector<double> shifts(least_lags_.size());
  for (std::size_t host = 0; host < shifts.size(); ++host) {
    const std::string name = text::printable(hosts_.names()[host]);
    // The receiver shifts a timestamp, already in UTC, by the difference between the two time zones.
    const double hours = std::round(least_lags_[host] / kHourInSeconds);
    if (std::abs(hours) >= 1 && std::abs(least_lags_[host] - hours * kHourInSeconds) < kLongestDrift) {
      shifts[host] = hours * kHourInSeconds;
      draft_.note(
          fmt::format("clock skew: the times of {} were {} off, as Celery makes them across time zones; "
                      "that is corrected",
                      name, text::counted(std::abs(hours), "hour")));
    }
    const double lag = least_lags_[host] - shifts[host];
    if (lag > kLongestEventTrip || lag < -kLongestEventTrip / 50) {
      draft_.note_skew(std::abs(lag),
                       fmt::format("{} is about {} {} the recorder", name, text::duration(std::abs(lag)),
                                   lag > 0 ? "behind" : "ahead of"));
    }
  }
  for (TaskEvent& event : events_) event.time += shifts[event.host];
}

void TaskEvents::sort_events() {
  const auto place = [](const TaskEvent& event) {
    return std::tuple{event.id, event.time, event.step, event.host};
  };
  std::ranges::sort(events_, {}, place);
  // Two files may overlap, and two recorders may have heard the same event.
  events_.erase(std::ranges::unique(events_, {}, place).begin(), events_.end());
}

WorkerLives TaskEvents::trace_lives() const {
  WorkerLives lives{hosts_.names().size()};
  for (const TaskEvent& event : events_) {
    lives.hear(event.host, event.time);
    if (event.step == Step::Succeeded) lives.hear_success(event.time, event.figure);
    if (event.step == Step::WorkerAlive) lives.hear_heartbeat(event.host, event.time, event.figure == 0);
    if (event.step == Step::WorkerUp) lives.hear_change(event.host, event.time, WorkerChange::Kind::Up);
    if (event.step == Step::WorkerLeaving)
      lives.hear_change(event.host, event.time, WorkerChange::Kind::Leaving);
  }
  lives.settle();
  return lives;
}

void TaskEvents::add_lives(const WorkerLives& lives) {
  for (std::uint32_t host = 0; host < hosts_.names().size(); ++host) {
    for (const auto& [time, kind] : lives.changes(host))
      draft_.worker_changes().push_back({draft_.time_of(time), draft_.workers()(hosts_.names()[host]), kind});
  }
  std::ranges::stable_sort(draft_.worker_changes(), {}, &WorkerChange::time);
  double unheard = 0;
  for (const auto& [from, to] : lives.gaps()) {
    draft_.gaps().push_back({draft_.time_of(from), draft_.time_of(to)});
    unheard += to - from;
  }
  if (lives.gaps().empty()) return;
  draft_.note(
      fmt::format("the recording has no event for {} in {}, although workers were up; what happened then "
                  "counts as missing data, not as a loss",
                  text::duration(unheard), text::counted(lives.gaps().size(), "stretch", "stretches")));
}

/// A worker sends heartbeats with or without -E, and they count its tasks.
void TaskEvents::note_silent_workers() {
  constexpr double kAtTheEdges = 2;  // Tasks whose events a recording can just miss.
  std::vector<bool> tells(hosts_.names().size());
  for (const TaskEvent& event : events_) tells[event.host] = tells[event.host] || event.id != kNone;
  for (const auto& [host, counts] : processed_) {
    if (tells[host] || counts.second - counts.first <= kAtTheEdges) continue;
    draft_.note_silent_worker(text::printable(hosts_.names()[host]));
  }
}

void TaskEvents::finish() {
  if (labels_.empty()) return;
  align_clocks();
  for (const TaskEvent& event : events_) {
    if (event.id == kNone) draft_.workers()(hosts_.names()[event.host]);
  }
  const WorkerLives lives = trace_lives();
  sort_events();
  note_silent_workers();
  const auto carried_over = find_carried_over(events_, labels_);

  draft_.run("", "1");
  draft_.expect(labels_.size() + labels_.size() / 8);
  draft_.coverage().retries = draft_.coverage().redelivered = draft_.coverage().outcome = true;
  TaskHistory history{hosts_, lives, draft_};
  std::vector<TaskEvent> of_task;
  while (!events_.empty() && events_.front().id != kNone) {
    const std::uint32_t id = events_.front().id;
    for (of_task.clear(); !events_.empty() && events_.front().id == id; events_.pop_front())
      of_task.push_back(events_.front());
    history.replay(of_task, labels_[id]);
  }
  for (const auto& [id, time] : carried_over) draft_.trace_of(id).carried_over = draft_.time_of(time);
  add_lives(lives);
  if (history.incomplete() > 0) {
    draft_.note(fmt::format("events were lost, so it is not known how {} ended",
                            text::counted(history.incomplete(), "task")));
  }
  if (const auto replaced = std::ranges::count_if(labels_, &TaskLabels::is_replaced); replaced > 0) {
    draft_.note(fmt::format(
        "{} to another task, as `Task.replace` does; that is not modelled, so the executions of both "
        "count as those of one message, and the first as killed",
        text::counted(replaced, "task gave its id", "tasks gave their ids")));
  }
  if (history.drained() > 0) {
    draft_.note(
        fmt::format("a worker sends no events once its shutdown begins, so it is not known how {} ended; "
                    "the outcome stays `running`, and the worker's log tells the rest",
                    text::counted(history.drained(), "execution")));
  }
}

}  // namespace acksim::validation
