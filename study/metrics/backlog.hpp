#pragma once

#include <cstdint>
#include <vector>

#include "study/metrics/backlog_trend.hpp"
#include "study/metrics/capacity.hpp"
#include "study/metrics/run_result.hpp"

namespace acksim {

/// Watches the backlog of each queue: its messages that are due and wait for a slot or for a rate limit,
/// in the queue or in a worker. It also keeps the queues' clocks.
class Backlog {
 public:
  explicit Backlog(const Scenario& scenario);

  void reset();

  [[nodiscard]] const QueueClocks& clocks(QueueId id) const { return queues_[id].clocks; }

  [[gnu::always_inline]] void add(QueueId id, Time now) {
    Queue& queue = queues_[id];
    if (++queue.size > queue.high) [[unlikely]] {
      on_high(id, now);
    }
  }

  [[gnu::always_inline]] void remove(QueueId id, Time now) {
    Queue& queue = queues_[id];
    if (--queue.size < queue.low) [[unlikely]] {
      on_low(id, now);
    }
  }

  /// For a message that is settled where it waits, which drains nothing.
  void forget(QueueId id) { --queues_[id].size; }

  /// Stranded messages are no backlog, but one that they left has not drained.
  void count_stranded(QueueId id, std::int32_t change) { histories_[id].stranded += change; }

  void set_cause(QueueId id, WaitCause cause, Time now) {
    QueueClocks& clocks = queues_[id].clocks;
    if ((cause == WaitCause::NoWorker) != (clocks.cause() == WaitCause::NoWorker)) [[unlikely]] {
      on_outage(id);
    }
    clocks.set(cause, now);
  }

  /// Asked at each publish. A burst has no trend, so only tasks that arrive, or begin workflows, at a rate
  /// count.
  bool is_sample_due(TaskId task) { return (until_sample_ -= has_rate_[task]) == 0; }
  void sample();

  void finish(RunResult& result) const;

 private:
  static constexpr std::int64_t kFirstStride = 32;

  /// What the event loop touches.
  struct Queue {
    std::int32_t size = 0;
    std::int32_t high = 0;  // Above this a peak begins, or rises.
    std::int32_t low = 0;   // Below this it has drained.
    QueueClocks clocks;
  };

  struct History {
    std::int32_t slots = 0;
    std::int32_t stranded = 0;
    std::int32_t size_before_outage = 0;
    std::int32_t outage_growth = 0;  // The most that it grew in one stretch without a worker.
    BacklogPeak peak;                // The latest.
    ByCause<Time, kQueueCauses> clocks_before_peak;
    BacklogTrend trend;
  };

  void on_high(QueueId id, Time now);
  void on_low(QueueId id, Time now);
  void on_outage(QueueId id);
  void find_growth(RunResult& result) const;

  std::vector<Queue> queues_;
  std::int64_t until_sample_ = 0;
  std::int64_t stride_ = 0;
  std::int64_t published_ = 0;  // At the last sample.
  std::vector<History> histories_;
  BacklogTrend trend_;  // Of all queues together.
  BacklogPeak largest_;
  std::vector<std::int64_t> has_rate_;  // By task: 1 or 0.
};

/// Whether some messages come at a rate or by a schedule, and not only in bursts or at listed times.
bool has_arrival_rate(const Scenario& scenario);

}  // namespace acksim
