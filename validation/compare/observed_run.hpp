#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "study/metrics/run_result.hpp"
#include "validation/compare/sample.hpp"
#include "validation/import/measurements.hpp"

namespace acksim::validation {

/// What the measurements show. A simulated run is cut down to the same, so that the two can be compared.
struct View {
  Coverage coverage;
  bool by_task = false;        // Otherwise all messages count as the first task's.
  bool copies_race = false;    // The copies of a message fall due together, so their order says nothing.
  bool depths = false;         // Ready and Unacked were sampled.
  std::vector<bool> messages;  // By number from 1, those that show. Empty: all.
  std::size_t most_executions = SIZE_MAX;  // A simulation that goes past it is cut short.

  [[nodiscard]] bool shows(std::uint32_t message) const {
    return messages.empty() || (message <= messages.size() && messages[message - 1]);
  }
};

/// A hash that stands for a sequence. Zero is one that is not known.
using Token = std::uint64_t;

struct ObservedMessage {
  std::uint32_t first_row = 0;
  std::uint32_t rows = 0;  // None for a message without a record.
  Token history = 0;       // Of each execution: the outcome, `retries`, the flag, and whether it committed.
  Token opening = 0;       // The same of the first few only.
  Token order = 0;         // The messages that its workers started just before it.
  bool loops = false;      // It was still going round when observation ended.
  std::optional<Fate> fate;
  std::optional<TaskState> state;
};

struct Depth {
  Time time{};
  std::uint32_t ready = 0;
  std::uint32_t unacked = 0;
};

/// One run, real or simulated, reduced to what is compared. Times are in seconds.
struct ObservedRun {
  std::vector<Attempt> attempts;          // By message, then by start.
  std::vector<ObservedMessage> messages;  // By number, from 1.
  RunResult result;
  Sample latency;
  Sample wait;
  Sample arrivals;
  Sample gaps;                    // From a finish to that worker's next start, where a message was waiting.
  std::vector<Sample> durations;  // Of each task's successful executions.
  std::vector<double> split;      // Executions on each worker that had any, the most first.
  double overtaking = 0;          // How many places, on average, a message starts away from its turn.
  double last_finish = 0;
  std::optional<double> ready_at_end;
  std::optional<double> subscribers;       // Workers that came up, with or without work.
  std::vector<std::vector<Depth>> depths;  // Of each queue, after every change; only when simulated.
  bool cut_short = false;

  [[nodiscard]] std::span<const Attempt> rows_of(std::uint32_t message) const;
};

/// Task ids index the scenario's list; worker ids only tell workers apart.
ObservedRun observe(const Scenario& scenario, std::vector<Attempt> attempts, const View& view);

ObservedRun simulate(const Scenario& scenario, std::int64_t replication, const View& view,
                     const std::atomic<bool>* interrupt);

/// Whether the row is an execution, as against a message that has had none.
inline bool ran(const Attempt& row) { return row.outcome != Outcome::Pending; }

/// When an execution started, or failing that when it finished.
inline Time began(const Attempt& row) { return row.started != kNever ? row.started : row.finished; }

/// For each row, the row that its worker started before it; kNone for a worker's first.
std::vector<std::uint32_t> predecessors(std::span<const Attempt> rows);

}  // namespace acksim::validation
