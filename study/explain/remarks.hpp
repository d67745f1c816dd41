#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "models/world/scenario.hpp"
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
  Unfinished,  // Also a deadlock, and a queue that nobody consumes.
  Backlog,
  ParkedWork,  // Held behind a running job while another worker had nothing to do.
};

/// Something in a run that deserves attention.
struct Remark {
  RemarkKind kind{};
  std::uint32_t message = 0;  // The one that `explain` should be asked about; 0 if none.
  std::string text;           // Whole sentences, not wrapped.
};

std::string_view name_of(RemarkKind kind);

/// How much a replication has to remark on; 0 for an uneventful one. Of several, tell the first that scores
/// highest. It costs nothing.
unsigned eventfulness(const RunResult& result);

/// The sentences under a table of results; none for a healthy run. `result` is that of this replication.
/// For the causes it runs the replication again, observed, but only its first million facts or so.
std::vector<Remark> remarks_on(const Scenario& scenario, std::int64_t replication, const RunResult& result,
                               const std::atomic<bool>* interrupt = nullptr);

}  // namespace acksim
