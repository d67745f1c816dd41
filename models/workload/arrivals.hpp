#pragma once

#include <cstdint>
#include <vector>

#include "models/settings/task.hpp"
#include "models/workload/task_draws.hpp"

namespace acksim::workload {

/// Messages of one task that fall due together.
struct Batch {
  Time due = kNever;
  TaskId task = 0;
  std::uint32_t index = 0;  // Of the first, among its task's.
  std::uint32_t count = 0;
  bool is_paced = false;  // By the publisher's cost; a stated rate is not.
};

/// On average, by this time.
double expected_messages(const Schedule& schedule, Time until);

/// Walks through the stages of one task's arrivals.
class Source {
 public:
  Source(TaskId id, const Schedule& task) : batch_{.task = id}, task_(&task) {}

  void reset(const Random& run);

  /// Due at kNever when there are no more.
  [[nodiscard]] const Batch& batch() const { return batch_; }

  Time advance() {
    batch_.index += batch_.count;
    if (next_ == filled_) [[unlikely]] {
      refill();
    }
    return batch_.due = dues_[next_++];
  }

 private:
  void refill();
  void fill_from_stage();
  bool enter_next_stage();

  Batch batch_;
  std::size_t next_ = 0;
  std::size_t filled_ = 0;
  TimeBlock dues_{};
  Random random_;
  Time stage_begin_{};
  Time stage_end_{};
  std::uint32_t first_index_ = 0;
  std::uint32_t last_index_ = 0;  // One past it.
  const ArrivalStage* stage_ = nullptr;
  const Schedule* task_;
};

/// The arrivals of all tasks, in order of time and then of task.
class Arrivals {
 public:
  /// Before the first `reset`.
  void add(const Schedule& task) {
    static const Schedule kNothing{.count = 0};
    sources_.emplace_back(static_cast<TaskId>(sources_.size()),
                          task.arrivals.front().is_live ? kNothing : task);
  }

  void reset(const Random& run);

  /// There must be a task.
  [[nodiscard]] const Batch& next() const { return first_->batch(); }

  /// Returns when the next is due.
  Time advance() {
    const Time due = first_->advance();
    if (has_several_) [[unlikely]] {
      return choose_first();
    }
    return due;
  }

 private:
  Time choose_first();

  Source* first_ = nullptr;
  bool has_several_ = false;
  std::vector<Source*> heap_;
  std::vector<Source> sources_;
};

}  // namespace acksim::workload
