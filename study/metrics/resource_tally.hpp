#pragma once

#include <vector>

#include "models/protocol/fact.hpp"
#include "study/metrics/level.hpp"
#include "study/metrics/metric.hpp"

namespace acksim {

/// Works out how much of each resource was in use, and how long executions waited for it: in all, and
/// for each group of workers.
class ResourceTally {
 public:
  explicit ResourceTally(const Scenario& scenario);

  void reset();

  [[gnu::always_inline]] void note(const Fact& fact) {
    if (fact.kind == FactKind::ResourceUse)
      on_use(fact.resource, fact.worker, fact.time, fact.unacked, fact.ready);
  }

  void end_stretch(Time from, Time to, double* row);
  void finish(Time end, double* values);

 private:
  struct Resource {
    Level in_use;
    Level waiting;
    std::uint32_t users = 0;
    std::uint32_t waiters = 0;
  };

  struct Group {
    Level cores;
    Level waiting;
    std::vector<double> computing;  // Its processes, by CPU.
  };

  void on_use(ResourceId id, WorkerId worker, Time now, std::uint32_t users, std::uint32_t waiting);
  void share_cores(Time now);
  void write(Time length, auto read, double* values);

  const Scenario& scenario_;
  MetricLayout layout_;
  std::vector<Resource> resources_;
  std::vector<Group> groups_;  // Empty without resources.
};

}  // namespace acksim
