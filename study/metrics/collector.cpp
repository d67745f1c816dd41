#include "study/metrics/collector.hpp"

#include <algorithm>
#include <utility>

namespace acksim {

Collector::Collector(const Scenario& scenario, Stretches* stretches)
    : warmup_(scenario.warmup > 0s ? scenario.warmup : -kNever),
      tasks_(scenario.tasks.size()),
      queues_(scenario.queues.size()),
      workers_(scenario.workers.size() + 1),
      stretches_(stretches),
      routes_(scenario),
      subjects_(routes_.subjects()),
      further_samples_(routes_.size() - tasks_.size()),
      scenario_(scenario),
      layout_(scenario) {
  auto further = further_samples_.begin();
  for (TaskId id = 0; id < tasks_.size(); ++id) {
    TaskRecord& task = tasks_[id];
    const std::uint32_t routes = routes_.first(id + 1) - routes_.first(id);
    task.direct_from = stretches != nullptr || routes > 1 ? kNever : warmup_;
    for (std::uint32_t route = 0; route < routes; ++route) {
      const RouteSamples* const samples = samples_.emplace_back(route == 0 ? &task.samples : &*further++);
      distributions_[0].push_back(&samples->latencies);
      distributions_[1].push_back(&samples->waits);
    }
    distributions_[2].push_back(&task.failure_latencies);
  }
  reset();
}

void Collector::reset() {
  for (TaskRecord& task : tasks_) {
    static_cast<TaskTally&>(task) = blank_;
    task.failure_latencies.clear();
  }
  for (RouteSamples* samples : samples_) {
    samples->latencies.clear();
    samples->waits.clear();
  }
  std::ranges::fill(queues_, QueueTally{});
  std::ranges::fill(workers_, WorkerTally{});
  examples_ = {};
  first_published_ = kNever;
  last_cut_off_ = -kNever;
  slowest_ = 0;
}

[[gnu::noinline]] void Collector::on_other_start(const Step& step) {
  if (stretches_ != nullptr) stretches_->count_running(step.worker, step.time, 1);
  if (!step.is_first || step.published < warmup_) return;
  const std::uint32_t route = routes_.of(step.task, step.index);
  const Time wait = step.time - step.published;
  samples_[route]->waits.add(wait);
  if (stretches_ != nullptr) stretches_->add_first_start(step.task, route, step.published, wait);
}

[[gnu::noinline]] void Collector::on_other_end(const Step& step) {
  if (stretches_ != nullptr) stretches_->count_running(step.worker, step.time, -1);
  if (!step.is_first) return;
  if (step.published < warmup_) {
    tasks_[step.task].successes_begun_in_warmup += step.time >= warmup_ ? 1 : 0;
    return;
  }
  const std::uint32_t route = routes_.of(step.task, step.index);
  const Time latency = step.time - step.published;
  add_latency(*samples_[route], latency, step.message);
  if (stretches_ != nullptr) stretches_->add(Stretches::Kind::Latency, route, step.published, latency);
}

[[gnu::noinline]] void Collector::on_failed(TaskId task, Time published, Time ended) {
  if (published < warmup_) return;
  tasks_[task].failure_latencies.add(ended - published);
  if (stretches_ != nullptr)
    stretches_->add(Stretches::Kind::FailureLatency, routes_.first(task), published, ended - published);
}

Collector::TaskTally& Collector::TaskTally::operator+=(const TaskTally& other) {
  for (auto counter :
       {&TaskTally::published, &TaskTally::executions, &TaskTally::retries, &TaskTally::redeliveries,
        &TaskTally::effects, &TaskTally::duplicate_effects, &TaskTally::duplicate_external_effects,
        &TaskTally::ready, &TaskTally::successes_begun_in_warmup}) {
    this->*counter += other.*counter;
  }
  for (std::size_t fate = 0; fate < fates.size(); ++fate) fates[fate] += other.fates[fate];
  first_published = std::min(first_published, other.first_published);
  last_finished = std::max(last_finished, other.last_finished);
  return *this;
}

Collector::TaskTally Collector::total() const {
  TaskTally total = tasks_.front();
  for (std::size_t task = 1; task < tasks_.size(); ++task) total += tasks_[task];
  return total;
}

void Collector::write_counts(const TaskTally& tally, double* values) {
  const auto& fates = tally.fates;
  for (const std::uint64_t counter :
       {tally.published, fates[0], fates[1], fates[2], fates[3], fates[4], tally.executions, tally.retries,
        tally.redeliveries, tally.effects, tally.duplicate_effects, tally.duplicate_external_effects,
        tally.ready}) {
    *values++ = static_cast<double>(static_cast<std::int64_t>(counter));
  }
}

void Collector::write_depths(double* values) const {
  for (QueueId queue = 0; queue < queues_.size(); ++queue) {
    values[layout_.depth_of(queue)] = queues_[queue].ready;
    values[layout_.depth_of(queue) + 1] = queues_[queue].unacked;
  }
}

void Collector::end_stretch(double* row) {
  TaskTally all = total();
  write_depths(row);
  all.ready = 0;
  for (QueueId id = 0; id < queues_.size(); ++id) {
    QueueTally& queue = queues_[id];
    all.ready += queue.ready;
    queue.earlier_peak_ready = std::max(queue.earlier_peak_ready, queue.peak_ready);
    queue.earlier_peak_unacked = std::max(queue.earlier_peak_unacked, queue.peak_unacked);
    row[layout_.of(id, QueueMetric::PeakReady)] = std::exchange(queue.peak_ready, queue.ready);
    row[layout_.of(id, QueueMetric::PeakUnacked)] = std::exchange(queue.peak_unacked, queue.unacked);
  }
  write_counts(all, row);
  for (TaskId task = 0; task < tasks_.size(); ++task)
    write_counts(tasks_[task], row + MetricLayout::of(task, Metric::Published));
  for (WorkerId worker = 0; worker < scenario_.workers.size(); ++worker)
    row[layout_.of(worker, WorkerMetric::Completed)] = static_cast<double>(workers_[worker].completed);
}

Time Collector::write(const TaskTally& tally, TaskId first, TaskId last, Time end_of_observation,
                      double* values) const {
  write_counts(tally, values);
  values += MetricLayout::of(Metric::Elapsed);
  const bool is_unfinished = tally.fates[static_cast<std::size_t>(Fate::Unfinished)] > 0;
  const Time end = is_unfinished ? end_of_observation : tally.last_finished;
  const Time measured = end - std::max(tally.first_published, warmup_);
  *values++ = end >= tally.first_published ? seconds(end - tally.first_published) : kNoSample;
  double& throughput = *values++;
  const double& latency_samples = *values;

  for (const auto& sets : distributions_) {
    const bool is_by_task = &sets == &distributions_.back();
    const auto from = sets.begin() + (is_by_task ? first : routes_.first(first));
    const auto to = sets.begin() + (is_by_task ? last : routes_.first(last));
    write_summary(Samples::summarize({from, to}), values);
    values += MetricLayout::kPerDistribution;
  }
  std::fill_n(values, MetricLayout::kPerTask - MetricLayout::of(Metric::TotalWaitMean), kNoSample);
  const double successes = latency_samples + static_cast<double>(tally.successes_begun_in_warmup);
  throughput = measured > 0s ? successes / seconds(measured) : kNoSample;
  return end;
}

Time Collector::finish(RunResult& result) const {
  std::vector<double>& values = result.values;
  values.resize(layout_.size(), kNoSample);

  const Time end = write(total(), 0, static_cast<TaskId>(tasks_.size()), result.ending.time, values.data());
  for (TaskId task = 0; task < tasks_.size(); ++task) {
    double* const own = &values[MetricLayout::of(task, Metric::Published)];
    if (tasks_.size() == 1) {
      std::copy_n(values.data(), MetricLayout::kPerTask, own);
    } else {
      write(tasks_[task], task, task + 1, result.ending.time, own);
    }
  }

  for (QueueId queue = 0; queue < queues_.size(); ++queue) {
    values[layout_.of(queue, QueueMetric::PeakReady)] =
        std::max(queues_[queue].peak_ready, queues_[queue].earlier_peak_ready);
    values[layout_.of(queue, QueueMetric::PeakUnacked)] =
        std::max(queues_[queue].peak_unacked, queues_[queue].earlier_peak_unacked);
  }
  if (stretches_ != nullptr) write_depths(values.data());

  // An execution that was killed after the last finish kept its worker busy too.
  const Time last_work = std::max(end, last_cut_off_);
  const auto span = static_cast<double>((last_work - first_published_).count());
  for (WorkerId worker = 0; worker < scenario_.workers.size(); ++worker) {
    const auto slots = static_cast<double>(scenario_.groups[scenario_.workers[worker].group].concurrency);
    values[layout_.of(worker, WorkerMetric::Completed)] = static_cast<double>(workers_[worker].completed);
    values[layout_.of(worker, WorkerMetric::Busy)] = workers_[worker].busy / 1e9;
    values[layout_.of(worker, WorkerMetric::Utilization)] =
        span > 0 ? workers_[worker].busy / (span * slots) : kNoSample;
  }

  result.examples = examples_;
  result.examples.slowest = slowest_ == 0 ? 0 : ~static_cast<std::uint32_t>(slowest_);
  return last_work;
}

void Collector::finish_queues(RunResult& result) const {
  double* const values = result.values.data();
  std::vector<const Samples*> sets;
  for (const Routes::Subject& queue : std::span{subjects_}.last(queues_.size())) {
    if (queue.same_as) {
      std::copy_n(values + *queue.same_as, 2 * MetricLayout::kPerDistribution, values + queue.place);
      continue;
    }
    for (std::size_t kind = 0; kind < 2; ++kind) {
      sets.clear();
      for (const std::uint32_t route : queue.routes) sets.push_back(distributions_.at(kind)[route]);
      write_summary(Samples::summarize(sets), values + queue.place + kind * MetricLayout::kPerDistribution);
    }
  }
}

}  // namespace acksim
