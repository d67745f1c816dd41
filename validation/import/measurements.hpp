#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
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

/// How a message ended, where a record says so.
struct MessageRecord {
  std::optional<Fate> fate;
  std::optional<TaskState> state;
};

/// What events and logs tell of a message beside its executions.
struct MessageTrace {
  Time received = kNever;      // When a worker first held it.
  Time carried_over = kNever;  // If it is older than the recording: the time that stands in for its publish.
  Time due = kNever;           // The ETA of its first publish.
  Time expires = kNever;
  Time revoked = kNever;     // When a worker discarded it unstarted, since it had been revoked.
  Time ran_until = kNever;   // Where the record of its last execution breaks off.
  Time runtime = kNever;     // Of its success, as timed by the process that ran it.
  Time lost_after = kNever;  // How long it had run when it last lost its child.
  std::uint32_t lost_children = 0;
  std::uint32_t publisher = kNone;  // The same for all that one process sent.
  bool is_incomplete = false;       // Events of it were lost, so its history is missing data.

  [[nodiscard]] Time first_seen() const { return std::min(received, carried_over); }
};

/// The countdown of a retry, where the records state it.
struct StatedCountdown {
  std::uint32_t message = 0;
  std::uint32_t retries = 0;  // Of the execution that asked for it.
  Time countdown{};
};

/// A stretch in which the collector of the events heard nothing, though workers were up.
struct Gap {
  Time from{};
  Time to{};
};

struct WorkerChange {
  enum class Kind : std::uint8_t {
    Up,
    Leaving,  // Its shutdown began.
    Died,     // It was last heard of, and announced no shutdown.
  };
  Time time{};
  WorkerId worker = kNone;
  Kind kind = Kind::Up;
};

/// A rate that changes in steps. Each lasts from its time to the next, and the last until `end`.
struct RateCurve {
  std::vector<Time> times;    // From 0.
  std::vector<double> rates;  // A second.
  Time end{};
};

/// What a dashboard shows of one task, or of all that go to one queue.
struct MeasuredTraffic {
  std::string task;  // Either may be empty.
  std::string queue;
  RateCurve arrivals;                 // Without retries. Empty if there is none.
  double retried = 0;                 // The share of the executions.
  double failed = 0;                  // The share of the messages.
  std::map<double, double> runtimes;  // By a bucket's upper bound in seconds: how many are in it alone.
  std::optional<double> mean_runtime;
};

struct DepthSample {
  Time time{};
  std::string queue;     // Empty for all queues together.
  bool unacked = false;  // Otherwise Ready.
  std::int64_t count = 0;
};

struct MeasuredRun {
  std::string name;
  std::string cell;                     // Empty without such a column.
  std::vector<Attempt> attempts;        // By message, then by start. Ids index the names of `Measurements`.
  std::vector<MessageRecord> messages;  // By number, from 1.
  std::vector<std::string> ids;         // Likewise; empty where the file gave only numbers.

  // From events and logs; empty for a table.
  std::vector<MessageTrace> traces;  // By number, from 1.
  std::vector<Time> receipts;        // For each of `attempts`: when its worker received that delivery.
  std::vector<StatedCountdown> countdowns;
  std::vector<Gap> gaps;                     // In order of time.
  std::vector<WorkerChange> worker_changes;  // Likewise.

  double zero = 0;          // Time zero, in seconds on the files' own clock.
  bool renumbered = false;  // The file gave ids, or nothing; the numbers are those of arrival.

  // From events.csv.
  bool has_events = false;
  bool complete = false;  // It was recorded to its end, so a message without a row did not exist.
  std::optional<std::int64_t> ready_at_end;
  std::vector<DepthSample> depths;
  std::vector<std::string> consumers;  // The workers that subscribed, with or without work.

  [[nodiscard]] std::string_view id_of(std::uint32_t number) const {
    return number <= ids.size() ? std::string_view{ids[number - 1]} : std::string_view{};
  }
  [[nodiscard]] MessageTrace trace_of(std::uint32_t number) const {
    return number <= traces.size() ? traces[number - 1] : MessageTrace{};
  }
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
  bool may_miss_receipts = false;        // Then a redelivery can look like a first delivery.
  std::string silent_worker;             // One that ran tasks and sent no event of them.
  std::string celery_version;            // Where the records tell it.
  Time skew{};                           // The most by which two of the clocks are seen to differ.
  std::vector<MeasuredTraffic> traffic;  // Of dashboards.
  std::vector<std::string> notes;

  /// It has one run, with depths perhaps, but no attempts.
  [[nodiscard]] bool is_dashboard() const { return runs.size() == 1 && runs.front().attempts.empty(); }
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
