#include "study/metrics/backlog.hpp"

#include <algorithm>

namespace acksim {
namespace {

/// A backlog dips for a moment while its messages travel from the queue to a worker.
constexpr Time kSamePeakWithin = 1s;

/// Up to this, a backlog is the everyday line in front of busy workers.
std::int32_t usual_most(std::int32_t slots) { return 4 * slots + 20; }

bool has_rate(const workload::Schedule& schedule) {
  return std::ranges::any_of(schedule.arrivals, [](const workload::ArrivalStage& stage) {
    return stage.kind == workload::ArrivalKind::Every || stage.kind == workload::ArrivalKind::Poisson ||
           stage.schedule != nullptr;
  });
}

}  // namespace

bool has_arrival_rate(const Scenario& scenario) {
  return std::ranges::any_of(scenario.tasks, has_rate) || std::ranges::any_of(scenario.workflows, has_rate);
}

Backlog::Backlog(const Scenario& scenario) : queues_(scenario.queues.size()), histories_(queues_.size()) {
  for (const Task& task : scenario.tasks) has_rate_.push_back(has_rate(task) ? 1 : 0);
  for (const workload::Workflow& workflow : scenario.workflows) {
    for (const TaskId task : workflow.steps.front().tasks) has_rate_[task] |= has_rate(workflow) ? 1 : 0;
  }
  for (const WorkerGroup& group : scenario.groups) {
    for (auto queue = group.queues.begin(); queue != group.queues.end(); ++queue) {
      if (std::find(group.queues.begin(), queue, *queue) != queue) continue;
      histories_[*queue].slots += static_cast<std::int32_t>(group.count.value_or(1) * group.concurrency);
    }
  }
}

void Backlog::reset() {
  for (QueueId id = 0; id < queues_.size(); ++id) {
    History& history = histories_[id];
    queues_[id] = {.high = usual_most(history.slots)};
    history.stranded = history.size_before_outage = history.outage_growth = history.peak.size = 0;
    history.trend.reset();
  }
  until_sample_ = stride_ = kFirstStride;
  published_ = 0;
  trend_.reset();
  largest_.size = 0;
}

void Backlog::on_high(QueueId id, Time now) {
  Queue& queue = queues_[id];
  History& history = histories_[id];
  BacklogPeak& peak = history.peak;
  const ByCause<Time, kQueueCauses> reading = queue.clocks.read(now);
  if (peak.size == 0 || (peak.drained != kNever && now - peak.drained > kSamePeakWithin)) {
    if (peak.size > largest_.size) largest_ = peak;
    peak = {.queue = id, .began = now};
    history.clocks_before_peak = reading;
  }
  if (queue.size > peak.size) {
    peak.size = queue.size;
    peak.peaked = now;
    for (std::size_t cause = 0; cause < kQueueCauses; ++cause)
      peak.causes.values[cause] = reading.values[cause] - history.clocks_before_peak.values[cause];
  }
  peak.drained = kNever;
  queue.high = peak.size;
  queue.low = history.slots + 1;
}

void Backlog::on_low(QueueId id, Time now) {
  if (queues_[id].size + histories_[id].stranded >= queues_[id].low) return;
  histories_[id].peak.drained = now;
  queues_[id].high = usual_most(histories_[id].slots);
  queues_[id].low = 0;
}

/// At the beginning and the end of a stretch without a worker, and for each sample during it.
void Backlog::on_outage(QueueId id) {
  const Queue& queue = queues_[id];
  History& history = histories_[id];
  if (queue.clocks.cause() == WaitCause::NoWorker) {
    history.outage_growth = std::max(history.outage_growth, queue.size - history.size_before_outage);
  } else {
    history.size_before_outage = queue.size;
  }
}

void Backlog::sample() {
  double total = 0;
  for (QueueId id = 0; id < queues_.size(); ++id) {
    if (queues_[id].clocks.cause() == WaitCause::NoWorker) on_outage(id);
    histories_[id].trend.take(queues_[id].size);
    total += queues_[id].size;
  }
  published_ += stride_;
  if (trend_.take(total)) stride_ *= 2;
  until_sample_ = stride_;
}

/// What piled up during one outage says nothing of capacity, so it is excused.
void Backlog::find_growth(RunResult& result) const {
  const auto published = static_cast<double>(published_);
  double excused = 0;
  QueueId steepest = 0;
  QueueId growing = kNone;
  const auto growth = [&](QueueId id) { return histories_[id].trend.rise() - histories_[id].outage_growth; };
  for (QueueId id = 0; id < queues_.size(); ++id) {
    const History& history = histories_[id];
    excused += history.outage_growth;
    if (growth(id) > growth(steepest)) steepest = id;
    if (history.trend.grows(published, history.outage_growth) &&
        (growing == kNone || growth(id) > growth(growing))) {
      growing = id;
    }
    result.is_left_without_workers |=
        queues_[id].clocks.cause() == WaitCause::NoWorker && history.trend.grows(published, 0);
  }
  if (growing == kNone && trend_.grows(published, excused)) growing = steepest;
  result.findings.growing_queue = growing;
}

void Backlog::finish(RunResult& result) const {
  const BacklogPeak* largest = &largest_;
  for (const History& history : histories_) {
    if (history.peak.size > largest->size) largest = &history.peak;
  }
  result.findings.backlog_peak = largest->size > 0 ? *largest : BacklogPeak{};
  result.findings.growing_queue = kNone;
  result.is_left_without_workers = false;
  if (published_ > 0) find_growth(result);
  // At the limit of copies there may have been no time for a trend. Countdowns alone can also reach it.
  if (result.ending.stop == Stop::Backlog && largest->drained == kNever && largest->size > 0 &&
      largest->size - histories_[largest->queue].outage_growth > kMostCopies / 10) {
    result.findings.growing_queue = largest->queue;
  }
  result.backlog_grows = result.findings.growing_queue != kNone;
}

}  // namespace acksim
