#pragma once

#include <map>
#include <string>
#include <vector>

#include "validation/import/import.hpp"
#include "validation/import/load/restarts.hpp"
#include "validation/import/settings/fleet.hpp"
#include "validation/import/settings/system.hpp"

namespace acksim::validation {

/// The load of a scenario that is made from measurements.
struct Replay {
  Keys root;  // Top-level keys: the tasks, and whatever goes with them.
  Restarts restarts;
  std::vector<std::string> queues;                                    // That its messages go to.
  std::map<std::string, std::vector<std::string>> queues_of_workers;  // That each was seen to serve.
  std::vector<SampleFile> samples;
  std::vector<std::string> notes;
};

/// Of the first run.
Replay replay_of(const Measurements& trace, const SystemFacts& facts, const Fleet& fleet, bool celery,
                 const ImportOptions& options);

}  // namespace acksim::validation
