#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "study/metrics/run_result.hpp"
#include "validation/compare/runs/sample.hpp"
#include "validation/import/measurements.hpp"

namespace acksim::validation {

/// A moment at which a real queue's depth was read.
struct Probe {
  Time time{};
  QueueId queue = 0;     // One past the last stands for all together.
  bool unacked = false;  // Otherwise Ready.
};

/// What the measurements show. A simulated run is cut down to the same, so that the two can be compared.
struct View {
  Coverage coverage;
  bool by_task = false;        // Otherwise all messages count as the first task's.
  bool copies_race = false;    // The copies of a message fall due together, so their order says nothing.
  bool tells_timeouts = true;  // Many recorders know only that a task failed.
  bool totals_only = false;    // Only `result` and `depths` are kept, which costs nothing for a message.
  std::vector<bool> messages;  // By number from 1, those that show. Empty: all.
  std::vector<std::pair<Time, Time>> gaps;  // Nothing was recorded then, so a message alive then is hidden.
  std::vector<Probe> probes;
  std::size_t most_executions = SIZE_MAX;  // A simulation that goes past it is cut short.

  [[nodiscard]] bool shows(std::uint32_t message) const {
    return messages.empty() || (message <= messages.size() && messages[message - 1]);
  }
};

/// A figure, and the least and the most that it can have been where a record leaves that open.
struct Reading {
  double value = 0;
  double low = value;
  double high = value;
};

/// A hash that stands for a sequence. Zero is one that is not known.
using Token = std::uint64_t;

struct ObservedMessage {
  std::uint32_t first_row = 0;
  std::uint32_t rows = 0;  // None for a message without a record.
  Token history = 0;       // Of each execution: the outcome, `retries`, the flag, and whether it committed.
  Token opening = 0;       // The same of the first few only.
  Token order = 0;         // The messages that its workers started just before it.
  Time published = kNever;
  Time started = kNever;
  bool loops = false;  // It was still going round when observation ended.
  std::optional<Fate> fate;
  std::optional<TaskState> state;
};

/// One run, real or simulated, reduced to what is compared. Times are in seconds.
struct ObservedRun {
  std::vector<Attempt> attempts;          // By message, then by start.
  std::vector<ObservedMessage> messages;  // By number, from 1.
  /// Each task's message numbers. Runs are matched by these places, which two tasks' near ties do not upset.
  std::vector<std::vector<std::uint32_t>> by_task;
  RunResult result;
  Sample latency;
  Sample wait;
  Sample arrivals;
  Sample gaps;                    // From a finish to that worker's next start, where a message was waiting.
  std::vector<Sample> durations;  // Of each task's successful executions.
  std::vector<double> split;      // Executions on each worker that had any, the most first.
  double overtaking = 0;          // How many places, on average, a message starts away from its turn.
  double slots = 0;               // The sum of the most that each worker ran at one time.
  double parked = 0;              // How long, on average, a message waited while one of those stood free.
  double last_finish = 0;
  std::optional<double> ready_at_end;
  std::optional<double> subscribers;  // Workers that came up, with or without work.
  std::vector<Reading> depths;        // By probe. NaN where the probe is another real run's.
  std::size_t hidden = 0;             // Messages that were alive during a gap.
  std::size_t effort = 0;    // Of simulating it, as the executions of an ordinary run that takes as long.
  bool shows_fault = false;  // An execution was killed or redelivered.
  bool cut_short = false;

  [[nodiscard]] std::span<const Attempt> rows_of(std::uint32_t message) const;

  /// The message in this place among its task's; null if it has no record.
  [[nodiscard]] const ObservedMessage* in_place(std::size_t task, std::size_t place) const;
};

/// Task ids index the scenario's list; worker ids only tell workers apart.
ObservedRun observe(const Scenario& scenario, std::vector<Attempt> attempts, const View& view);

ObservedRun simulate(const Scenario& scenario, std::int64_t replication, const View& view,
                     const std::atomic<bool>* interrupt);

/// The row as `measure` needs it, whatever its workers and queues are.
Attempt for_measuring(const Scenario& scenario, Attempt row);

/// Whether the row is an execution, as against a message that has had none.
inline bool ran(const Attempt& row) { return row.outcome != Outcome::Pending; }

/// Whether more was to come of a message whose last row this is.
inline bool is_open(const Attempt& row) {
  return !ran(row) || row.outcome == Outcome::Running || row.outcome == Outcome::Retry;
}

/// When an execution started, or failing that when it finished.
inline Time began(const Attempt& row) { return row.started != kNever ? row.started : row.finished; }

/// The latest time in a row.
Time last_time_of(const Attempt& row);

}  // namespace acksim::validation
