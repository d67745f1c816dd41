#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <vector>

#include "models/protocol/fact.hpp"
#include "sim/branchless.hpp"
#include "sim/samples.hpp"
#include "study/metrics/run_result.hpp"

namespace acksim {

/// Turns the facts of one run, simulated or measured, into its metrics.
class Collector {
 public:
  explicit Collector(const Scenario& scenario);

  void reset();

  [[gnu::always_inline]] void note(const Fact& fact) {
    switch (fact.kind) {
      case FactKind::Published: return on_published(fact);
      case FactKind::Started: return on_started(fact);
      case FactKind::Ended: return on_ended(fact);
      case FactKind::Settled: return on_settled(fact);
      case FactKind::Committed:
        ++tasks_[fact.task].effects;
        if (!fact.first) count(tasks_[fact.task].duplicate_effects, examples_.duplicate_effect, fact);
        return;
      case FactKind::ExternalEffect:
        if (!fact.first)
          count(tasks_[fact.task].duplicate_external_effects, examples_.duplicate_external_effect, fact);
        return;
      case FactKind::Depth: {
        QueueTally& queue = queues_[fact.queue];
        queue.peak_ready = std::max(queue.peak_ready, std::uint32_t{fact.ready});
        queue.peak_unacked = std::max(queue.peak_unacked, std::uint32_t{fact.unacked});
        return;
      }
      default: return;
    }
  }

  /// A message that is still ready when observation ends.
  void count_ready(TaskId task) { ++tasks_[task].ready; }

  /// Fills in the metrics and examples of a result that has its ending. The causes of waiting are left null.
  void finish(RunResult& result) const;

 private:
  struct TaskTally {
    std::uint64_t published = 0;
    std::array<std::uint64_t, 5> fates{};
    std::uint64_t executions = 0;
    std::uint64_t retries = 0;
    std::uint64_t redeliveries = 0;
    std::uint64_t effects = 0;
    std::uint64_t duplicate_effects = 0;
    std::uint64_t duplicate_external_effects = 0;
    std::uint64_t ready = 0;
    std::uint64_t successes_begun_in_warmup = 0;
    Time first_published = kNever;
    Time last_finished = -kNever;

    TaskTally& operator+=(const TaskTally& other);
  };

  struct TaskRecord : TaskTally {
    Samples latencies;
    Samples waits;
    Samples failure_latencies;
  };

  struct QueueTally {
    std::uint32_t peak_ready = 0;
    std::uint32_t peak_unacked = 0;
  };

  struct WorkerTally {
    std::uint64_t completed = 0;
    double busy = 0;  // In nanoseconds.
  };

  /// A key that is larger for a longer latency, compared to seven digits, and on a tie for the earlier
  /// message.
  static std::uint64_t slowness_of(Time latency, std::uint32_t message) {
    return std::uint64_t{std::bit_cast<std::uint32_t>(static_cast<float>(latency.count()))} << 32 | ~message;
  }

  [[gnu::always_inline]] static void count(std::uint64_t& counter, std::uint32_t& example, const Fact& fact) {
    ++counter;
    if (example == 0) example = fact.message;
  }

  [[gnu::always_inline]] void on_published(const Fact& fact) {
    TaskRecord& task = tasks_[fact.task];
    ++task.published;
    if (fact.time < task.first_published) [[unlikely]] {
      task.first_published = fact.time;
    }
  }

  [[gnu::always_inline]] void on_started(const Fact& fact) {
    TaskRecord& task = tasks_[fact.task];
    ++task.executions;
    if (fact.redelivered) [[unlikely]] {
      ++task.redeliveries;
    }
    if (fact.first && fact.published >= warmup_) [[likely]] {
      task.waits.add(fact.time - fact.published);
    }
  }

  [[gnu::always_inline]] void on_ended(const Fact& fact) {
    TaskRecord& task = tasks_[fact.task];
    WorkerTally& worker = workers_[fact.worker];
    worker.busy += static_cast<double>((fact.time - fact.started).count());
    Time& last = has_finish(fact) ? task.last_finished : last_cut_off_;
    last = later(last, fact.time);
    worker.completed += fact.outcome == Outcome::Ok ? 1 : 0;
    task.retries += fact.outcome == Outcome::Retry ? 1 : 0;
    if (!fact.first) [[unlikely]] {
      return;
    }
    if (fact.published < warmup_) [[unlikely]] {
      task.successes_begun_in_warmup += fact.time >= warmup_ ? 1 : 0;
      return;
    }
    const Time latency = fact.time - fact.published;
    task.latencies.add(latency);
    const std::uint64_t slowness = slowness_of(latency, fact.message);
    // No branch: early in a run it would often be mispredicted.
    slowest_ = slowness > slowest_ ? slowness : slowest_;
  }

  [[gnu::always_inline]] void on_settled(const Fact& fact) {
    std::uint64_t& counter = tasks_[fact.task].fates[static_cast<std::size_t>(fact.fate)];

    switch (fact.fate) {
      case Fate::Succeeded: ++counter; return;
      case Fate::Unfinished:
        // These are settled at the end, in any order.
        if (fact.message < examples_.unfinished) examples_.unfinished = 0;
        return count(counter, examples_.unfinished, fact);
      case Fate::Dropped: return count(counter, examples_.dropped, fact);
      case Fate::Lost: return count(counter, examples_.lost, fact);
      case Fate::Failed:
        if (fact.published >= warmup_) tasks_[fact.task].failure_latencies.add(fact.until - fact.published);
        return count(counter, examples_.failed, fact);
    }
  }

  /// Writes the metrics of the tasks from `first` on, and returns the end of their elapsed time.
  Time write(const TaskTally& tally, std::size_t first, std::size_t count, Time end_of_observation,
             double* values) const;

  TaskTally blank_;  // Resetting by copy is faster than the `rep stos` that GCC emits for `= {}`.
  Time warmup_;
  Time last_cut_off_{};
  std::uint64_t slowest_ = 0;
  std::vector<TaskRecord> tasks_;
  std::array<std::vector<const Samples*>, 3> distributions_;  // Of every task, in the order of the metrics.
  std::vector<QueueTally> queues_;
  std::vector<WorkerTally> workers_;
  Examples examples_;
  const Scenario& scenario_;
  MetricLayout layout_;
};

}  // namespace acksim
