#pragma once

#include <span>

#include "validation/import/load/traced_run.hpp"
#include "validation/import/settings/system.hpp"

namespace acksim::validation {

/// What a task's options say of its retries.
struct RetryOptions {
  RetryOptions(const Keys& options, bool celery);

  /// Whether `autoretry_for` could have chosen this countdown.
  [[nodiscard]] bool explains(const StatedCountdown& stated) const;

  bool is_celery;
  bool is_automatic = false;  // `autoretry_for` lists an exception of the task's own.
  std::int64_t most = 0;
  Time delay{};
  Time backoff{};
  Time longest_backoff{};
  bool has_jitter = false;
};

/// How the messages of one task retried, failed, or lost the child that ran them.
class Mishaps {
 public:
  /// `messages` are in the order of the task's lists.
  Mishaps(const TracedRun& traced, std::span<const std::uint32_t> messages,
          std::span<const StatedCountdown> countdowns, const RetryOptions& options);

  /// `failures` for the very messages that met them. `numbers` is by their numbers in the trace; without it,
  /// they go by their places in the task's lists.
  [[nodiscard]] Value::List replayed(std::span<const std::uint32_t> numbers) const;
  [[nodiscard]] Value::List by_chance() const;

  [[nodiscard]] std::int64_t most_retries() const { return retried_.empty() ? 0 : retried_.rbegin()->first; }
  /// Of the executions that retried.
  [[nodiscard]] const std::vector<Time>& retry_lengths() const { return retry_lengths_; }

 private:
  using Places = std::vector<std::uint32_t>;
  using Delays = std::vector<Time>;  // By `retries`.
  struct RetryDelay {
    std::vector<Time> stated;
    Time least_gap = kNever;  // To the next start. What is longer is waiting for a worker.
  };

  void add(const TracedRun& traced, std::uint32_t place);
  [[nodiscard]] Delays usual_delays() const;
  [[nodiscard]] std::map<Delays, Places> by_delays(const Places& places, std::int64_t times) const;
  [[nodiscard]] Value retry(Value::Table whom, const Delays& delays) const;
  [[nodiscard]] Value crash(Value::Table whom) const;
  [[nodiscard]] Value fail(Value::Table whom) const;

  std::span<const std::uint32_t> messages_;
  RetryOptions options_;
  bool are_automatic_ = false;              // The retries are those of `autoretry_for`.
  std::map<std::int64_t, Places> retried_;  // By how often.
  std::map<std::int64_t, Places> crashed_;
  Places failed_;
  Places used_up_;  // They failed with no retry left.
  std::vector<Time> retry_lengths_;
  std::vector<std::pair<Time, Time>> beside_full_;  // A retry's length, and that of its message's whole work.
  std::optional<Time> retry_after_;                 // Unset if they come at the end of the work.
  std::vector<Time> crash_lengths_;
  std::map<std::uint32_t, RetryDelay> delays_;                      // By `retries`.
  std::map<std::pair<std::uint32_t, std::uint32_t>, Time> stated_;  // By message and `retries`.
};

}  // namespace acksim::validation
