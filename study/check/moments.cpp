#include "study/check/moments.hpp"

#include <algorithm>

namespace acksim::check {
namespace {

/// TERM and a lost connection leave the work running, so within a longer interval of work their time matters.
constexpr Time kLongInterval = 10ms;

// The time of a fault decides when the worker is back, so a long interval is tried at several times.
constexpr Time kSpacing = 250ms;
constexpr std::int64_t kMostLaterTimes = 6;

bool same_point(const FaultPoint& one, const FaultPoint& other) {
  return one.message == other.message && one.execution == other.execution && one.point == other.point;
}

/// Whether a fault has another effect after this fact than before it.
bool changes_worker(FactKind kind) {
  using enum FactKind;
  switch (kind) {
    case Stored:
    case Blocked:
    case LockTaken:
    case Unblocked:
    case Slowed:
    case WorkerLaunched:
    case WorkerAbandoned:
    case Signalled:
    case ChildReplaced:
    case Connected:
    case WindowChanged: return false;
    default: return true;
  }
}

}  // namespace

Time round_between(Time after, Time before) {
  before = std::min(before, after + 200ms);
  for (Time step = 1s; step > 1ns; step /= 10) {
    const Time time = (after / step + 1) * step;
    if (time < before) return time;
  }
  return after + 1ns;
}

void MomentFinder::begin(const Trial& trial, const Scenario& scenario) {
  last_ =
      trial.injections.empty() || trial.injections.back().is_poison() ? Injection{} : trial.injections.back();
  struck_ = last_.point ? kNever : last_.time;
  in_late_execution_ = false;
  draining_ = last_.kind == FaultKind::TermThenKill;
  workers_.assign(scenario.workers.size(), {});
  passed_.clear();
  found_.clear();
  reading_stops_.clear();
  drain_.clear();
}

void MomentFinder::note(const Fact& fact, std::size_t facts_before) {
  if (fact.worker == kNone || !changes_worker(fact.kind)) return;
  if (fact.kind == FactKind::PointReached) return note_point(fact, facts_before);
  note_change(fact);
  if (fact.time < struck_) return;
  if (draining_ && fact.worker == last_.worker) note_drain(fact);
  if (fact.kind == FactKind::Due || fact.kind == FactKind::ShuttingDown) {
    reading_stops_.push_back({.worker = fact.worker, .time = fact.time});
  }
}

void MomentFinder::note_point(const Fact& fact, std::size_t facts_before) {
  const FaultPoint point{fact.message, fact.execution, fact.point};
  if (fact.execution > kMostExecutions) return;
  // A fault can only name the first time that a point is reached. Faults at times cover the repeats.
  if (std::ranges::any_of(passed_, [&](const FaultPoint& other) { return same_point(point, other); })) return;
  passed_.push_back(point);
  close_interval(fact.worker, fact.time, true);
  workers_[fact.worker].changed = fact.time;
  workers_[fact.worker].at_point = true;
  if (last_.point && same_point(*last_.point, point)) struck_ = fact.time;
  if (fact.time >= struck_)
    found_.push_back(
        {.worker = fact.worker, .point = point, .time = fact.time, .facts_before = facts_before});
}

void MomentFinder::note_change(const Fact& fact) {
  WorkerState& worker = workers_[fact.worker];
  // Some facts name a dead worker, such as a requeue of its messages. They must not revive it.
  const bool wakes = fact.kind == FactKind::Delivered || fact.kind == FactKind::Popped ||
                     (fact.kind == FactKind::WorkerReady && fact.time > 0s);
  if (worker.changed == kNever && !wakes) return;
  close_interval(fact.worker, fact.time, false);
  worker.changed = fact.kind == FactKind::WorkerExited ? kNever : fact.time;
  worker.at_point = false;
  const std::uint64_t bit = fact.message < 63 ? std::uint64_t{1} << fact.message : 0;
  if (fact.kind == FactKind::Started) {
    worker.running |= bit;
    in_late_execution_ = fact.execution > kMostExecutions;
  } else if (fact.kind == FactKind::Ended) {
    worker.running &= ~bit;
  }
}

void MomentFinder::note_drain(const Fact& fact) {
  using enum FactKind;
  const FactKind kind = fact.kind;
  if (kind == WorkerExited || kind == Disconnected || kind == Committed || kind == ExternalEffect ||
      kind == RetryPublished || kind == Ended || kind == Popped || kind == Delivered || kind == Acked) {
    if (drain_.empty() || drain_.back() < fact.time) drain_.push_back(fact.time);
  }
  draining_ = kind != WorkerExited;
}

void MomentFinder::close_interval(WorkerId worker, Time end, bool at_point) {
  const WorkerState& state = workers_[worker];
  const Time begin = std::max(state.changed, struck_);
  if (end <= begin + 1ns || in_late_execution_) return;
  const bool beside_point = at_point || state.at_point;
  const bool is_brief = beside_point && (state.running == 0 || end - begin < kLongInterval);
  if (is_brief && state.at_point) return;
  const std::int64_t later = is_brief ? 0 : std::min((end - begin) / kSpacing, kMostLaterTimes);
  for (std::int64_t index = 0; index <= later; ++index) {
    found_.push_back({.worker = worker,
                      .time = round_between(begin + (end - begin) / (later + 1) * index, end),
                      .running = state.running,
                      .beside_point = beside_point,
                      .is_brief = is_brief,
                      .later = static_cast<std::uint32_t>(index)});
  }
}

void MomentFinder::end(Time time) {
  for (WorkerId worker = 0; worker < workers_.size(); ++worker) close_interval(worker, time, false);
  if (draining_ && time > struck_) drain_.push_back(time);
}

std::vector<Time> MomentFinder::graces(Time least) const {
  std::vector<Time> graces;
  Time from = 0s;
  for (const Time instant : drain_) {
    const Time to = instant - struck_;
    if (to > std::max(from + 1ns, least)) graces.push_back(least > from ? least : round_between(from, to));
    from = to;
  }
  return graces;
}

}  // namespace acksim::check
