#include "study/explain/surroundings.hpp"

#include <algorithm>

#include "study/topology/handling.hpp"

namespace acksim::explain {

Surroundings::Surroundings(const Description& description)
    : description_(&description),
      workers_(description.scenario.workers.size()),
      depths_(description.queues.size()) {}

void Surroundings::note(const Fact& fact) {
  if (fact.kind == FactKind::Depth) {
    depths_[fact.queue] = {fact.ready, fact.unacked};
  } else if (fact.worker != kNone) {
    note_worker(workers_[fact.worker], fact);
  }
}

void Surroundings::forget_messages(Time now) {
  std::ranges::fill(depths_, Depth{});
  for (Worker& worker : workers_) {
    worker.line.clear();
    worker.running.clear();
    update_idleness(worker, now);
  }
}

void Surroundings::note_worker(Worker& worker, const Fact& fact) {
  using enum FactKind;
  switch (fact.kind) {
    case Received:
    case Due: worker.line[fact.delivery] = {fact.message, fact.time}; break;
    case Deferred:
    case Forgotten: worker.line.erase(fact.delivery); break;
    case Started:
      worker.line.erase(fact.delivery);
      worker.running[fact.delivery] = fact.message;
      break;
    case Ended: worker.running.erase(fact.delivery); break;
    case Signalled:
      if (fact.signal == Signal::Stop || fact.signal == Signal::Cont) {
        if (fact.target != Target::Child) worker.is_stopped = fact.signal == Signal::Stop;
      } else {
        worker.last_signal = {fact.time, fact.signal, fact.target, fact.reason};
      }
      break;
    case WorkerReady: worker.is_connected = worker.is_stopped = worker.is_leaving = false; break;
    case Connected:
    case Disconnected:
      worker.is_connected = fact.kind == Connected;
      worker.timed_out_idle = fact.reason == Reason::ConsumerTimeout && worker.idle_since != kNever;
      break;
    case WorkerExited: worker.line.clear(); [[fallthrough]];
    case ShuttingDown: worker.is_leaving = true; break;
    default: return;
  }
  worker.serving = worker.is_connected && !worker.is_stopped && !worker.is_leaving;
  update_idleness(worker, fact.time);
}

void Surroundings::update_idleness(Worker& worker, Time now) {
  const bool idle = worker.serving && worker.running.empty() && worker.line.empty();
  if (idle == (worker.idle_since != kNever)) return;
  worker.idle_since = idle ? now : kNever;
  idle_workers_ = idle ? idle_workers_ + 1 : idle_workers_ - 1;
}

Time Surroundings::time_held(const Fact& start) const {
  const auto& line = workers_[start.worker].line;
  const auto found = line.find(start.delivery);
  return found == line.end() ? Time{} : start.time - found->second.since;
}

IdlePeer Surroundings::idle_peer(const Fact& start) const {
  IdlePeer peer;
  if (idle_workers_ == 0 || description_->queues[start.queue].has_single_active_consumer) return peer;
  const Scenario& scenario = description_->scenario;
  const Time held = time_held(start);
  for (WorkerId id = 0; id < workers_.size() && peer.idle < held; ++id) {
    const Time idle = std::min(held, start.time - workers_[id].idle_since);
    if (idle > peer.idle && topology::consumes(scenario.groups[scenario.workers[id].group], start.queue)) {
      peer = {id, idle};
    }
  }
  return peer;
}

}  // namespace acksim::explain
