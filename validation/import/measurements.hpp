#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "study/trace/attempts.hpp"

namespace acksim::validation {

/// Which executions leave a record.
enum class Detail : std::uint8_t {
  Every,
  Ended,  // A log has no line for one that is killed or still runs.
  Last,   // Flower keeps one record a task.
};

/// What the measurements can show. What they cannot is never held against a prediction.
struct Coverage {
  bool published = false;
  bool started = false;
  bool committed = false;
  bool finished = false;
  bool worker = false;
  bool retries = false;
  bool redelivered = false;
  bool outcome = false;
  bool task = false;
  bool queue = false;
  bool numbered = false;  // Messages bear their numbers in order of arrival, so each can be matched.
  Detail detail = Detail::Every;
};

/// What is known of a message beside its executions.
struct MessageRecord {
  std::string id;            // Empty where the file gave the number.
  Time received = kNever;    // When a worker first held it.
  Time due = kNever;         // The ETA of its first publish.
  Time ran_until = kNever;   // Where the record of its last execution breaks off.
  std::optional<Fate> fate;  // Only where a record says so.
  std::optional<TaskState> state;
};

struct DepthSample {
  Time time{};
  std::string queue;
  bool unacked = false;  // Otherwise Ready.
  std::int64_t count = 0;
};

struct MeasuredRun {
  std::string name;
  std::string cell;                     // Empty without such a column.
  std::vector<Attempt> attempts;        // By message, then by start. Ids index the names of `Measurements`.
  std::vector<MessageRecord> messages;  // By number, from 1.
  std::map<std::size_t, Time>
      countdowns;  // Of retries, where the records state them. By index in `attempts`.

  bool renumbered = false;  // The file gave ids, or nothing; the numbers are those of arrival.

  // From events.csv.
  bool has_events = false;
  bool complete = false;  // It was recorded to its end, so a message without a row did not exist.
  std::optional<std::int64_t> ready_at_end;
  std::vector<DepthSample> depths;
  std::vector<std::string> consumers;  // The workers that subscribed, with or without work.
};

struct Measurements {
  std::string format;  // For people: "attempts table", "Celery events".
  std::vector<std::filesystem::path> files;
  std::vector<MeasuredRun> runs;
  std::vector<std::string> workers;
  std::vector<std::string> tasks;
  std::vector<std::string> queues;
  Coverage coverage;
  bool anchored = false;  // Times count from the scenario's zero; otherwise from each run's first record.
  bool from_celery = false;
  std::string celery_version;  // Where the records tell it.
  Time skew{};                 // The most by which two of the clocks are seen to differ.
  std::vector<std::string> notes;
};

/// The most executions that one worker is seen to run at one time: the least that its concurrency can be.
std::int64_t most_at_once(std::span<const Attempt> attempts);

enum class DateOrder : std::uint8_t { Unknown, DayFirst, MonthFirst };

/// How to read a table that is not in acksim's own format.
struct ReadOptions {
  std::vector<std::string> columns;   // "started=Begin": the file's heading for one of ours.
  std::vector<std::string> outcomes;  // "DONE=ok": the outcome that one of the file's words means.
  std::string time_unit;              // Of bare numbers: "d", "s", "ms", "us" or "ns". Empty: as it shows.
  DateOrder date_order = DateOrder::Unknown;
};

/// Reads files of one kind, told from their content, as one set of measurements. A folder stands for its
/// attempts.csv, and an events.csv beside a file of that name is read with it.
Measurements read_measurements(std::span<const std::filesystem::path> files, const ReadOptions& options = {},
                               const std::atomic<bool>* interrupt = nullptr);

}  // namespace acksim::validation
