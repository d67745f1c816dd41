#include "validation/import/load/restarts.hpp"

namespace acksim::validation {
namespace {

/// No event marks the exit. It comes after the last execution that was open at the shutdown.
Time exited_at(const TracedRun& traced, const WorkerChange& stop, Time back, bool is_prefork) {
  constexpr Time kStopOfChildren =
      2s;  // Prefork's waits as it stops, which the model has too, add up to about this.
  Time drained = stop.time;
  if (stop.kind == WorkerChange::Kind::Died) return drained;
  for (const Attempt& row : traced.run().attempts) {
    if (row.worker == stop.worker && row.started <= stop.time && row.finished < back)
      drained = std::max(drained, row.finished);
  }
  return std::min(back, drained + (is_prefork ? kStopOfChildren : 0s));
}

/// A worker may say that it is online before it has mingled, which takes over a second.
void wait_for_first_receipts(const MeasuredRun& run, std::vector<std::vector<WorkerChange>>& lives) {
  constexpr Time kLongestMingle = 2s;
  std::map<WorkerChange*, Time> first;
  for (std::size_t index = 0; index < run.receipts.size(); ++index) {
    if (run.attempts[index].worker == kNone) continue;
    std::vector<WorkerChange>& life = lives[run.attempts[index].worker];
    const Time time = run.receipts[index];
    const auto next = std::ranges::upper_bound(life, time, {}, &WorkerChange::time);
    if (next == life.begin() || next[-1].kind != WorkerChange::Kind::Up ||
        time - next[-1].time > kLongestMingle)
      continue;
    Time& earliest = first.try_emplace(&next[-1], time).first->second;
    earliest = std::min(earliest, time);
  }
  for (const auto& [change, time] : first) change->time = std::max(change->time, time - 1ms);
}

}  // namespace

Restarts find_restarts(const TracedRun& traced, std::span<const std::string> workers, bool are_prefork) {
  using Kind = WorkerChange::Kind;
  constexpr std::size_t kMostTimed = 100;
  constexpr Time kLastMoments = 1s;  // A stop in these is the end of the recording.
  std::vector<std::vector<WorkerChange>> lives(workers.size());
  for (const WorkerChange& change : traced.run().worker_changes) {
    std::vector<WorkerChange>& life = lives[change.worker];
    const bool repeats = !life.empty() && (life.back().kind == Kind::Up) == (change.kind == Kind::Up);
    if (change.time > traced.zero() && !repeats) life.push_back(change);
  }
  wait_for_first_receipts(traced.run(), lives);

  Restarts restarts;
  std::vector<Time> absences;
  std::map<std::string, std::int64_t> gone_for_good;  // After so many restarts.
  for (std::size_t worker = 0; worker < workers.size(); ++worker) {
    const std::string& name = workers[worker];
    std::int64_t returns = 0;
    for (std::size_t index = 0; index < lives[worker].size(); ++index) {
      const WorkerChange& change = lives[worker][index];
      const Time at = change.time - traced.zero();
      if (change.kind == Kind::Up && index == 0) restarts.keys[name].emplace("start", at);
      if (change.kind == Kind::Up || change.time > traced.last_arrival() - kLastMoments) continue;
      restarts.stops.push_back({name, at, change.kind == Kind::Died});
      if (index + 1 == lives[worker].size()) {
        gone_for_good[name] = returns;
        continue;
      }
      ++returns;
      const Time back = lives[worker][index + 1].time;
      if (absences.size() < kMostTimed)
        absences.push_back(back - exited_at(traced, change, back, are_prefork));
    }
  }
  std::ranges::stable_sort(restarts.stops, {}, &Restarts::Stop::at);
  if (absences.empty()) return restarts;

  // One figure for all, so that workers which are otherwise alike stay one group.
  const Time absence = std::chrono::ceil<std::chrono::milliseconds>(median_of(absences));
  for (const std::string& name : workers) restarts.keys[name].emplace("restart_after", absence);
  for (const auto& [name, returns] : gone_for_good) restarts.keys[name].emplace("restarts", returns);
  return restarts;
}

}  // namespace acksim::validation
