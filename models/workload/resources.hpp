#pragma once

#include <span>
#include <vector>

#include "models/contract/events.hpp"
#include "models/protocol/fact.hpp"
#include "models/settings/task.hpp"
#include "models/workload/processor.hpp"
#include "sim/alarm.hpp"
#include "sim/ring.hpp"

namespace acksim::workload {

/// The locks and processors that executions contend for. One that may go on gets a step at once.
template <class Port>
class Resources {
 public:
  Resources(Port& port, std::span<const ResourceSettings> settings) : port_(port) {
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
  bool acquire(ResourceId id, Delivery& delivery) {
    Resource& resource = resources_[id];
    if (is_cpu(id) || resource.holders < resource.settings->capacity) {
      ++resource.holders;
      delivery.work.holds_resource = true;
      return true;
    }
    resource.waiting.push_back(port_.timer_for(delivery, EventKind::WorkStep));
    port_.note(FactKind::Blocked, delivery, {.reason = Reason::ResourceBusy, .resource = id});
    return false;
  }

  [[gnu::noinline]] void release(ResourceId id, Delivery& delivery) {
    Resource& resource = resources_[id];
    delivery.work.holds_resource = false;
    --resource.holders;
    while (!resource.waiting.empty()) {
      const Event step = resource.waiting.pop_front();
      if (step.is_stale()) continue;
      auto& next = step.subject<Delivery>();
      acquire(id, next);
      port_.note(FactKind::Unblocked, next, {.resource = id});
      return port_.soon(port_.now(), step);
    }
  }

  void compute(ResourceId id, Delivery& delivery, Time need) {
    resources_[id].processor.join(port_.now(), delivery, need);
    set_alarm(id);
  }

  /// Returns the processor time that it still needed.
  [[gnu::noinline]] Time stop_computing(ResourceId id, const Delivery& delivery) {
    const Time need = resources_[id].processor.leave(port_.now(), delivery);
    set_alarm(id);
    return need;
  }

  void on_timer(ResourceId id) {
    if (!resources_[id].alarm.rings(port_.now())) return;
    while (Delivery* const done = resources_[id].processor.take_done(port_.now())) {
      port_.soon(port_.now(), port_.timer_for(*done, EventKind::WorkStep));
    }
    set_alarm(id);
  }

 private:
  struct Resource {
    const ResourceSettings* settings;
    Processor processor;
    Alarm alarm;
    std::uint32_t holders = 0;
    Ring<Event> waiting;
  };

  void set_alarm(ResourceId id) {
    Resource& resource = resources_[id];
    port_.set(resource.alarm, resource.processor.next_done(), Event{EventKind::ResourceTimer, id});
  }

  Port& port_;
  std::vector<Resource> resources_;
};

}  // namespace acksim::workload
