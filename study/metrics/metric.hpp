#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "models/settings/scenario.hpp"
#include "study/metrics/wait_cause.hpp"

namespace acksim {

inline constexpr double kNoSample = std::numeric_limits<double>::quiet_NaN();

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

/// Of all workers, or of one group.
enum class FleetMetric : std::uint8_t { WorkerHours, Cost, MeanReplicas, PeakReplicas, Utilization };

enum class ResourceMetric : std::uint8_t { Utilization, PeakInUse, WaitTime, PeakWaiting };

/// What one group of workers made of the resources. These exist only where the scenario has any.
enum class GroupUseMetric : std::uint8_t { CpuCores, ResourceWaitTime };

/// An amount is a plain number that counts no events, such as a cost.
enum class Unit : std::uint8_t { Count, Seconds, PerSecond, Share, Amount };

struct MetricName {
  std::string name;  // "lost", "tasks.job.latency_p95", "queues.jobs.peak_ready", "workers.w1.busy"
  Unit unit = Unit::Count;
};

/// Where each metric stands in a run's flat list of values: totals, tasks, queues, workers, workflows, locks,
/// the times of queues, the fleet and the resources. Over time there follow the levels at the end, with which
/// the row of a stretch ends, and then the worst stretches and the times beyond bounds.
class MetricLayout {
 public:
  static constexpr std::size_t kPerTask = static_cast<std::size_t>(Metric::FirstWaitShare) + kWaitCauses;
  static constexpr std::size_t kPerDistribution = 6;
  static constexpr std::size_t kPerWorst = 4;  // The mean and the percentiles.
  static constexpr std::size_t kPerFleet = static_cast<std::size_t>(FleetMetric::Utilization) + 1;
  static constexpr std::size_t kPerResource = static_cast<std::size_t>(ResourceMetric::PeakWaiting) + 1;
  static constexpr std::size_t kPerGroupUse = 2;
  static constexpr std::size_t kPerQueue = 2;
  static constexpr std::size_t kPerWorker = 3;
  static constexpr std::size_t kPerWorkflow = static_cast<std::size_t>(WorkflowMetric::LatencyMax) + 1;

  explicit MetricLayout(const Scenario& scenario);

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
  /// The group kNone is all workers.
  [[nodiscard]] std::size_t of(std::uint32_t group, FleetMetric metric) const {
    return fleet_ + kPerFleet * (group == kNone ? 0 : 1 + group) + static_cast<std::size_t>(metric);
  }

  [[nodiscard]] std::size_t of(ResourceId resource, ResourceMetric metric) const {
    return resources_ + kPerResource * resource + static_cast<std::size_t>(metric);
  }

  [[nodiscard]] std::size_t of(std::uint32_t group, GroupUseMetric metric) const {
    return group_uses_ + kPerGroupUse * group + static_cast<std::size_t>(metric);
  }

  [[nodiscard]] std::size_t first_of_locks() const { return locks_; }

  /// Its latency, and then its wait.
  [[nodiscard]] std::size_t times_of_queue(QueueId queue) const {
    return queue_times_ + 2 * kPerDistribution * queue;
  }

  // The rest exist only over time.

  /// Its `ready`, and then its `unacked`.
  [[nodiscard]] std::size_t depth_of(QueueId queue) const { return depths_ + std::size_t{2} * queue; }
  [[nodiscard]] std::size_t replicas_of(std::uint32_t group) const {
    return replicas_ + (group == kNone ? 0 : 1 + group);
  }
  [[nodiscard]] std::size_t size_of_stretch() const { return worst_; }
  [[nodiscard]] std::size_t first_of_worst() const { return worst_; }
  [[nodiscard]] std::size_t first_of_times_beyond() const { return times_beyond_; }

 private:
  std::size_t queues_ = 0;
  std::size_t workers_ = 0;
  std::size_t workflows_ = 0;
  std::size_t locks_ = 0;
  std::size_t queue_times_ = 0;
  std::size_t fleet_ = 0;
  std::size_t resources_ = 0;
  std::size_t group_uses_ = 0;
  std::size_t depths_ = 0;
  std::size_t replicas_ = 0;
  std::size_t worst_ = 0;
  std::size_t times_beyond_ = 0;
  std::size_t size_ = 0;
};

/// The name of each value, in the order of the layout. It is empty for the utilization of a group that has
/// the name of a worker.
std::vector<MetricName> metric_names(const Scenario& scenario);

/// Whether a stretch has the metric of this name, and not only the whole run.
bool is_of_stretch(std::string_view name);

/// What stands between a metric and its bound in a name such as "latency_p95_time_above_30s".
inline constexpr std::string_view kTimeAbove = "_time_above_";
inline constexpr std::string_view kTimeBelow = "_time_below_";

}  // namespace acksim
