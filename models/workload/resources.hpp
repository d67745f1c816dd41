#pragma once

#include <cmath>
#include <span>
#include <vector>

#include "models/settings/scenario.hpp"
#include "models/workload/outages.hpp"
#include "models/workload/port.hpp"
#include "models/workload/processor.hpp"
#include "sim/alarm.hpp"
#include "sim/ring.hpp"

namespace acksim::workload {

/// Computing is done, a rate allows the next call, or an outage is over.
struct ResourceDue {
  ResourceId resource;
};

/// The locks, processors, pools and rates that executions contend for. One that has waited and may go on gets
/// a step at once.
class Resources {
 public:
  explicit Resources(const Scenario& scenario) {
    for (const ResourceSettings& one : scenario.resources) {
      if (one.kind == ResourceKind::Pool) pools_.push_back(static_cast<ResourceId>(resources_.size()));
      resources_.push_back({&one, Processor{one.capacity}});
      if (one.kind == ResourceKind::Pool) resources_.back().connected.resize(scenario.workers.size());
    }
  }

  void reset() {
    for (Resource& resource : resources_) {
      resource.processor.reset();
      resource.alarm = {};
      resource.holders = resource.waiters = 0;
      resource.waiting.clear();
      resource.refilled = -kLongestTime;
      for (std::vector<bool>& slots : resource.connected) slots.clear();
    }
  }

  [[nodiscard]] bool is_cpu(ResourceId id) const {
    return resources_[id].settings->kind == ResourceKind::Cpu;
  }

  /// None if the execution has it now or waits for it; otherwise why it is turned away.
  Reason acquire(auto port, ResourceId id, Delivery& delivery) {
    Resource& resource = resources_[id];
    const ResourceSettings& settings = *resource.settings;
    Reason obstacle = obstacle_for(port.now(), resource, delivery);
    if (obstacle == Reason::None && settings.rate && resource.waiters > 0) obstacle = Reason::RateSpent;
    if (obstacle == Reason::None) {
      take(port, id, delivery);
      return Reason::None;
    }
    if (obstacle == Reason::ResourceDown ? outage_at(settings, port.now())->down == WhenDown::Fail
                                         : settings.when_full == WhenFull::Fail)
      return obstacle;
    // Its timer rings at the timeout, unless it is admitted before.
    if (settings.timeout != kNever) port.work_until(port.now() + settings.timeout, delivery);
    resource.waiting.push_back(
        WorkDue{&delivery, settings.timeout != kNever ? delivery.timer : port.new_timer(delivery)});
    ++resource.waiters;
    delivery.work.is_waiting = true;
    port.note(FactKind::Blocked, delivery, {.reason = obstacle, .resource = id});
    note_use(port, id, delivery.worker);
    await_room(port, id);
    return Reason::None;
  }

  /// The execution waits no longer. Returns what kept it waiting.
  [[gnu::noinline]] Reason give_up(auto port, ResourceId id, Delivery& delivery) {
    Resource& resource = resources_[id];
    delivery.work.is_waiting = false;
    delivery.timer = 0;
    --resource.waiters;
    note_use(port, id, delivery.worker);
    const Reason obstacle = obstacle_for(port.now(), resource, delivery);
    return obstacle != Reason::None ? obstacle : when_full(*resource.settings);
  }

  [[gnu::noinline]] void release(auto port, ResourceId id) {
    if (resources_[id].settings->kind != ResourceKind::Lock) return;
    --resources_[id].holders;
    note_use(port, id);
    admit(port, id, false);
  }

  /// A process has ended, and its connections with it. The slot kNone is all of the worker's.
  void close_connections(auto port, WorkerId worker, std::uint32_t slot) {
    for (const ResourceId id : pools_) {
      Resource& pool = resources_[id];
      std::vector<bool>& slots = pool.connected[worker];
      const std::uint32_t before = pool.holders;
      if (slot == kNone) {
        pool.holders -= static_cast<std::uint32_t>(std::ranges::count(slots, true));
        slots.clear();
      } else if (slot < slots.size() && slots[slot]) {
        slots[slot] = false;
        --pool.holders;
      }
      if (pool.holders == before) continue;
      note_use(port, id);
      admit(port, id, false);
    }
  }

  void compute(auto port, ResourceId id, Delivery& delivery, Time need) {
    resources_[id].processor.join(port.now(), delivery, need, port.spec(delivery.worker).rules->has_one_core);
    note_use(port, id, delivery.worker);
    await_processor(port, id);
    port.on_computing(delivery);
  }

  /// Returns the processor time that it still needed.
  [[gnu::noinline]] Time stop_computing(auto port, ResourceId id, const Delivery& delivery) {
    const Time need = resources_[id].processor.leave(port.now(), delivery);
    note_use(port, id, delivery.worker);
    await_processor(port, id);
    return need;
  }

  void on_timer(auto port, ResourceId id) {
    if (!resources_[id].alarm.rings(port.now())) return;
    if (!is_cpu(id)) return admit(port, id, resources_[id].settings->kind == ResourceKind::Pool);
    while (Delivery* const done = resources_[id].processor.take_done(port.now())) {
      port.soon(port.now(), WorkDue{done, port.new_timer(*done)});
      note_use(port, id, done->worker);
    }
    await_processor(port, id);
  }

 private:
  struct Resource {
    const ResourceSettings* settings;
    Processor processor;
    Alarm alarm;
    std::uint32_t holders = 0;  // Of a lock, or of a pool's connections.
    std::uint32_t waiters = 0;  // Those in `waiting` that are not stale.
    Ring<WorkDue> waiting;
    Time refilled{};                           // When a rate will allow a whole burst again.
    std::vector<std::vector<bool>> connected;  // Of a pool: by worker and slot.

    [[nodiscard]] double call_nanoseconds() const { return 1e9 / settings->rate.value_or(1); }

    [[nodiscard]] Time next_call() const {
      return refilled -
             std::min(span_from_nanoseconds((settings->capacity - 1) * call_nanoseconds()), kLongestTime);
    }

    [[nodiscard]] bool is_connected(const Delivery& delivery) const {
      if (connected.empty()) return false;
      const std::vector<bool>& slots = connected[delivery.worker];
      return delivery.slot < slots.size() && slots[delivery.slot];
    }
  };

  static Reason when_full(const ResourceSettings& settings) {
    if (settings.kind == ResourceKind::Pool) return Reason::PoolFull;
    return settings.rate ? Reason::RateSpent : Reason::ResourceBusy;
  }

  static Reason obstacle_for(Time now, const Resource& resource, const Delivery& delivery) {
    const ResourceSettings& settings = *resource.settings;
    if (const Outage* outage = outage_at(settings, now); outage != nullptr && outage->down)
      return Reason::ResourceDown;
    const bool has_room = settings.rate
                              ? now >= resource.next_call()
                              : resource.holders < settings.capacity || resource.is_connected(delivery);
    return has_room ? Reason::None : when_full(settings);
  }

  void take(auto port, ResourceId id, Delivery& delivery) {
    Resource& resource = resources_[id];
    ++delivery.work.uses_held;
    if (resource.settings->rate) {
      resource.refilled =
          std::max(resource.refilled, port.now()) + span_from_nanoseconds(resource.call_nanoseconds());
    } else if (!is_cpu(id) && !resource.is_connected(delivery)) {
      ++resource.holders;
      if (!resource.connected.empty()) {
        std::vector<bool>& slots = resource.connected[delivery.worker];
        slots.resize(std::max<std::size_t>(slots.size(), delivery.slot + 1));
        slots[delivery.slot] = true;
      }
    }
    if (!is_cpu(id)) note_use(port, id, delivery.worker);
  }

  /// In order of arrival. After an outage, those that have a connection pass those that wait for one.
  void admit(auto port, ResourceId id, bool may_pass) {
    Resource& resource = resources_[id];
    for (std::size_t left = resource.waiting.size(); left > 0; --left) {
      const WorkDue step = resource.waiting.pop_front();
      if (is_stale(step)) continue;
      Delivery& next = *step.delivery;
      if (obstacle_for(port.now(), resource, next) == Reason::None) {
        --resource.waiters;
        next.work.is_waiting = next.work.is_overdue = false;
        take(port, id, next);
        port.note(FactKind::Unblocked, next, {.resource = id});
        port.soon(port.now(), WorkDue{&next, port.new_timer(next)});
      } else if (may_pass) {
        resource.waiting.push_back(step);
      } else {
        resource.waiting.push_front(step);
        break;
      }
    }
    await_room(port, id);
  }

  /// Sets the alarm if time alone can make room.
  void await_room(auto port, ResourceId id) {
    Resource& resource = resources_[id];
    // One that was frozen past its timeout has left the line, and gives up when it runs again.
    if (resource.waiters == 0 || resource.waiting.empty()) return;
    const Outage* const outage = outage_at(*resource.settings, port.now());
    if (outage != nullptr && outage->down) {
      port.set(resource.alarm, outage->to, ResourceDue{id});
    } else if (resource.settings->rate) {
      port.set(resource.alarm, std::max(resource.next_call(), port.now()), ResourceDue{id});
    }
  }

  void await_processor(auto port, ResourceId id) {
    Resource& resource = resources_[id];
    port.set(resource.alarm, resource.processor.next_done(), ResourceDue{id});
  }

  void note_use(auto port, ResourceId id, WorkerId worker = kNone) const {
    const Resource& resource = resources_[id];
    port.note(FactKind::ResourceUse,
              {.worker = worker,
               .resource = id,
               .ready = resource.waiters,
               .unacked = is_cpu(id) ? resource.processor.processes() : resource.holders});
  }

  std::vector<Resource> resources_;
  std::vector<ResourceId> pools_;
};

}  // namespace acksim::workload
