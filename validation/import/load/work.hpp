#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "validation/import/load/contention.hpp"
#include "validation/import/load/turnovers.hpp"
#include "validation/import/settings/system.hpp"

namespace acksim::validation {

/// What the settings say of the workers' pools, as far as all are alike in it.
struct PoolFacts {
  std::string kind;  // Empty for prefork.
  bool has_several_slots = false;
  bool grows = false;                 // It has --autoscale.
  std::int64_t memory_per_child = 0;  // KiB; 0 is no limit.
  std::int64_t tasks_per_child = 0;
  std::vector<bool> is_throttled;  // By task: it has a rate limit.

  [[nodiscard]] bool is_green() const { return kind == "gevent" || kind == "eventlet"; }
};

/// What each task needs by itself, so that it stays true when the workers or the load are changed.
class TracedWork {
 public:
  TracedWork(const TracedRun& traced, const Measurements& trace, const PoolFacts& pool);

  /// One for each message. `retry_lengths` stand in if no execution ran to its end.
  std::vector<Time> durations(TaskId task, std::span<const std::uint32_t> messages,
                              const std::vector<Time>& retry_lengths);
  /// `uses` and `memory`, where they apply.
  void add_needs(TaskId task, Value::Table& keys) const;
  /// `timing` and `resources`.
  void add_shared(Keys& root, bool draws_races) const;
  void add_notes(std::vector<std::string>& notes) const;

 private:
  [[nodiscard]] Time measured(std::uint32_t number) const;
  [[nodiscard]] Time least(std::uint32_t number) const;
  [[nodiscard]] std::string names_of(const std::vector<bool>& tasks) const;

  const TracedRun& traced_;
  PoolFacts pool_;
  std::optional<Contention> contention_;
  Turnovers turnovers_;
  std::optional<Time> fork_;
  std::vector<bool> computes_;       // By task.
  std::vector<std::int64_t> leaks_;  // Likewise, in KiB.
  std::size_t unmeasured_ = 0;
  std::vector<TaskId> unknown_;
};

}  // namespace acksim::validation
