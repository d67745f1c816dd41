#include "study/metrics/collector.hpp"

#include <algorithm>
#include <limits>

namespace acksim {
namespace {

constexpr double kNull = std::numeric_limits<double>::quiet_NaN();

}  // namespace

Collector::Collector(const Scenario& scenario)
    : warmup_(scenario.warmup > 0s ? scenario.warmup : -kNever),
      tasks_(scenario.tasks.size()),
      queues_(scenario.queues.size()),
      workers_(scenario.workers.size() + 1),
      scenario_(scenario),
      layout_(scenario) {
  for (const TaskRecord& task : tasks_) {
    distributions_[0].push_back(&task.latencies);
    distributions_[1].push_back(&task.waits);
    distributions_[2].push_back(&task.failure_latencies);
  }
  reset();
}

void Collector::reset() {
  for (TaskRecord& task : tasks_) {
    static_cast<TaskTally&>(task) = blank_;
    task.latencies.clear();
    task.waits.clear();
    task.failure_latencies.clear();
  }
  std::ranges::fill(queues_, QueueTally{});
  std::ranges::fill(workers_, WorkerTally{});
  examples_ = {};
  last_cut_off_ = -kNever;
  slowest_ = 0;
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

Time Collector::write(const TaskTally& tally, std::size_t first, std::size_t count, Time end_of_observation,
                      double* values) const {
  const auto& fates = tally.fates;
  for (const std::uint64_t counter :
       {tally.published, fates[0], fates[1], fates[2], fates[3], fates[4], tally.executions, tally.retries,
        tally.redeliveries, tally.effects, tally.duplicate_effects, tally.duplicate_external_effects,
        tally.ready}) {
    *values++ = static_cast<double>(static_cast<std::int64_t>(counter));
  }

  const bool is_unfinished = fates[static_cast<std::size_t>(Fate::Unfinished)] > 0;
  const Time end = is_unfinished ? end_of_observation : tally.last_finished;
  const Time measured = end - std::max(tally.first_published, warmup_);
  *values++ = end >= tally.first_published ? seconds(end - tally.first_published) : kNull;
  double& throughput = *values++;
  const double& latency_samples = *values;

  for (const auto& sets : distributions_) {
    const Summary summary = Samples::summarize(std::span{sets}.subspan(first, count));
    for (const double figure :
         {summary.count, summary.mean, summary.p50, summary.p95, summary.p99, summary.max}) {
      *values++ = figure;
    }
  }
  std::fill_n(values, MetricLayout::kPerTask - MetricLayout::of(Metric::TotalWaitMean), kNull);
  const double successes = latency_samples + static_cast<double>(tally.successes_begun_in_warmup);
  throughput = measured > 0s ? successes / seconds(measured) : kNull;
  return end;
}

void Collector::finish(RunResult& result) const {
  std::vector<double>& values = result.values;
  values.resize(layout_.size(), kNull);
  TaskTally total = tasks_.front();
  for (std::size_t task = 1; task < tasks_.size(); ++task) total += tasks_[task];
  const Time end = write(total, 0, tasks_.size(), result.ending.time, values.data());
  for (TaskId task = 0; task < tasks_.size(); ++task) {
    double* const own = &values[MetricLayout::of(task, Metric::Published)];
    if (tasks_.size() == 1) {
      std::copy_n(values.data(), MetricLayout::kPerTask, own);
    } else {
      write(tasks_[task], task, 1, result.ending.time, own);
    }
  }

  for (QueueId queue = 0; queue < queues_.size(); ++queue) {
    values[layout_.of(queue, QueueMetric::PeakReady)] = queues_[queue].peak_ready;
    values[layout_.of(queue, QueueMetric::PeakUnacked)] = queues_[queue].peak_unacked;
  }

  // An execution that was killed after the last finish kept its worker busy too.
  const auto span = static_cast<double>((std::max(end, last_cut_off_) - total.first_published).count());
  for (WorkerId worker = 0; worker < scenario_.workers.size(); ++worker) {
    const auto slots = static_cast<double>(scenario_.groups[scenario_.workers[worker].group].concurrency);
    values[layout_.of(worker, WorkerMetric::Completed)] = static_cast<double>(workers_[worker].completed);
    values[layout_.of(worker, WorkerMetric::Busy)] = workers_[worker].busy / 1e9;
    values[layout_.of(worker, WorkerMetric::Utilization)] =
        span > 0 ? workers_[worker].busy / (span * slots) : kNull;
  }

  result.examples = examples_;
  result.examples.slowest = slowest_ == 0 ? 0 : ~static_cast<std::uint32_t>(slowest_);
}

}  // namespace acksim
