#pragma once

#include <algorithm>

#include "models/contract/broker.hpp"
#include "models/contract/connection.hpp"
#include "models/contract/port.hpp"

namespace acksim::operations {

/// All that the supervisor, faults, deploys and autoscalers may do to the rest of the world.
template <class World>
class OperationsPort : public Port<World> {
 public:
  using Port<World>::Port;

  [[nodiscard]] const Random& run_draws() const { return this->run().draws; }

  // A worker's processes.

  void expect(WorkerId id, Time ready, Time head_start) const {
    world().broker.expect(world().broker_port(), id, ready, head_start);
  }

  void start(WorkerId id, bool is_first_start, Time head_start) const {
    world().workers.with(id, [&](auto& worker) { worker.start(to_worker(), is_first_start, head_start); });
    world().follow_ups.schedulers.on_worker_ready(world().workload_port(), id, is_first_start);
    world().deployer.on_settled(*this, id);
    world().replicas.on_ready(*this, id);
  }

  void on_retired(WorkerId id) const { world().deployer.on_settled(*this, id); }

  void on_exit(WorkerId id) const {
    world().executor.on_process_gone(world().workload_port(), id, kNone);
    world().replicas.on_exit(*this, id);
  }

  /// It is given up while it boots.
  void abort_start(WorkerId id) const {
    world().broker.close(world().broker_port(), id, Reason::SocketClosed);
  }

  void kill(WorkerId id, Reason reason) const {
    world().workers.with(id, [&](auto& worker) { worker.die(to_worker(), reason); });
  }

  void ask_to_leave(WorkerId id, Signal signal, Target target, Reason reason) const {
    world().workers.with(id, [&](auto& worker) { worker.on_signal(to_worker(), signal, target, reason); });
  }

  void signal_child(WorkerId id, std::uint32_t slot, Signal signal) const {
    world().workers.with(id, [&](auto& worker) { worker.signal_child(to_worker(), slot, signal); });
  }

  void freeze_main(WorkerId id, bool is_frozen) const {
    world().workers.with(id, [&](auto& worker) { worker.set_frozen(to_worker(), is_frozen); });
    world().broker.set_frozen(world().broker_port(), id, is_frozen);
  }

  /// What came while its main process was stopped happens now.
  void resume_events(WorkerId id) const { world().resume_events(id); }

  void cut_connection(WorkerId id) const { world().broker.cut(world().broker_port(), id); }

  // The broker. The reader refuses these faults for one that is not fallible.

  void expect_broker_kill() const {
    if constexpr (FallibleBroker<decltype(world().broker), BrokerPort<World>>)
      world().broker.expect_kill(world().broker_port());
  }

  void take_broker_down(const BrokerOutage& outage) const {
    if constexpr (FallibleBroker<decltype(world().broker), BrokerPort<World>>)
      world().broker.go_down(world().broker_port(), outage);
  }

  // The work in its slots.

  [[nodiscard]] Delivery* delivery_in(WorkerId id, std::uint32_t slot) const {
    return world().workers.with(id, [&](const auto& worker) { return worker.delivery_in(slot); });
  }

  void freeze_slot(WorkerId id, std::uint32_t slot, bool is_frozen) const {
    Delivery* const delivery = delivery_in(id, slot);
    if (delivery == nullptr || !delivery->work.is_running) return;
    is_frozen ? world().executor.freeze(world().workload_port(), *delivery)
              : world().executor.thaw(world().workload_port(), *delivery);
  }

  void raise_in(Delivery& delivery) const { world().executor.raise(delivery); }

  /// Of the queues that a group consumes, together.
  [[nodiscard]] QueueDepth depth_for(std::uint32_t group) const {
    const std::vector<QueueId>& queues = this->description().scenario.groups[group].queues;
    QueueDepth total;
    for (auto queue = queues.begin(); queue != queues.end(); ++queue) {
      if (std::find(queues.begin(), queue, *queue) != queue) continue;
      const QueueDepth depth = world().broker.depth(*queue);
      total.ready += depth.ready;
      total.unacked += depth.unacked;
    }
    return total;
  }

 private:
  using Port<World>::world;

  [[nodiscard]] auto to_worker() const { return world().worker_port(); }
};

}  // namespace acksim::operations
