#pragma once

#include <atomic>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "validation/import/measurements.hpp"
#include "validation/import/traces/name_table.hpp"

namespace acksim::validation {

/// A time that a record does not give. Readers keep times as seconds on the file's own clock.
inline constexpr double kAbsent = std::numeric_limits<double>::quiet_NaN();
inline bool is_given(double time) { return !std::isnan(time); }

/// A double holds an epoch time no finer. kNever for a span that is absent or absurd.
inline Time to_the_microsecond(double span) {
  if (!(std::abs(span) <= seconds(kLongestTime))) return kNever;
  return std::chrono::microseconds{static_cast<std::int64_t>(span * 1e6 + std::copysign(0.5, span))};
}

/// None unless the number can be a count of retries.
inline std::optional<std::uint32_t> retries_in(double number) {
  return number >= 0 && number < 1e9 ? std::optional{static_cast<std::uint32_t>(number)} : std::nullopt;
}

/// A message as the files name it: by a number below `kFirstId`, or by an id. 0 is none.
using MessageKey = std::uint32_t;
inline constexpr MessageKey kFirstId = 1U << 31U;
inline MessageKey key_of_id(std::uint32_t id) { return id == kNone ? 0 : kFirstId + id; }

/// An execution as a reader found it, or a message that has had none.
struct DraftRow {
  std::uint32_t run = 0;
  MessageKey message = 0;
  MessageKey parent = 0;
  std::uint32_t id = kNone;  // Of a message that has a number too.
  TaskId task = kNone;
  QueueId queue = kNone;
  WorkerId worker = kNone;
  std::uint32_t retries = 0;
  bool redelivered = false;
  Outcome outcome = Outcome::Pending;
  std::optional<Fate> fate;
  double published = kAbsent;
  double received = kAbsent;  // This delivery.
  double started = kAbsent;
  double committed = kAbsent;
  double finished = kAbsent;
  double countdown = kAbsent;  // Of the retry that it ended in.
};

/// Collects rows in any order, then numbers their messages and sets time zero. It keeps them as the attempts
/// that they become, and works on those in place, so a long table is in memory once.
class Draft {
 public:
  /// `file` is for errors that belong to no line.
  Draft(std::string file, const std::atomic<bool>* interrupt)
      : file_(std::move(file)), interrupt_(interrupt) {}

  std::uint32_t run(std::string_view cell, std::string_view name);
  void add(const DraftRow& row);
  [[nodiscard]] std::size_t size() const { return size_; }
  /// Makes room for about so many more rows.
  void expect(std::size_t more_rows) { expected_ = more_rows; }
  /// Refuses too many at once, before they fill the memory.
  void check_room(std::size_t more_rows) const;
  [[nodiscard]] bool has_room(std::size_t more_rows) const;

  /// A time of the files, as the draft holds it. `finish` moves all such times to the run's zero.
  Time time_of(double time);
  /// The same, but kNever for one that is too far off to hold, such as an ETA in the year 9999.
  Time time_or_never(double time) const { return to_the_microsecond(time - base_); }
  /// These three are of the first run.
  MessageTrace& trace_of(std::uint32_t id);
  std::vector<Gap>& gaps() { return result_.runs.front().gaps; }
  std::vector<WorkerChange>& worker_changes() { return result_.runs.front().worker_changes; }

  void note(std::string sentence) { result_.notes.push_back(std::move(sentence)); }
  void note_skew(double span, std::string sentence);
  void note_silent_worker(std::string name);
  void set_celery_version(std::string_view version) { result_.celery_version = version; }
  void heed_interrupt() const;

  /// Readers set what only they can know; the rest follows from the rows.
  Coverage& coverage() { return result_.coverage; }
  NameTable& ids() { return ids_; }
  NameTable& workers() { return workers_; }
  NameTable& tasks() { return tasks_; }
  NameTable& queues() { return queues_; }

  Measurements finish();

 private:
  void find_coverage_and_skew();

  std::string file_;
  const std::atomic<bool>* interrupt_;
  std::size_t size_ = 0;
  std::size_t expected_ = 0;
  double base_ = kAbsent;  // What is taken off each time.
  bool has_dates_ = false;
  std::vector<std::vector<std::pair<MessageKey, std::uint32_t>>> ids_of_numbers_;  // By run.
  NameTable runs_;
  NameTable ids_;
  NameTable workers_;
  NameTable tasks_;
  NameTable queues_;
  Measurements result_;
};

}  // namespace acksim::validation
