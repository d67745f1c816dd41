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
#include "validation/import/name_table.hpp"

namespace acksim::validation {

/// A time that a record does not give. Readers keep times as seconds on the file's own clock.
inline constexpr double kAbsent = std::numeric_limits<double>::quiet_NaN();
inline bool is_given(double time) { return !std::isnan(time); }

/// None unless the number can be a count of retries.
inline std::optional<std::uint32_t> retries_in(double number) {
  return number >= 0 && number < 1e9 ? std::optional{static_cast<std::uint32_t>(number)} : std::nullopt;
}

/// An execution as a reader found it, or a message that has had none.
struct DraftRow {
  std::uint32_t run = 0;
  std::uint32_t number = 0;  // The message's, where the file gives one.
  std::uint32_t id = kNone;  // Identifies the message where there is no number.
  TaskId task = kNone;
  QueueId queue = kNone;
  WorkerId worker = kNone;
  std::uint32_t retries = 0;
  bool redelivered = false;
  Outcome outcome = Outcome::Pending;
  std::optional<Fate> fate;
  double published = kAbsent;
  double received = kAbsent;
  double due = kAbsent;
  double started = kAbsent;
  double committed = kAbsent;
  double finished = kAbsent;
  double countdown = kAbsent;  // Of the retry that it ended in.
  double ran_until = kAbsent;  // Where its record breaks off.
};

/// Collects rows in any order, then numbers their messages and sets time zero.
class Draft {
 public:
  /// `file` is for errors that belong to no line.
  Draft(std::string file, const std::atomic<bool>* interrupt)
      : file_(std::move(file)), interrupt_(interrupt) {}

  std::uint32_t run(std::string_view cell, std::string_view name);
  void add(const DraftRow& row);
  [[nodiscard]] std::size_t size() const { return rows_.size(); }
  /// Refuses too many at once, before they fill the memory.
  void expect(std::size_t more_rows);
  void keep_first(std::size_t rows) { rows_.resize(rows); }
  void note(std::string sentence) { result_.notes.push_back(std::move(sentence)); }
  void note_skew(double span, std::string sentence);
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
  void check_room(std::size_t more_rows) const;
  void find_coverage();
  void find_skew();
  void fill(MeasuredRun& run, std::span<const DraftRow> rows, std::vector<std::string>& ids);

  std::string file_;
  const std::atomic<bool>* interrupt_;
  std::vector<DraftRow> rows_;
  NameTable runs_;
  NameTable ids_;
  NameTable workers_;
  NameTable tasks_;
  NameTable queues_;
  Measurements result_;
};

}  // namespace acksim::validation
