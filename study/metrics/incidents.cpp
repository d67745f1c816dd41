#include "study/metrics/incidents.hpp"

#include <algorithm>

namespace acksim {

Incidents::Incidents(const Scenario& scenario)
    : scenario_(scenario), workers_(scenario.workers.size()), harms_(scenario.tasks.size()) {}

void Incidents::reset() {
  std::ranges::fill(workers_, Worker{});
  for (std::vector<Harm>& harms : harms_) harms.clear();
  exits_.clear();
  late_tokens_ = {};
}

void Incidents::finish(Findings& findings) const {
  findings.harms.clear();
  for (const std::vector<Harm>& harms : harms_) {
    for (const Harm& harm : harms) findings.harms.push_back(harm);
  }
  findings.exits = exits_;
  findings.late_tokens = late_tokens_;
}

/// What ran, what was held and what was on its way are all lost to one death, so they have one cause.
void Incidents::on_ended(MessageNotes& notes, Reason reason, WorkerId id, Time now) {
  const Worker& worker = workers_[id];
  if (reason == Reason::ConnectionCut && is_lost_by_broker(notes.mishap.reason)) return;
  if (reason == Reason::SocketClosed) reason = Reason::WorkerKilled;
  notes.mishap = {};
  if (reason == Reason::WorkerKilled || (reason == Reason::ChildKilled && worker.signalled == now)) {
    notes.mishap = worker.last_signal;
  } else if (reason == Reason::ChildKilled) {
    notes.mishap.signalled_for = Reason::Crash;
  }
  notes.mishap.reason = reason;
  if (reason == Reason::WorkerKilled) notes.mishap.target = {};
}

void Incidents::on_taken(MessageNotes& notes, Reason reason) {
  // What made the worker reject it is the cause.
  if (reason == Reason::Rejected) return;
  const Worker* const holder = notes.worker < workers_.size() ? &workers_[notes.worker] : nullptr;
  const bool is_swept_from_dead =
      reason == Reason::VisibilityTimeout && holder != nullptr && holder->exited >= notes.since;
  if (holder != nullptr && (reason == Reason::SocketClosed || is_swept_from_dead)) {
    on_ended(notes, Reason::WorkerKilled, notes.worker, holder->exited);
  } else {
    notes.mishap = {.reason = reason};
  }
}

void Incidents::on_worker(const Fact& fact) {
  Worker& worker = workers_[fact.worker];
  if (fact.kind == FactKind::Signalled) {
    if (fact.signal == Signal::Stop || fact.signal == Signal::Cont) return;
    worker.last_signal = {.signalled_for = fact.reason, .signal = fact.signal, .target = fact.target};
    worker.signalled = fact.time;
    return;
  }
  worker.exited = fact.time;
  const std::uint32_t group = scenario_.workers[fact.worker].group;
  auto exits = std::ranges::find_if(
      exits_, [&](const WorkerExits& known) { return known.group == group && known.reason == fact.reason; });
  if (exits == exits_.end()) exits = exits_.insert(exits, {group, fact.reason, fact.worker, fact.time});
  ++exits->count;
}

void Incidents::count(HarmKind kind, const MessageNotes& notes, TaskId task, std::uint32_t message) {
  const bool names_group =
      kind != HarmKind::Dropped && !is_lost_by_broker(notes.mishap.reason) && notes.worker < workers_.size();
  const std::uint32_t group = names_group ? scenario_.workers[notes.worker].group : kNone;
  std::vector<Harm>& harms = harms_[task];
  auto harm = std::ranges::find_if(harms, [&](const Harm& known) {
    return known.kind == kind && known.cause == notes.mishap && known.group == group;
  });
  if (harm == harms.end()) harm = harms.insert(harm, {kind, notes.mishap, task, group, message});
  harm->first_message = std::min(harm->first_message, message);
  ++harm->count;
}

}  // namespace acksim
