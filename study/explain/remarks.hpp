#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

#include "models/settings/scenario.hpp"
#include "study/metrics/run_result.hpp"

namespace acksim {

/// In the order in which they are told.
enum class RemarkKind : std::uint8_t {
  CutShort,  // The run passed one of its limits.
  Loop,
  RefusedConsumer,
  Lost,
  DuplicateEffect,
  DuplicateExternalEffect,
  Dropped,
  Failed,
  BrokenWorkflow,
  Unfinished,  // Also a deadlock, and a queue that nobody consumes.
  WorkerExit,
  Backlog,      // It grows for as long as messages come.
  BacklogPeak,  // It built up for a time.
  LongWait,
  SlowedRateLimit,
  HeldCountdowns,
  ParkedWork,  // Held behind a running job while another worker had nothing to do.
};

/// Something in a run that deserves attention.
struct Remark {
  RemarkKind kind{};
  std::uint32_t message = 0;  // The one that `explain` should be asked about; 0 if none.
  std::string text;           // Whole sentences, not wrapped.
};

/// The sentences under a table of results; none for a healthy run. `result` is that of this replication.
/// Counts and shares cover the whole run. For the examples it runs the replication again, observed, but only
/// its beginning.
std::vector<Remark> remarks_on(const Scenario& scenario, std::int64_t replication, const RunResult& result,
                               const std::atomic<bool>* interrupt = nullptr);

}  // namespace acksim
