#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "validation/import/measurements.hpp"

namespace acksim::validation {

using MessageNumbers = std::vector<std::uint32_t>;

/// 0 if there is none.
Time median_of(std::vector<Time> times);

/// kNever unless the row has both ends.
inline Time length_of(const Attempt& row) {
  return row.started == kNever || row.finished == kNever ? kNever : std::max(0ns, row.finished - row.started);
}

/// The first run of some measurements, which must outlive it, by message.
class TracedRun {
 public:
  /// For rates, it sets aside what was under way when the recording began, and all that this published.
  TracedRun(const Measurements& trace, bool by_rates);

  [[nodiscard]] const MeasuredRun& run() const { return run_; }
  /// The messages that have a time, in order of arrival.
  [[nodiscard]] const MessageNumbers& order() const { return order_; }
  [[nodiscard]] const MessageNumbers& set_aside() const { return set_aside_; }
  /// One more than the highest number.
  [[nodiscard]] std::size_t bound() const { return first_rows_.size() - 1; }
  /// Rows that name no task count as one more.
  [[nodiscard]] const std::vector<std::string>& task_names() const { return task_names_; }
  [[nodiscard]] std::size_t messages_of(TaskId task) const { return messages_by_task_[task]; }
  /// Whether any message was published by another.
  [[nodiscard]] bool has_parents() const { return has_parents_; }

  [[nodiscard]] std::span<const Attempt> rows(std::uint32_t number) const {
    return std::span{run_.attempts}.subspan(first_rows_[number],
                                            first_rows_[number + 1] - first_rows_[number]);
  }
  [[nodiscard]] TaskId task(std::uint32_t number) const {
    return std::min(rows(number).front().task, static_cast<TaskId>(task_names_.size() - 1));
  }
  [[nodiscard]] bool has_succeeded(std::uint32_t number) const {
    return rows(number).back().outcome == Outcome::Ok;
  }
  /// Only a publish or a receipt names the task, so events lack it for what a worker already held.
  [[nodiscard]] bool is_unnamed(std::uint32_t number) const {
    return rows(number).front().task == kNone && task_names_.size() > 1 && !run_.traces.empty();
  }
  /// Its publish, or else when it was first seen.
  [[nodiscard]] Time arrival(std::uint32_t number) const {
    const Attempt& first = rows(number).front();
    return first.published != kNever
               ? first.published
               : std::min({run_.trace_of(number).first_seen(), first.started, first.finished});
  }
  /// The first arrival: the scenario's time zero.
  [[nodiscard]] Time zero() const { return arrival(order_.front()); }
  [[nodiscard]] Time last_arrival() const { return arrival(order_.back()); }
  /// The execution that is not a retry and has a length, a success if there is one. May be null.
  [[nodiscard]] const Attempt* full_execution(std::uint32_t number) const;

 private:
  const MeasuredRun& run_;
  std::vector<std::uint32_t> first_rows_;  // By number.
  MessageNumbers order_;
  MessageNumbers set_aside_;
  std::vector<std::string> task_names_;
  std::vector<std::size_t> messages_by_task_;
  bool has_parents_ = false;
};

}  // namespace acksim::validation
