#pragma once

#include <algorithm>
#include <cstdint>

#include "models/settings/task.hpp"
#include "sim/random.hpp"

namespace acksim::workload {

/// The purposes of draws. Each has a stream of its own for every task.
enum class Draw : std::uint8_t {
  Arrival,
  Duration,
  CommitAt,
  Countdown,
  Expires,
  Failure,
  Backoff,
  Call,
  Key
};

inline Random stream_for(const Random& run, TaskId task, Draw purpose) {
  return run.keyed(std::uint64_t{task} << 8 | static_cast<std::uint64_t>(purpose));
}

struct FirstExecution {
  Time duration;
  bool needs_plan;  // It may be more than a sleep and a commit.
};

/// The values of one task's messages, by their index. Each is keyed, so it is the same whenever it is asked.
class TaskDraws {
 public:
  TaskDraws(TaskId id, const TaskSettings& task)
      : task_(&task),
        id_(id),
        only_queue_(task.queue.size() == 1 ? task.queue[0] : kNone),
        has_headers_(!task.priority.empty() || task.countdown || task.expires || task.has_ties()),
        has_stages_(task.commit_at || task.external || !task.uses.empty() ||
                    task.quarantine_after != kUnlimited),
        can_fail_(!task.failures.empty()) {}

  void reset(const Random& run) {
    run_ = run;
    durations_ = stream(Draw::Duration);
    if (can_fail_) failures_ = stream(Draw::Failure);
    draw_block(0);
  }

  [[nodiscard]] const TaskSettings& settings() const { return *task_; }

  [[nodiscard]] QueueId queue(std::uint32_t index) const {
    if (only_queue_ != kNone) [[likely]] {
      return only_queue_;
    }
    return repeating(task_->queue, index);
  }

  // So that one test passes over all that a task does not use.
  [[nodiscard]] bool has_headers() const { return has_headers_; }

  [[nodiscard]] bool has_stages() const { return has_stages_; }

  /// -1 is none.
  [[nodiscard]] std::int64_t priority(std::uint32_t index) const {
    return task_->priority.empty() ? -1 : repeating(task_->priority, index);
  }

  /// Quickest when asked in order.
  [[nodiscard]] FirstExecution first_execution(std::uint32_t index) {
    if (index - drawn_from_ >= drawn_count_) [[unlikely]] {
      draw_block(index);
    }
    return {drawn_[index - drawn_from_], (need_plans_ >> (index - drawn_from_) & 1) != 0};
  }

  [[nodiscard]] Time duration(std::uint32_t index) { return first_execution(index).duration; }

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

  [[nodiscard]] Random for_backoff(std::uint32_t index, std::uint32_t execution) const {
    return for_execution(Draw::Backoff, index, execution);
  }

  /// Whether chance lets this failure of the task strike, given an execution's draws for `Draw::Failure`.
  [[nodiscard]] bool strikes(std::uint32_t failure, const Random& chances) const {
    return chances.nth(failure).chance(task_->failures[failure].probability);
  }

 private:
  template <class Value>
  static Value repeating(const std::vector<Value>& values, std::uint32_t index) {
    return values[index % values.size()];
  }

  [[gnu::noinline, gnu::flatten]] void draw_block(std::uint32_t first) {
    drawn_from_ = first;
    drawn_count_ =
        static_cast<std::uint32_t>(std::clamp<std::int64_t>(task_->count - first, 1, std::ssize(drawn_)));
    task_->duration.draw(first, drawn_count_, durations_, drawn_);
    need_plans_ = has_stages_ ? UINT32_MAX : 0;
    if (can_fail_ && !has_stages_) need_plans_ = struck_from(first);
  }

  /// A bit for each message of a block whose first execution chance lets a failure strike.
  [[nodiscard]] std::uint32_t struck_from(std::uint32_t first) const;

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
  std::uint32_t need_plans_ = 0;  // A bit for each that is drawn.
  std::uint32_t drawn_from_ = 0;
  std::uint32_t drawn_count_ = 0;
  Random run_;
  Random durations_;
  Random failures_;
  TimeBlock drawn_{};  // Durations.
};

}  // namespace acksim::workload
