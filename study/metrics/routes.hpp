#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "study/metrics/metric.hpp"

namespace acksim {

/// Samples are kept by route: a task, and a queue that it is published to. Those of a task, of a queue and of
/// the whole run are then the samples of some routes together.
class Routes {
 public:
  /// All messages, or those of one task or queue.
  struct Subject {
    std::size_t place = 0;  // Of its `latency_samples` in the layout. The figures of its waits follow.
    std::vector<std::uint32_t> routes;
    std::optional<std::size_t> same_as;  // The place of an earlier subject with the same routes.
  };

  explicit Routes(const Scenario& scenario);

  [[nodiscard]] std::uint32_t size() const { return first_.back(); }

  /// A task's routes follow one another, from this one up to the next task's first.
  [[nodiscard]] std::uint32_t first(TaskId task) const { return first_[task]; }

  /// Of the message with this index among its task's.
  [[nodiscard]] std::uint32_t of(TaskId task, std::uint32_t index) const;

  /// All messages, each task, and then each queue.
  [[nodiscard]] std::vector<Subject> subjects() const;

 private:
  const Scenario& scenario_;
  std::vector<std::uint32_t> first_;
  std::vector<QueueId> queues_;  // By route, ascending for each task.
};

}  // namespace acksim
