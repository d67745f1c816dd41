#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

#include "models/workload/settings.hpp"
#include "sim/random.hpp"

namespace acksim::workload {

/// The purposes of draws. Each has a stream of its own for every task.
enum class Draw : std::uint8_t { Arrival, Duration, CommitAt, Countdown, Expires, Failure, Backoff };

inline Random stream_for(const Random& run, TaskId task, Draw purpose) {
  return run.keyed(std::uint64_t{task} << 8 | static_cast<std::uint64_t>(purpose));
}

/// Messages of one task that fall due together.
struct Batch {
  Time due = kNever;
  TaskId task = 0;
  std::uint32_t index = 0;  // Of the first, among its task's.
  std::uint32_t count = 0;
  bool is_paced = false;  // By the publisher's cost; a stated rate is not.
};

/// Walks through the stages of one task's arrivals.
class Source {
 public:
  Source(TaskId id, const TaskSettings& task) : task_(&task), batch_{.task = id} {}

  void reset(const Random& run) {
    random_ = stream_for(run, batch_.task, Draw::Arrival);
    batch_.index = batch_.count = 0;
    enter(task_->arrivals.data(), {});
    advance();
  }

  /// Due at kNever when there are no more.
  [[nodiscard]] const Batch& batch() const { return batch_; }

  void advance() {
    batch_.index += batch_.count;
    while (stage_ != nullptr && batch_.index < task_->count) {
      const Time offset = next_offset();
      if (offset < stage_->length) [[likely]] {
        return take(offset);
      }
      leave_stage();
    }
    batch_.due = kNever;
  }

 private:
  /// From the beginning of the stage; kNever when the stage has run out.
  Time next_offset() {
    if (taken_ >= stage_->count || std::isinf(stage_->gap)) return kNever;
    switch (stage_->kind) {
      case ArrivalKind::Poisson: return offset_ + from_nanoseconds(stage_->gap * random_.exponential());
      case ArrivalKind::Every: return from_nanoseconds(stage_->gap * static_cast<double>(taken_));
      case ArrivalKind::At:
        return taken_ < std::ssize(stage_->times) ? stage_->times[static_cast<std::size_t>(taken_)] : kNever;
      case ArrivalKind::Burst: break;
    }
    return {};
  }

  void take(Time offset) {
    std::int64_t count = 1;
    if (stage_->kind == ArrivalKind::Burst) {
      count = std::min({stage_->count - taken_, task_->count - batch_.index, std::int64_t{INT32_MAX}});
    }
    offset_ = offset;
    taken_ += count;
    batch_.due = begin_ + offset;
    batch_.count = static_cast<std::uint32_t>(count);
  }

  void leave_stage() {
    const bool is_last = stage_ == &task_->arrivals.back();
    enter(is_last ? nullptr : stage_ + 1, begin_ + (stage_->length == kNever ? offset_ : stage_->length));
  }

  void enter(const ArrivalStage* stage, Time begin) {
    stage_ = begin < kNever ? stage : nullptr;
    begin_ = begin;
    offset_ = {};
    taken_ = 0;
    batch_.is_paced =
        stage != nullptr && (stage->kind == ArrivalKind::Burst || stage->kind == ArrivalKind::At);
  }

  const TaskSettings* task_;
  const ArrivalStage* stage_ = nullptr;
  Random random_;
  Time begin_{};
  Time offset_{};
  std::int64_t taken_ = 0;
  Batch batch_;
};

/// The arrivals of all tasks, in order of time and then of task.
class Arrivals {
 public:
  void add(const TaskSettings& task) { sources_.emplace_back(static_cast<TaskId>(sources_.size()), task); }

  void reset(const Random& run) {
    for (Source& source : sources_) source.reset(run);
    std::ranges::make_heap(sources_, is_later);
  }

  [[nodiscard]] const Batch& next() const { return sources_.empty() ? kNoBatch : sources_.front().batch(); }

  void advance() {
    if (sources_.size() == 1) return sources_.front().advance();
    std::ranges::pop_heap(sources_, is_later);
    sources_.back().advance();
    std::ranges::push_heap(sources_, is_later);
  }

 private:
  static constexpr Batch kNoBatch{};

  static bool is_later(const Source& left, const Source& right) {
    return std::pair{left.batch().due, left.batch().task} > std::pair{right.batch().due, right.batch().task};
  }

  std::vector<Source> sources_;  // A heap.
};

}  // namespace acksim::workload
