#include "study/metrics/notable.hpp"

#include <algorithm>

namespace acksim {

bool leaves_work_undone(const RunResult& result) {
  const double unfinished = result[Metric::Unfinished];
  const Ending& ending = result.ending;
  if (unfinished <= static_cast<double>(ending.loops.size())) return false;
  if (ending.stop == Stop::Stuck || !ending.loops.empty()) return true;
  return ending.stop == Stop::Until && !result.backlog_grows && unfinished >= result[Metric::Published] / 50;
}

bool has_long_wait(const RunResult& result, TaskId task) {
  const double mean = result.of(task, Metric::TotalWaitMean);
  return mean >= 10 || result.of(task, Metric::TotalWaitMax) >= 60 ||
         (mean >= 0.1 && 3 * mean >= 2 * result.of(task, Metric::LatencyMean));
}

bool is_unplanned(const WorkerExits& exits) {
  using enum Reason;
  const Reason reason = exits.reason;
  return reason != Fault && reason != Deploy && reason != Autoscaler && reason != WarmShutdown &&
         reason != SoftShutdown && reason != ColdShutdown;
}

bool holds_many_countdowns(const RunResult& result) { return result.findings.held_countdowns.count >= 1000; }

unsigned eventfulness(const RunResult& result) {
  const Stop stop = result.ending.stop;
  unsigned score = 0;
  for (const bool present :
       {stop == Stop::Backlog || stop == Stop::TooMany || stop == Stop::TooLong, !result.ending.loops.empty(),
        !result.ending.refused.empty(), result[Metric::Lost] > 0, result[Metric::DuplicateEffects] > 0,
        result[Metric::DuplicateExternalEffects] > 0, result[Metric::Dropped] > 0, result[Metric::Failed] > 0,
        !result.findings.broken_workflows.empty(), leaves_work_undone(result), result.backlog_grows}) {
    score = 2 * score + (present ? 1 : 0);
  }
  // The lesser findings count only where there is no other, so that they do not tell two harms apart.
  if (score > 0) return 4 * score;
  if (std::ranges::any_of(result.findings.exits, is_unplanned)) return 3;
  if (holds_many_countdowns(result) || result.findings.late_tokens.count > 0) return 2;
  return has_long_wait(result) ? 1 : 0;
}

}  // namespace acksim
