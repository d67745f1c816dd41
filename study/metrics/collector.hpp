#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <vector>

#include "models/protocol/fact.hpp"
#include "sim/branchless.hpp"
#include "sim/samples.hpp"
#include "study/metrics/routes.hpp"
#include "study/metrics/run_result.hpp"
#include "study/metrics/stretches.hpp"

namespace acksim {

/// Turns the facts of one run, simulated or measured, into its metrics.
class Collector {
 public:
  /// `stretches` get every sample too.
  explicit Collector(const Scenario& scenario, Stretches* stretches = nullptr);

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
        queue.ready = fact.ready;
        queue.unacked = fact.unacked;
        queue.peak_ready = std::max(queue.peak_ready, std::uint32_t{fact.ready});
        queue.peak_unacked = std::max(queue.peak_unacked, std::uint32_t{fact.unacked});
        return;
      }
      default: return;
    }
  }

  /// A message that is still ready when observation ends.
  void count_ready(TaskId task) { ++tasks_[task].ready; }

  [[nodiscard]] const Time& first_published() const { return first_published_; }

  /// Writes the counts so far, and the depths of the stretch that ends.
  void end_stretch(double* row);

  /// Fills in the metrics and examples of a result that has its ending, and returns when the work ended. The
  /// causes of waiting, the times of queues and the fleet are left null.
  Time finish(RunResult& result) const;

  /// Adds the times of the queues.
  void finish_queues(RunResult& result) const;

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

  struct RouteSamples {
    Samples latencies;
    Samples waits;
  };

  /// It holds the samples of its first route.
  struct TaskRecord : TaskTally {
    /// The event loop takes the samples of messages published from then on by itself. That is kNever where
    /// they need sorting by queue or by stretch, so that other runs pay for no further test.
    Time direct_from{};
    RouteSamples samples;
    Samples failure_latencies;
  };

  struct QueueTally {
    std::uint32_t ready = 0;
    std::uint32_t unacked = 0;
    std::uint32_t peak_ready = 0;  // Of this stretch.
    std::uint32_t peak_unacked = 0;
    std::uint32_t earlier_peak_ready = 0;
    std::uint32_t earlier_peak_unacked = 0;
  };

  /// What the code outside the event loop needs of a fact.
  struct Step {
    Time time;
    Time published;
    TaskId task;
    WorkerId worker;
    std::uint32_t index;
    std::uint32_t message;
    bool is_first;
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
      first_published_ = std::min(first_published_, Time{fact.time});
    }
  }

  [[gnu::always_inline]] void on_started(const Fact& fact) {
    TaskRecord& task = tasks_[fact.task];
    ++task.executions;
    if (fact.redelivered) [[unlikely]] {
      ++task.redeliveries;
    }
    if (fact.first && fact.published >= task.direct_from) [[likely]] {
      task.samples.waits.add(fact.time - fact.published);
    } else {
      on_other_start(step_of(fact));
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
    if (!fact.first || fact.published < task.direct_from) [[unlikely]] {
      return on_other_end(step_of(fact));
    }
    add_latency(task.samples, fact.time - fact.published, fact.message);
  }

  [[gnu::always_inline]] void add_latency(RouteSamples& samples, Time latency, std::uint32_t message) {
    samples.latencies.add(latency);
    const std::uint64_t slowness = slowness_of(latency, message);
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
        on_failed(fact.task, fact.published, fact.ended);
        return count(counter, examples_.failed, fact);
    }
  }

  [[gnu::always_inline]] static Step step_of(const Fact& fact) {
    return {fact.time, fact.published, fact.task, fact.worker, fact.index, fact.message, fact.first};
  }

  void on_other_start(const Step& step);
  void on_other_end(const Step& step);
  void on_failed(TaskId task, Time published, Time ended);

  [[nodiscard]] TaskTally total() const;
  static void write_counts(const TaskTally& tally, double* values);
  void write_depths(double* values) const;

  /// Writes the metrics of the tasks [first, last), and returns the end of their elapsed time.
  Time write(const TaskTally& tally, TaskId first, TaskId last, Time end_of_observation,
             double* values) const;

  TaskTally blank_;  // Resetting by copy is faster than the `rep stos` that GCC emits for `= {}`.
  Time warmup_;
  Time last_cut_off_{};
  std::uint64_t slowest_ = 0;
  std::vector<TaskRecord> tasks_;
  std::vector<QueueTally> queues_;
  std::vector<WorkerTally> workers_;
  Examples examples_;
  Time first_published_ = kNever;
  Stretches* stretches_;
  Routes routes_;
  std::vector<Routes::Subject> subjects_;
  std::vector<RouteSamples> further_samples_;  // Of the routes that are not their task's first.
  std::vector<RouteSamples*> samples_;         // By route.
  /// In the order of the metrics: latencies and waits by route, and times to failure by task.
  std::array<std::vector<const Samples*>, 3> distributions_;
  const Scenario& scenario_;
  MetricLayout layout_;
};

}  // namespace acksim
