#pragma once

#include <span>
#include <vector>

#include "models/settings/scenario.hpp"

// A task's arrivals as a fluid: random gaps become their mean. Times are in seconds.
namespace acksim::topology {

/// At `time`, `lump` messages arrive at once, and the steady rate changes by `rate_change` a second.
struct Inflow {
  double time = 0;
  double lump = 0;
  double rate_change = 0;
};

struct Supply {
  std::vector<Inflow> steps;  // In order of time.
  double messages = 0;
  double peak_rate = 0;  // Of its steady stages.
  bool poisson = false;  // In some stage.
};

Supply supply_of(const workload::Schedule& task, Time until);

/// Messages that each bring `work` seconds of work.
struct Demand {
  const Supply* supply = nullptr;
  double work = 0;
};

/// The most seconds of work that are ever left to do, if `capacity` of them are done a second from `start`
/// on.
double peak_backlog(std::span<const Demand> demands, double capacity, double start);

}  // namespace acksim::topology
