#include "study/metrics/capacity.hpp"

#include <algorithm>

namespace acksim {

Capacity::Capacity(const Scenario& scenario)
    : groups_of_queue_(scenario.queues.size()), outages_(scenario.workers.size()) {
  for (const WorkerGroup& settings : scenario.groups) {
    Group& group = groups_.emplace_back(
        Group{.slots = static_cast<std::int32_t>(settings.concurrency), .queues = settings.queues});
    std::ranges::sort(group.queues);
    group.queues.erase(std::unique(group.queues.begin(), group.queues.end()), group.queues.end());
  }
  for (const WorkerName& worker : scenario.workers) workers_.push_back({.group = worker.group});
}

void Capacity::reset() {
  for (Group& group : groups_) {
    group.workers = {};
    group.cause = WaitCause::NoWorker;
  }
  for (Worker& worker : workers_) {
    Group& group = groups_[worker.group];
    worker = {.room = group.slots, .group = worker.group, .free_peers = &group.workers[WaitCause::NoWorker]};
    ++*worker.free_peers;
  }
  std::ranges::fill(groups_of_queue_, Counts{});
  for (std::vector<Outage>& outages : outages_) outages.clear();
  most_countdowns_ = {};
}

void Capacity::move(WorkerId id, DeliveryNotes from, DeliveryNotes to, Time now) {
  Worker& worker = workers_[id];
  const auto change = [&](DeliveryNotes what) { return (to == what ? 1 : 0) - (from == what ? 1 : 0); };
  withdraw(worker);
  worker.room -= change(DeliveryNotes::Slot);
  worker.countdowns += change(DeliveryNotes::Countdown);
  worker.rate_limited += change(DeliveryNotes::RateLimited);
  enrol(worker);
  if (worker.countdowns > most_countdowns_.count) most_countdowns_ = {worker.countdowns, id, now};
}

void Capacity::update(const Fact& fact) {
  using enum FactKind;
  Worker& worker = workers_[fact.worker];
  withdraw(worker);
  switch (fact.kind) {
    case Connected:
    case Disconnected: worker.is_connected = fact.kind == Connected; break;
    case ShuttingDown: worker.is_leaving = true; break;
    case WorkerExited:
      worker.is_leaving = true;
      worker.is_stopped = false;
      worker.room += std::exchange(worker.dead_slots, 0);
      break;
    case WorkerReady:
      worker.is_leaving = worker.is_connected = false;
      // No message is left that an earlier process held through those outages.
      std::erase_if(outages_[fact.worker], [](const Outage& outage) { return outage.to != kNever; });
      break;
    case Signalled:
      if (fact.target != Target::Child && (fact.signal == Signal::Stop || fact.signal == Signal::Cont))
        worker.is_stopped = fact.signal == Signal::Stop;
      break;
    case ChildDied:
    case ChildReplaced: {
      const std::int32_t died = fact.kind == ChildDied ? 1 : -1;
      worker.dead_slots += died;
      worker.room -= died;
      break;
    }
    case WindowChanged: worker.window = fact.window; break;
    default: break;
  }
  worker.has_connected = worker.has_connected || worker.is_connected;
  worker.is_consuming = worker.is_connected && !worker.is_leaving && !worker.is_stopped;
  enrol(worker);
}

void Capacity::withdraw(Worker& worker) {
  if (worker.room > 0) --*worker.free_peers;
  if (worker.is_consuming) --groups_[worker.group].workers[WaitCause::NoFreeSlot];
}

/// Deferred messages fill a window if the rest of it is too small to keep every slot busy.
void Capacity::enrol(Worker& worker) {
  Group& group = groups_[worker.group];
  const std::int64_t deferred = worker.countdowns + worker.rate_limited;
  WaitCause cause = worker.is_consuming ? WaitCause::Window : WaitCause::NoWorker;
  if (worker.is_consuming && deferred > 0 && worker.window > 0 && deferred + group.slots > worker.window) {
    cause = worker.rate_limited > worker.countdowns ? WaitCause::WindowOfRateLimited
                                                    : WaitCause::WindowOfCountdowns;
  }
  worker.free_peers = &group.workers[cause];
  if (worker.room > 0) ++*worker.free_peers;
  if (worker.is_consuming) ++group.workers[WaitCause::NoFreeSlot];
}

}  // namespace acksim
