#pragma once

#include <algorithm>
#include <tuple>
#include <vector>

#include "models/operations/supervisor.hpp"

namespace acksim::operations {

/// Kubernetes' Deployment: it keeps each group at the wanted number of pods, and rolls new ones out. A pod
/// that has been told to go counts for nothing, however long it drains.
class Replicas {
 public:
  /// It names a worker of the group, so that it keeps a run going only while that group has work.
  struct Reconcile {
    WorkerId worker;
  };
  using Events = TypeList<Reconcile>;

  Replicas(const Scenario& scenario, Supervisor& supervisor)
      : scenario_(scenario),
        supervisor_(supervisor),
        sets_(scenario.groups.size()),
        pods_(scenario.workers.size()) {
    for (WorkerId id = 0; id < pods_.size(); ++id) sets_[scenario.workers[id].group].members.push_back(id);
  }

  void reset() {
    std::ranges::fill(pods_, Pod{});
    for (std::size_t group = 0; group < sets_.size(); ++group)
      sets_[group].state = {.wanted = scenario_.groups[group].count.value_or(1)};
  }

  /// All the workers that a group can have, spares included.
  [[nodiscard]] const std::vector<WorkerId>& members(std::uint32_t group) const {
    return sets_[group].members;
  }

  [[nodiscard]] std::int64_t wanted(std::uint32_t group) const { return sets_[group].state.wanted; }

  /// The pods that have not been told to go.
  [[nodiscard]] std::int64_t present(std::uint32_t group) const {
    return count(group, [](WorkerId) { return true; });
  }

  /// The worker itself, unless a rollout or an eviction has put another pod in its place.
  [[nodiscard]] WorkerId in_place_of(WorkerId worker) const {
    if (!pods_[worker].is_replaced || supervisor_.is_up(worker)) return worker;
    const std::uint32_t group = scenario_.workers[worker].group;
    const auto is_present = [&](WorkerId id) { return !supervisor_.is_retired(id); };
    // The places that are vacant go to the spares, in order.
    auto rank = std::count_if(members(group).begin(), std::ranges::find(members(group), worker),
                              [&](WorkerId id) { return pods_[id].is_replaced; });
    for (const WorkerId id : members(group)) {
      if (scenario_.workers[id].is_spare && is_present(id) && rank-- == 0) return id;
    }
    return worker;
  }

  void scale(auto port, std::uint32_t group, std::int64_t wanted, const Autoscaler& scaler) {
    State& state = sets_[group].state;
    state.wanted = wanted;
    state.order = {Reason::Autoscaler, scaler.startup};
    const std::int64_t surge = state.rollout != nullptr ? state.rollout->surge_of(wanted) : 0;
    for (std::int64_t over = present(group) - wanted - surge; over > 0; --over)
      remove(port, least_valued(group, [](WorkerId) { return true; }), scaler.grace, Reason::Autoscaler);
    reconcile(port, group);
  }

  /// A rollout that is under way gives way to it.
  void roll_out(auto port, const Deploy& deploy) {
    State& state = sets_[deploy.group].state;
    ++state.revision;
    state.rollout = &deploy;
    reconcile(port, deploy.group);
  }

  /// The pod's node is to go. Without any grace it gets no TERM.
  void evict(auto port, WorkerId worker, Time grace, Time startup) {
    if (supervisor_.is_retired(worker)) {
      return supervisor_.kill_after(port, worker, grace);
    }
    const std::uint32_t group = scenario_.workers[worker].group;
    remove(port, worker, grace, Reason::Eviction);
    sets_[group].state.order = {Reason::Eviction, startup};
    port.soon(port.now(), Reconcile{members(group).front()});
  }

  void on_ready(auto port, WorkerId worker) {
    const std::uint32_t group = scenario_.workers[worker].group;
    if (sets_[group].state.rollout != nullptr) reconcile_soon(port, group);
  }

  void on_exit(auto port, WorkerId worker) {
    const std::uint32_t group = scenario_.workers[worker].group;
    pods_[worker].has_exited = true;
    if (std::exchange(sets_[group].state.lacks_room, false)) reconcile_soon(port, group);
  }

  void handle(auto port, Reconcile event) {
    const std::uint32_t group = scenario_.workers[event.worker].group;
    sets_[group].state.is_reconciling_soon = false;
    reconcile(port, group);
  }

 private:
  /// Why pods were last asked for.
  struct Order {
    Reason reason = Reason::None;
    Time startup{};
    std::optional<Time> available_after;
  };

  struct State {
    std::int64_t wanted = 0;
    std::uint64_t revision = 0;
    const Deploy* rollout = nullptr;
    Order order;
    bool lacks_room = false;  // Every spare is draining.
    bool is_reconciling_soon = false;
  };

  struct Set {
    std::vector<WorkerId> members;
    State state;
  };

  struct Pod {
    std::uint64_t revision = 0;
    Time created = -kNever;
    std::optional<Time> available_at;  // Unset: when it is ready.
    bool has_exited = false;
    bool is_replaced = false;
  };

  [[nodiscard]] std::int64_t count(std::uint32_t group, auto counts) const {
    return std::ranges::count_if(members(group),
                                 [&](WorkerId id) { return !supervisor_.is_retired(id) && counts(id); });
  }

  /// Of those that may go: one that is not running, or else the newest.
  [[nodiscard]] WorkerId least_valued(std::uint32_t group, auto may_go) const {
    return std::ranges::max(members(group), {}, [&](WorkerId id) {
      return std::tuple{!supervisor_.is_retired(id) && may_go(id), !supervisor_.is_up(id), pods_[id].created,
                        id};
    });
  }

  void reconcile_soon(auto port, std::uint32_t group) {
    if (!std::exchange(sets_[group].state.is_reconciling_soon, true))
      port.soon(port.now(), Reconcile{members(group).front()});
  }

  [[gnu::noinline]] void reconcile(auto port, std::uint32_t group) {
    State& state = sets_[group].state;
    while (state.rollout != nullptr && roll(port, group, *state.rollout)) {
    }
    if (state.rollout == nullptr) add(port, group, state.wanted - present(group), state.order);
  }

  /// One round of a rolling update. False if it has to wait, or is over.
  bool roll(auto port, std::uint32_t group, const Deploy& deploy) {
    State& state = sets_[group].state;
    const auto is_old = [&](WorkerId id) { return pods_[id].revision != state.revision; };
    const auto is_available = [&](WorkerId id) {
      const Pod& pod = pods_[id];
      if (pod.available_at && port.now() < *pod.available_at) return false;
      return supervisor_.is_up(id) || (pod.available_at && !pod.has_exited);
    };
    const std::int64_t old = count(group, is_old);
    const std::int64_t fresh = present(group) - old;
    const std::int64_t room = state.wanted + deploy.surge_of(state.wanted) - old - fresh;
    const Order order{Reason::Deploy, deploy.startup, deploy.available_after};
    const std::int64_t added = add(port, group, std::min(room, state.wanted - fresh), order);
    if (old == 0) {
      state.rollout = nullptr;
      state.order = order;
      for (std::int64_t over = fresh - state.wanted; over > 0; --over)
        remove(port, least_valued(group, [](WorkerId) { return true; }), deploy.grace, Reason::Autoscaler);
      return false;
    }

    // Old pods that are not available go first, and cost nothing.
    const std::int64_t least_available = state.wanted - deploy.unavailable_of(state.wanted);
    const std::int64_t serving = count(group, [&](WorkerId id) { return !is_old(id) && is_available(id); });
    const std::int64_t going = std::min(old, old + serving - least_available);
    const auto is_old_and_away = [&](WorkerId id) { return is_old(id) && !is_available(id); };
    const std::int64_t away = count(group, is_old_and_away);
    for (std::int64_t gone = 0; gone < going; ++gone) {
      remove(port, gone < away ? least_valued(group, is_old_and_away) : least_valued(group, is_old),
             deploy.grace, Reason::Deploy);
    }
    return added > 0 || going > 0;
  }

  /// Returns how many it had room for.
  std::int64_t add(auto port, std::uint32_t group, std::int64_t pods, const Order order) {
    State& state = sets_[group].state;
    std::int64_t added = 0;
    for (const WorkerId id : members(group)) {
      if (added >= pods) break;
      if (!supervisor_.is_retired(id) || supervisor_.is_up(id)) continue;
      pods_[id] = {.revision = state.revision, .created = port.now()};
      if (order.available_after) {
        pods_[id].available_at = port.now() + *order.available_after;
        port.at(port.now() + *order.available_after, Reconcile{members(group).front()});
      }
      supervisor_.create(port, id, order.startup, order.reason);
      ++added;
    }
    if (added < pods) state.lacks_room = true;
    return added;
  }

  void remove(auto port, WorkerId worker, Time grace, Reason reason) {
    pods_[worker].is_replaced = reason != Reason::Autoscaler;
    supervisor_.retire(port, worker, grace, reason);
    port.on_retired(worker);
  }

  const Scenario& scenario_;
  Supervisor& supervisor_;
  std::vector<Set> sets_;  // By group.
  std::vector<Pod> pods_;  // By worker.
};

}  // namespace acksim::operations
