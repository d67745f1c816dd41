#include "validation/import/load/turnovers.hpp"

#include <tuple>

namespace acksim::validation {

Turnovers study_turnovers(const TracedRun& traced, const std::vector<bool>& is_throttled) {
  constexpr Time kStampLag = 10ms;
  constexpr Time kLongestHandOver = 80ms;  // Forking a child takes longer.
  constexpr int kFewestStalls = 3;
  constexpr int kFewestGaps = 20;
  struct Start {
    WorkerId worker;
    Time time;
    Time held_since;
    bool is_matched = false;
  };
  const MeasuredRun& run = traced.run();
  std::vector<Start> starts;
  std::vector<std::tuple<WorkerId, Time, TaskId, Time>> ends;  // The last is the end of the work.
  for (std::size_t index = 0; index < run.receipts.size(); ++index) {
    const Attempt& row = run.attempts[index];
    const TaskId task = traced.task(row.message);
    const bool may_wait = is_throttled[task] || row.retries > 0 || run.trace_of(row.message).due != kNever;
    if (row.started != kNever)
      starts.push_back({row.worker, row.started, may_wait ? kNever : run.receipts[index]});
    if (row.finished == kNever) continue;
    const Time runtime = row.outcome == Outcome::Ok ? run.trace_of(row.message).runtime : kNever;
    ends.emplace_back(row.worker, row.finished, task,
                      runtime != kNever && row.started != kNever ? row.started + runtime : row.finished);
  }
  const auto place = [](const Start& start) { return std::pair{start.worker, start.time}; };
  std::ranges::sort(starts, {}, place);
  std::ranges::sort(ends);

  std::vector<int> seen(is_throttled.size());
  std::vector<int> stalled(is_throttled.size());
  int gaps = 0;
  Time gaps_in_all{};
  for (const auto& [worker, time, task, work_ended] : ends) {
    auto next = std::ranges::lower_bound(starts, std::pair{worker, time - kStampLag}, {}, place);
    while (next != starts.end() && next->is_matched) ++next;
    if (next == starts.end() || next->worker != worker || next->held_since > time) continue;
    ++seen[task];
    next->is_matched = next->time - time <= kLongestHandOver;
    ++(next->is_matched ? gaps : stalled[task]);
    if (next->is_matched) gaps_in_all += next->time - work_ended;
  }
  Turnovers found{.stalls = std::vector<double>(seen.size())};
  if (gaps >= kFewestGaps && gaps_in_all > 0s)
    found.gap = std::chrono::round<std::chrono::microseconds>(gaps_in_all / gaps);
  for (std::size_t task = 0; task < seen.size(); ++task) {
    if (stalled[task] >= kFewestStalls) found.stalls[task] = static_cast<double>(stalled[task]) / seen[task];
  }
  return found;
}

}  // namespace acksim::validation
