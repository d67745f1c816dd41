#pragma once

#include <cstdint>
#include <vector>

#include "models/protocol/fact.hpp"
#include "sim/samples.hpp"
#include "study/metrics/backlog_trend.hpp"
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
        queue.peak_ready = std::max(queue.peak_ready, fact.ready);
        queue.peak_unacked = std::max(queue.peak_unacked, fact.unacked);
        return;
      }
      default: return;
    }
  }

  /// A message that is still ready when observation ends.
  void count_ready(TaskId task) { ++tasks_[task].ready; }

  /// Fills in all of the result but its ending, which has to be there already.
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
    std::uint64_t successes_after_warmup = 0;
    Time first_published = kNever;
    Time last_finished = -kNever;

    TaskTally& operator+=(const TaskTally& other);
  };

  struct QueueTally {
    std::uint32_t peak_ready = 0;
    std::uint32_t peak_unacked = 0;
  };

  struct WorkerTally {
    std::uint64_t completed = 0;
    double busy = 0;  // In nanoseconds.
  };

  [[gnu::always_inline]] static void count(std::uint64_t& counter, std::uint32_t& example, const Fact& fact) {
    ++counter;
    if (example == 0) example = fact.message;
  }

  /// A measurement may lack a time, or have them out of order through clock skew.
  [[gnu::always_inline]] void sample(Samples& samples, const Fact& fact, Time end) const {
    if (fact.published >= warmup_ && fact.published != kNever && end != kNever) {
      samples.add(std::max(end - fact.published, Time{}));
    }
  }

  [[gnu::always_inline]] void on_published(const Fact& fact) {
    TaskTally& task = tasks_[fact.task];
    ++task.published;
    task.first_published = std::min(task.first_published, fact.published);
    trend_.on_published(++waiting_);
  }

  [[gnu::always_inline]] void on_started(const Fact& fact) {
    TaskTally& task = tasks_[fact.task];
    ++task.executions;
    task.redeliveries += fact.redelivered ? 1 : 0;
    --waiting_;
    if (fact.first) sample(waits_[fact.task], fact, fact.time);
  }

  [[gnu::always_inline]] void on_ended(const Fact& fact) {
    TaskTally& task = tasks_[fact.task];
    ++waiting_;
    if (fact.time == kNever) return count_end(fact, task);
    last_ended_ = std::max(last_ended_, fact.time);
    if (has_finish(fact)) task.last_finished = std::max(task.last_finished, fact.time);
    if (fact.worker != kNone && fact.started != kNever) {
      workers_[fact.worker].busy += static_cast<double>((fact.time - fact.started).count());
    }
    count_end(fact, task);
  }

  [[gnu::always_inline]] void count_end(const Fact& fact, TaskTally& task) {
    task.retries += fact.outcome == Outcome::Retry ? 1 : 0;
    if (fact.outcome == Outcome::Ok && fact.worker != kNone) ++workers_[fact.worker].completed;
    if (!fact.first) return;
    task.successes_after_warmup += fact.time >= warmup_ ? 1 : 0;
    sample(latencies_[fact.task], fact, fact.time);
    if (fact.time - fact.published > longest_latency_) {
      longest_latency_ = fact.time - fact.published;
      examples_.slowest = fact.message;
    }
  }

  [[gnu::always_inline]] void on_settled(const Fact& fact) {
    std::uint64_t& counter = tasks_[fact.task].fates[static_cast<std::size_t>(fact.fate)];
    --waiting_;
    switch (fact.fate) {
      case Fate::Succeeded: ++counter; return;
      case Fate::Unfinished: return count(counter, examples_.unfinished, fact);
      case Fate::Dropped: return count(counter, examples_.dropped, fact);
      case Fate::Lost: return count(counter, examples_.lost, fact);
      case Fate::Failed:
        sample(failure_latencies_[fact.task], fact, fact.until);
        return count(counter, examples_.failed, fact);
    }
  }

  /// Writes the metrics of the tasks from `first` on, and returns the end of their elapsed time.
  Time write(const TaskTally& tally, std::size_t first, std::size_t count, Time end_of_observation,
             double* values) const;

  Time warmup_;
  Time last_ended_{};
  Time longest_latency_{};
  std::int64_t waiting_ = 0;  // Messages that are neither settled nor running.
  std::vector<TaskTally> tasks_;
  std::vector<Samples> latencies_;
  std::vector<Samples> waits_;
  std::vector<Samples> failure_latencies_;
  std::vector<QueueTally> queues_;
  std::vector<WorkerTally> workers_;
  BacklogTrend trend_;
  Examples examples_;
  const Scenario& scenario_;
  MetricLayout layout_;
  bool has_rate_;
};

}  // namespace acksim
