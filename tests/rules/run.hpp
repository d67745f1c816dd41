#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "models/protocol/fact.hpp"

namespace acksim::testing {
struct Simulated;
}

/// The tests of docs/rules.md. Each is named with words from its rule, and takes its expected values from it.
namespace acksim::rules {

using enum FactKind;

/// One run of a small scenario, without overheads or jitter, that tells its facts as text.
class Run {
 public:
  /// `changes` are assignments as `--set` takes them, parted by semicolons or lines.
  Run(std::string toml, std::string changes);

  [[nodiscard]] Run with(std::string_view changes) const;

  /// Each fact of a kind in `format`, parted by spaces: "{message}@{time}" gives "1@0 2@1.5". The fields are
  /// message, task, parent, time and until (in seconds, to the millisecond), worker, queue, target_queue,
  /// reason, outcome, state, retries, window, and redelivered (a star or nothing).
  [[nodiscard]] std::string facts(FactKind kind, std::string_view format) const;

  /// The same for acks and rejects together, with the field answer: "ack", "requeue" or "reject".
  [[nodiscard]] std::string answers(std::string_view format = "{answer}") const;

  [[nodiscard]] std::string times(FactKind kind) const { return facts(kind, "{time}"); }
  [[nodiscard]] std::string order() const { return facts(Started, "{message}"); }
  [[nodiscard]] std::string starts() const { return facts(Started, "{message}@{time}"); }
  [[nodiscard]] std::string endings() const { return facts(Ended, "{outcome}@{time}"); }
  [[nodiscard]] std::size_t count(FactKind kind) const;

  /// When the first fact of a kind came, in seconds.
  [[nodiscard]] double first(FactKind kind) const;

  /// A metric, by its name in the results.
  [[nodiscard]] double operator[](std::string_view metric) const;

  /// The share of so many replications that gave each text of `facts`.
  [[nodiscard]] std::map<std::string, double> shares(int replications, FactKind kind,
                                                     std::string_view format) const;

 private:
  std::string toml_;
  std::string changes_;
  std::shared_ptr<const testing::Simulated> run_;
};

// In each of these, the task `job` sends one message of 1 s to the classic queue `jobs` at time 0, and the
// worker `a` consumes it.

/// A blocking consumer with prefetch 1, there since -1 s.
Run plain(std::string_view changes = {});

/// Celery 5.6 with one child and a window of 4. It has been there since -10 s, so its heartbeats fall on even
/// seconds and its pool's ticks on multiples of 5 s.
Run early_ack(std::string_view changes = {});

/// The same with `task_acks_late`.
Run late_ack(std::string_view changes = {});

/// The same on Redis, there since time 0.
Run on_redis(std::string_view changes = {});

}  // namespace acksim::rules
