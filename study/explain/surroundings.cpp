#include "study/explain/surroundings.hpp"

#include <algorithm>

namespace acksim::why {
namespace {

void leave_line(std::deque<Surroundings::Waiting>& line, std::uint64_t delivery) {
  if (!line.empty() && line.back().delivery == delivery) return line.pop_back();
  const auto found = std::ranges::find(line, delivery, &Surroundings::Waiting::delivery);
  if (found != line.end()) line.erase(found);
}

}  // namespace

bool consumes(const WorkerGroup& group, QueueId queue) {
  return std::ranges::find(group.queues, queue) != group.queues.end();
}

Surroundings::Surroundings(const Scenario& scenario)
    : scenario_(&scenario), workers_(scenario.workers.size()), depths_(scenario.queues.size()) {}

void Surroundings::note(const Fact& fact) {
  if (fact.kind == FactKind::Depth) {
    depths_[fact.queue] = {fact.ready, fact.unacked};
  } else if (fact.worker != kNone) {
    note_worker(workers_[fact.worker], fact);
  }
}

void Surroundings::note_worker(Worker& worker, const Fact& fact) {
  using enum FactKind;
  switch (fact.kind) {
    case Received:
    case Due: worker.line.push_back({fact.delivery, fact.message, fact.time}); break;
    case Deferred:
    case Forgotten: leave_line(worker.line, fact.delivery); break;
    case Started:
      leave_line(worker.line, fact.delivery);
      worker.running.push_back(fact.message);
      break;
    case Ended:
      if (const auto found = std::ranges::find(worker.running, fact.message); found != worker.running.end()) {
        worker.running.erase(found);
      }
      break;
    case Signalled:
      if (fact.signal == Signal::Stop || fact.signal == Signal::Cont) {
        worker.serving = fact.signal == Signal::Cont;
      } else {
        worker.blow = {fact.time, fact.signal, fact.target, fact.reason};
      }
      break;
    case WorkerReady:
    case Connected: worker.serving = true; break;
    case WorkerExited: worker.line.clear(); [[fallthrough]];
    case ShuttingDown:
    case Disconnected: worker.serving = false; break;
    default: return;
  }
  const bool idle = worker.serving && worker.running.empty() && worker.line.empty();
  if (idle == (worker.idle_since != kNever)) return;
  worker.idle_since = idle ? fact.time : kNever;
  idle_workers_ = idle ? idle_workers_ + 1 : idle_workers_ - 1;
}

Time Surroundings::time_held(const Fact& start) const {
  const std::deque<Waiting>& line = workers_[start.worker].line;
  const auto found = std::ranges::find(line, start.delivery, &Waiting::delivery);
  return found == line.end() ? Time{} : start.time - found->since;
}

IdlePeer Surroundings::idle_peer(const Fact& start) const {
  IdlePeer peer;
  if (idle_workers_ == 0 || scenario_->queues[start.queue].arguments.single_active_consumer) return peer;
  const Time held = time_held(start);
  for (WorkerId id = 0; id < workers_.size() && peer.idle < held; ++id) {
    const Time idle = std::min(held, start.time - workers_[id].idle_since);
    if (idle > peer.idle && consumes(scenario_->groups[scenario_->workers[id].group], start.queue)) {
      peer = {id, idle};
    }
  }
  return peer;
}

}  // namespace acksim::why
