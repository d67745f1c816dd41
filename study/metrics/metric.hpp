#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "models/settings/scenario.hpp"
#include "study/metrics/wait_cause.hpp"

namespace acksim {

/// The metrics of a set of messages: all of a run's, or one task's. They open `RunResult::values`.
enum class Metric : std::uint8_t {
  Published,
  Succeeded,
  Unfinished,
  Dropped,
  Failed,
  Lost,
  Executions,
  Retries,
  Redeliveries,
  Effects,
  DuplicateEffects,
  DuplicateExternalEffects,
  Ready,
  Elapsed,
  Throughput,
  LatencySamples,
  LatencyMean,
  LatencyP50,
  LatencyP95,
  LatencyP99,
  LatencyMax,
  WaitSamples,
  WaitMean,
  WaitP50,
  WaitP95,
  WaitP99,
  WaitMax,
  FailureLatencySamples,  // From the first publish until a failed message gave up.
  FailureLatencyMean,
  FailureLatencyP50,
  FailureLatencyP95,
  FailureLatencyP99,
  FailureLatencyMax,
  TotalWaitMean,  // From the first publish to the last start.
  TotalWaitMax,
  FirstWaitShare,  // One for each cause; see `share_of`.
};

/// The share of the total wait that has this cause.
constexpr Metric share_of(WaitCause cause) {
  return static_cast<Metric>(static_cast<int>(Metric::FirstWaitShare) + static_cast<int>(cause));
}

enum class QueueMetric : std::uint8_t { PeakReady, PeakUnacked };

enum class WorkerMetric : std::uint8_t { Completed, Busy, Utilization };

enum class WorkflowMetric : std::uint8_t {
  Started,
  Completed,
  Broken,          // None of its messages is left, and it has not completed.
  LatencySamples,  // From its first publish to its last success.
  LatencyMean,
  LatencyP50,
  LatencyP95,
  LatencyP99,
  LatencyMax,
};

enum class Unit : std::uint8_t { Count, Seconds, PerSecond, Share };

struct MetricName {
  std::string name;  // "lost", "tasks.job.latency_p95", "queues.jobs.peak_ready", "workers.w1.busy"
  Unit unit = Unit::Count;
};

/// Where each metric stands in a run's flat list of values: totals, tasks, queues, workers, workflows, and
/// one for each task with a lock.
class MetricLayout {
 public:
  static constexpr std::size_t kPerTask = static_cast<std::size_t>(Metric::FirstWaitShare) + kWaitCauses;
  static constexpr std::size_t kPerQueue = 2;
  static constexpr std::size_t kPerWorker = 3;
  static constexpr std::size_t kPerWorkflow = static_cast<std::size_t>(WorkflowMetric::LatencyMax) + 1;

  explicit MetricLayout(const Scenario& scenario)
      : queues_(kPerTask * (1 + scenario.tasks.size())),
        workers_(queues_ + kPerQueue * scenario.queues.size()),
        workflows_(workers_ + kPerWorker * scenario.workers.size()),
        locks_(workflows_ + kPerWorkflow * scenario.workflows.size()),
        size_(locks_) {
    for (const Task& task : scenario.tasks) size_ += task.lock ? 1 : 0;
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  static constexpr std::size_t of(Metric metric) { return static_cast<std::size_t>(metric); }
  static constexpr std::size_t of(TaskId task, Metric metric) { return kPerTask * (1 + task) + of(metric); }
  [[nodiscard]] std::size_t of(QueueId queue, QueueMetric metric) const {
    return queues_ + kPerQueue * queue + static_cast<std::size_t>(metric);
  }
  [[nodiscard]] std::size_t of(WorkerId worker, WorkerMetric metric) const {
    return workers_ + kPerWorker * worker + static_cast<std::size_t>(metric);
  }
  [[nodiscard]] std::size_t of(WorkflowId workflow, WorkflowMetric metric) const {
    return workflows_ + kPerWorkflow * workflow + static_cast<std::size_t>(metric);
  }
  [[nodiscard]] std::size_t first_of_locks() const { return locks_; }

 private:
  std::size_t queues_;
  std::size_t workers_;
  std::size_t workflows_;
  std::size_t locks_;
  std::size_t size_;
};

/// The name of each value, in the order of the layout.
std::vector<MetricName> metric_names(const Scenario& scenario);

}  // namespace acksim
