#pragma once

#include <span>

#include "validation/import/load/traced_run.hpp"
#include "validation/import/settings/system.hpp"

namespace acksim::validation {

/// How the messages of one task retried, failed, or lost the child that ran them.
class Mishaps {
 public:
  /// `messages` are in the order of the task's lists.
  Mishaps(const TracedRun& traced, std::span<const std::uint32_t> messages,
          std::span<const StatedCountdown> countdowns);

  /// `failures` for the very messages that met them. `numbers` is by their numbers in the trace; without it,
  /// they go by their places in the task's lists.
  [[nodiscard]] Value::List replayed(bool celery, std::span<const std::uint32_t> numbers) const;
  [[nodiscard]] Value::List by_chance(bool celery) const;

  [[nodiscard]] std::int64_t most_retries() const { return retried_.empty() ? 0 : retried_.rbegin()->first; }
  /// Of the executions that retried.
  [[nodiscard]] const std::vector<Time>& retry_lengths() const { return retry_lengths_; }

 private:
  using Places = std::vector<std::uint32_t>;
  struct RetryDelay {
    std::vector<Time> stated;
    Time least_gap = kNever;  // To the next start. What is longer is waiting for a worker.
  };

  void add(const TracedRun& traced, std::uint32_t place);
  [[nodiscard]] Value retry(bool celery, Value::Table whom) const;
  [[nodiscard]] Value crash(Value::Table whom) const;

  std::span<const std::uint32_t> messages_;
  std::map<std::int64_t, Places> retried_;  // By how often.
  std::map<std::int64_t, Places> crashed_;
  Places failed_;
  std::vector<Time> retry_lengths_;
  std::vector<Time> crash_lengths_;
  std::map<std::uint32_t, RetryDelay> delays_;  // By `retries`.
};

}  // namespace acksim::validation
