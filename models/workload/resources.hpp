#pragma once

#include <span>
#include <vector>

#include "models/settings/task.hpp"
#include "models/workload/port.hpp"
#include "models/workload/processor.hpp"
#include "sim/alarm.hpp"
#include "sim/ring.hpp"

namespace acksim::workload {

struct ComputingDone {
  ResourceId resource;
};

/// The locks and processors that executions contend for. One that may go on gets a step at once.
class Resources {
 public:
  explicit Resources(std::span<const ResourceSettings> settings) {
    for (const ResourceSettings& one : settings) resources_.push_back({&one, Processor{one.capacity}});
  }

  void reset() {
    for (Resource& resource : resources_) {
      resource.processor.reset();
      resource.alarm = {};
      resource.holders = 0;
      resource.waiting.clear();
    }
  }

  [[nodiscard]] bool is_cpu(ResourceId id) const {
    return resources_[id].settings->kind == ResourceKind::Cpu;
  }

  /// False if the execution has to wait.
  bool acquire(auto port, ResourceId id, Delivery& delivery) {
    Resource& resource = resources_[id];
    if (is_cpu(id) || resource.holders < resource.settings->capacity) {
      ++resource.holders;
      delivery.work.holds_resource = true;
      return true;
    }
    resource.waiting.push_back(WorkDue{&delivery, port.new_timer(delivery)});
    port.note(FactKind::Blocked, delivery, {.reason = Reason::ResourceBusy, .resource = id});
    return false;
  }

  [[gnu::noinline]] void release(auto port, ResourceId id, Delivery& delivery) {
    Resource& resource = resources_[id];
    delivery.work.holds_resource = false;
    --resource.holders;
    while (!resource.waiting.empty()) {
      const WorkDue step = resource.waiting.pop_front();
      if (is_stale(step)) continue;
      Delivery& next = *step.delivery;
      acquire(port, id, next);
      port.note(FactKind::Unblocked, next, {.resource = id});
      return port.soon(port.now(), step);
    }
  }

  void compute(auto port, ResourceId id, Delivery& delivery, Time need) {
    resources_[id].processor.join(port.now(), delivery, need, port.spec(delivery.worker).rules->has_one_core);
    set_alarm(port, id);
    port.on_computing(delivery);
  }

  /// Returns the processor time that it still needed.
  [[gnu::noinline]] Time stop_computing(auto port, ResourceId id, const Delivery& delivery) {
    const Time need = resources_[id].processor.leave(port.now(), delivery);
    set_alarm(port, id);
    return need;
  }

  void on_timer(auto port, ResourceId id) {
    if (!resources_[id].alarm.rings(port.now())) return;
    while (Delivery* const done = resources_[id].processor.take_done(port.now())) {
      port.soon(port.now(), WorkDue{done, port.new_timer(*done)});
    }
    set_alarm(port, id);
  }

 private:
  struct Resource {
    const ResourceSettings* settings;
    Processor processor;
    Alarm alarm;
    std::uint32_t holders = 0;
    Ring<WorkDue> waiting;
  };

  void set_alarm(auto port, ResourceId id) {
    Resource& resource = resources_[id];
    port.set(resource.alarm, resource.processor.next_done(), ComputingDone{id});
  }

  std::vector<Resource> resources_;
};

}  // namespace acksim::workload
