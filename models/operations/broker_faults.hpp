#pragma once

#include <vector>

#include "models/operations/supervisor.hpp"
#include "models/settings/broker_outages.hpp"

namespace acksim::operations {

/// Takes the broker down. A memory alarm concerns the publishers alone.
class BrokerFaults {
 public:
  struct LastSave {};
  struct Outage {};
  using Events = TypeList<LastSave, Outage>;

  explicit BrokerFaults(Supervisor& supervisor) : supervisor_(supervisor) {}

  [[gnu::noinline]] void start(auto port) {
    outages_ = broker_outages(port.description().scenario, port.run_draws());
    std::erase_if(outages_, [](const BrokerOutage& each) { return each.kind == BrokerFault::MemoryAlarm; });
    next_ = 0;
    await_next(port, 0s);
  }

  [[gnu::noinline]] void handle(auto port, LastSave /*event*/) { port.expect_broker_kill(); }

  [[gnu::noinline]] void handle(auto port, Outage /*event*/) {
    const BrokerOutage& outage = outages_[next_++];
    if (port.description().broker.refuses_clients_in(outage.kind)) supervisor_.refuse_all_until(outage.ends);
    port.take_broker_down(outage);
    await_next(port, outage.ends);
  }

 private:
  void await_next(auto port, Time started) {
    if (next_ == outages_.size()) return;
    const BrokerOutage& outage = outages_[next_];
    if (outage.kind == BrokerFault::Kill) {
      const Time period = port.description().broker.snapshot_every;
      const Time saved = started + std::max(outage.begins - started - 1ns, Time{}) / period * period;
      saved == started ? port.expect_broker_kill() : port.at(saved, LastSave{});
    }
    port.at(outage.begins, Outage{});
  }

  Supervisor& supervisor_;
  std::vector<BrokerOutage> outages_;
  std::size_t next_ = 0;
};

}  // namespace acksim::operations
