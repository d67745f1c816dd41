#pragma once

#include <map>
#include <string>
#include <vector>

#include "validation/import/load/traced_run.hpp"
#include "validation/import/settings/system.hpp"

namespace acksim::validation {

/// How the workers of a trace came and went, on the scenario's clock.
struct Restarts {
  struct Stop {
    std::string worker;
    Time at{};
    bool is_kill = false;
  };
  std::vector<Stop> stops;
  std::map<std::string, Keys> keys;  // By worker: `start`, `restart_after` and `restarts`, where they apply.
};

Restarts find_restarts(const TracedRun& traced, std::span<const std::string> workers, bool are_prefork);

}  // namespace acksim::validation
