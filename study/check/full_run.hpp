#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <utility>

#include "study/check/judge.hpp"
#include "study/trace/observer.hpp"

namespace acksim::check {

/// The messages of one task that one flaw harmed.
struct Victims {
  std::int64_t count = 0;
  std::uint32_t first = 0;
};

/// What went wrong in one run of any size.
struct FullRun {
  std::map<std::pair<Flaw, TaskId>, Victims> harms;
  Ending ending;
  std::int64_t published = 0;
  std::int64_t facts = 0;

  /// Whether the run was followed to its end, or far enough to show that it has none.
  [[nodiscard]] bool is_finished() const;
};

struct FullRunOptions {
  std::int64_t replication = 1;
  bool has_faults = false;                    // Becomes `Flaw::needs_fault`.
  std::int64_t most_facts = kUnlimited;       // It stops after this much work.
  std::int64_t most_executions = kUnlimited;  // A message with more counts as endless.
  /// After a harm that `is_decisive` accepts, it stops at this much work instead.
  std::int64_t most_facts_once_decided = kUnlimited;
  std::function<bool(const Flaw&, TaskId)> is_decisive;
  Observer* listener = nullptr;  // Hears each start and end of an execution too.
};

/// Its memory grows with the messages that workers have at one time, and not with the length of the run.
FullRun run_in_full(const Scenario& scenario, const FullRunOptions& run, const CheckOptions& options);

}  // namespace acksim::check
