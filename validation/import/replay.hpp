#pragma once

#include <string>
#include <vector>

#include "validation/import/import.hpp"
#include "validation/import/system.hpp"

namespace acksim::validation {

/// The tasks of a scenario that replays a trace.
struct Replay {
  Keys tasks;
  std::optional<Time> rates_over;   // The length of the trace, if the tasks have rates.
  std::vector<std::string> queues;  // That its messages go to.
  std::map<std::string, std::vector<std::string>> queues_of_workers;  // That each was seen to serve.
  std::vector<SampleFile> samples;
  std::vector<std::string> notes;
};

/// Of the first run.
Replay replay_of(const Measurements& trace, const SystemFacts& facts, bool celery,
                 const ImportOptions& options);

}  // namespace acksim::validation
