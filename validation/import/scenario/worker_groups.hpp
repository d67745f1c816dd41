#pragma once

#include <set>

#include "validation/import/scenario/registered_tasks.hpp"
#include "validation/import/scenario/workload.hpp"

namespace acksim::validation {

/// All that is known of the workers.
struct WorkerSources {
  const Fleet& fleet;
  const Measurements* trace;  // May be null.
  const Replay& replay;
  const RegisteredTasks& registered;
  const Answers& answers;
  bool celery;
};

struct WorkerGroups {
  Value table;  // The scenario's `workers`.
  WorkerNames names;
  std::set<std::string> queues;  // That are consumed or published to.
};

/// Workers that are alike form one group.
WorkerGroups worker_groups(const WorkerSources& sources, SystemFacts& facts);

}  // namespace acksim::validation
