#pragma once

#include <algorithm>
#include <cstdint>

#include "models/workload/arrivals.hpp"

namespace acksim::workload {

/// The values of one task's messages, by their index. Each is keyed, so it is the same whenever it is asked.
class TaskDraws {
 public:
  TaskDraws(TaskId id, const TaskSettings& task)
      : task_(&task),
        id_(id),
        only_queue_(task.queue.size() == 1 ? task.queue[0] : kNone),
        has_headers_(!task.priority.empty() || task.countdown || task.expires),
        has_stages_(task.commit_at || task.external || task.uses || task.quarantine_after != kUnlimited),
        can_fail_(!task.failures.empty()) {}

  void reset(const Random& run) {
    run_ = run;

    durations_ = stream(Draw::Duration);
    if (can_fail_) failures_ = stream(Draw::Failure);
  }

  [[nodiscard]] const TaskSettings& settings() const { return *task_; }

  [[nodiscard]] QueueId queue(std::uint32_t index) const {
    return only_queue_ != kNone ? only_queue_ : repeating(task_->queue, index);
  }

  // So that one test passes over all that a task does not use.
  [[nodiscard]] bool has_headers() const { return has_headers_; }
  [[nodiscard]] bool has_stages() const { return has_stages_; }

  /// -1 is none.
  [[nodiscard]] std::int64_t priority(std::uint32_t index) const {
    return task_->priority.empty() ? -1 : repeating(task_->priority, index);
  }

  [[nodiscard]] Time duration(std::uint32_t index) const { return task_->duration.draw(index, durations_); }
  [[nodiscard]] Time commit_at(std::uint32_t index) const {
    return draw(task_->commit_at, Draw::CommitAt, index, kNever);
  }
  [[nodiscard]] Time countdown(std::uint32_t index) const {
    return draw(task_->countdown, Draw::Countdown, index, {});
  }
  [[nodiscard]] Time expires(std::uint32_t index) const {
    return draw(task_->expires, Draw::Expires, index, kNever);
  }

  [[nodiscard]] Random for_execution(Draw purpose, std::uint32_t index, std::uint32_t execution) const {
    return (purpose == Draw::Failure ? failures_ : stream(purpose))
        .keyed(std::uint64_t{index} << 32 | execution);
  }

  /// Whether chance lets this failure of the task strike, given an execution's draws for `Draw::Failure`.
  [[nodiscard]] bool strikes(std::uint32_t failure, const Random& chances) const {
    const double probability = task_->failures[failure].probability;
    return probability >= 1 || chances.nth(failure).chance(probability);
  }

  /// False if chance lets none of the task's failures strike this execution.
  [[nodiscard]] bool may_fail(std::uint32_t index, std::uint32_t execution) const {
    if (!can_fail_) return false;
    const Random chances = for_execution(Draw::Failure, index, execution);
    std::uint32_t failure = 0;
    return std::ranges::any_of(task_->failures, [&](const Failure&) { return strikes(failure++, chances); });
  }

 private:
  template <class Value>
  static Value repeating(const std::vector<Value>& values, std::uint32_t index) {
    return values[index % values.size()];
  }

  [[nodiscard]] Random stream(Draw purpose) const { return stream_for(run_, id_, purpose); }

  [[nodiscard]] Time draw(const std::optional<Distribution>& distribution, Draw purpose, std::uint32_t index,
                          Time otherwise) const {
    return distribution ? distribution->draw(index, stream(purpose)) : otherwise;
  }

  const TaskSettings* task_;
  TaskId id_;
  QueueId only_queue_;
  bool has_headers_;
  bool has_stages_;
  bool can_fail_;
  Random run_;
  Random durations_;
  Random failures_;
};

}  // namespace acksim::workload
