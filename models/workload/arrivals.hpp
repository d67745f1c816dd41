#pragma once

#include <cmath>
#include <cstdint>
#include <utility>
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
  Source(TaskId id, const TaskSettings& task) : batch_{.task = id}, task_(&task) {}

  void reset(const Random& run) {
    random_ = stream_for(run, batch_.task, Draw::Arrival);
    batch_.index = batch_.count = 0;
    stage_ = nullptr;
    stage_end_ = {};
    next_stage();
  }

  /// Due at kNever when there are no more.
  [[nodiscard]] const Batch& batch() const { return batch_; }

  void advance() {
    batch_.index += batch_.count;
    if (batch_.index >= last_index_ || !take_next()) [[unlikely]] {
      next_stage();
    }
  }

 private:
  /// False if the stage is over by then.
  bool take_next() {
    const Time due =
        kind_ == ArrivalKind::Poisson ? batch_.due + std::exchange(next_gap_, draw_gap()) : scheduled_time();
    if (due >= stage_end_) return false;
    batch_.due = due;
    return true;
  }

  Time draw_gap() { return span_from_nanoseconds(gap_ * random_.exponential()); }

  [[nodiscard]] Time scheduled_time() const {
    const std::uint32_t taken = batch_.index - first_index_;
    if (kind_ == ArrivalKind::At) return stage_begin_ + stage_->times[taken];
    return stage_begin_ + span_from_nanoseconds(kind_ == ArrivalKind::Every ? gap_ * taken : 0);
  }

  /// Moves on to the next stage that has a message.
  [[gnu::noinline]] void next_stage() {
    while (stage_ != &task_->arrivals.back()) {
      stage_begin_ = stage_ != nullptr && stage_->length == kNever ? batch_.due : stage_end_;
      if (stage_begin_ >= kNever) break;
      stage_ = stage_ == nullptr ? task_->arrivals.data() : stage_ + 1;
      if (enter_stage() && take_next()) return;
    }
    batch_.due = kNever;
  }

  /// False if it has no messages.
  bool enter_stage() {
    kind_ = stage_->kind;
    gap_ = stage_->gap;
    if (kind_ == ArrivalKind::Poisson) next_gap_ = draw_gap();
    stage_end_ = std::min(stage_begin_ + stage_->length, kNever);
    std::int64_t count =
        std::min({stage_->count, task_->count - batch_.index, std::int64_t{INT32_MAX} - batch_.index});
    if (kind_ == ArrivalKind::At) count = std::min<std::int64_t>(count, std::ssize(stage_->times));
    first_index_ = batch_.index;
    last_index_ = first_index_ + static_cast<std::uint32_t>(count);
    batch_.due = stage_begin_;
    batch_.count = kind_ == ArrivalKind::Burst ? static_cast<std::uint32_t>(count) : 1;
    batch_.is_paced = kind_ == ArrivalKind::Burst || kind_ == ArrivalKind::At;
    return count > 0 && !std::isinf(gap_);
  }

  Batch batch_;
  Random random_;
  ArrivalKind kind_ = ArrivalKind::Burst;
  double gap_ = 0;
  Time next_gap_{};  // Drawn one ahead, so that the calendar never waits for a draw.
  Time stage_begin_{};
  Time stage_end_{};
  std::uint32_t first_index_ = 0;
  std::uint32_t last_index_ = 0;  // One past it.
  const ArrivalStage* stage_ = nullptr;
  const TaskSettings* task_;
};

/// The arrivals of all tasks, in order of time and then of task.
class Arrivals {
 public:
  void add(const TaskSettings& task) { sources_.emplace_back(static_cast<TaskId>(sources_.size()), task); }

  void reset(const Random& run) {
    for (Source& source : sources_) source.reset(run);
    std::ranges::make_heap(sources_, is_later);
    has_one_source_ = sources_.size() == 1;
  }

  /// There must be a task.
  [[nodiscard]] const Batch& next() const { return sources_.front().batch(); }

  void advance() { has_one_source_ ? sources_.front().advance() : advance_among_several(); }

 private:
  [[gnu::noinline]] void advance_among_several() {
    std::ranges::pop_heap(sources_, is_later);
    sources_.back().advance();
    std::ranges::push_heap(sources_, is_later);
  }

  static bool is_later(const Source& left, const Source& right) {
    return std::pair{left.batch().due, left.batch().task} > std::pair{right.batch().due, right.batch().task};
  }

  std::vector<Source> sources_;  // A heap.
  bool has_one_source_ = false;
};

}  // namespace acksim::workload
