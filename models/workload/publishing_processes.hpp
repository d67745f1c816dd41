#pragma once

#include <cstdint>
#include <utility>

#include <boost/container/flat_set.hpp>

#include "models/contract/worker_spec.hpp"

namespace acksim::workload {

/// The processes of workers that have published before. Each opens a connection for its first publish.
class PublishingProcesses {
 public:
  void reset() { connected_.clear(); }

  /// How long the process that runs this delivery takes to connect: 0 from the second time on.
  [[gnu::noinline]] Time connect(auto port, const Delivery& delivery) {
    const WorkerSpec& worker = port.spec(delivery.worker);
    // Where it costs nothing, the client is taken to publish on the connection that it has.
    if (worker.costs->of(Cost::FirstPublish) == 0s ||
        !connected_.emplace(delivery.worker, worker.rules->has_children ? delivery.slot : kNone).second)
      return {};
    return port.cost(*worker.costs, Cost::FirstPublish) + kRoundTrips * port.round_trip();
  }

  /// A child has ended, or with the slot kNone a whole worker.
  void forget(WorkerId worker, std::uint32_t slot) {
    connected_.erase(connected_.lower_bound({worker, slot == kNone ? 0 : slot}),
                     connected_.upper_bound({worker, slot}));
  }

 private:
  static constexpr int kRoundTrips = 10;

  boost::container::flat_set<std::pair<WorkerId, std::uint32_t>> connected_;
};

}  // namespace acksim::workload
