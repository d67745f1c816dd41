#pragma once

#include <atomic>
#include <cstdint>
#include <string>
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

/// Whether its unfinished messages are news. A few in flight when `until` ends a steady run are not.
inline bool leaves_work_undone(const RunResult& result) {
  const double unfinished = result[Metric::Unfinished];
  const Ending& ending = result.ending;
  if (unfinished <= static_cast<double>(ending.loops.size())) return false;
  if (ending.stop == Stop::Stuck || !ending.loops.empty()) return true;
  return ending.stop == Stop::Until && !result.backlog_grows && unfinished >= result[Metric::Published] / 50;
}

/// How much a replication has to remark on; 0 for an uneventful one. Of several, tell the first that scores
/// highest.
inline unsigned eventfulness(const RunResult& result) {
  const Stop stop = result.ending.stop;
  unsigned score = 0;
  for (const bool present :
       {stop == Stop::Backlog || stop == Stop::TooMany || stop == Stop::TooLong, !result.ending.loops.empty(),
        !result.ending.refused.empty(), result[Metric::Lost] > 0, result[Metric::DuplicateEffects] > 0,
        result[Metric::DuplicateExternalEffects] > 0, result[Metric::Dropped] > 0, result[Metric::Failed] > 0,
        leaves_work_undone(result), result.backlog_grows}) {
    score = 2 * score + (present ? 1 : 0);
  }
  return score;
}

/// The sentences under a table of results; none for a healthy run. `result` is that of this replication.
/// For the causes it runs the replication again, observed, but only its first two million facts.
std::vector<Remark> remarks_on(const Scenario& scenario, std::int64_t replication, const RunResult& result,
                               const std::atomic<bool>* interrupt = nullptr);

}  // namespace acksim
