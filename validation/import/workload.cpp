#include "validation/import/workload.hpp"

namespace acksim::validation {

Value::Table worker_keys_of(const Measurements& trace, const Replay& /*replay*/,
                            const std::string& /*worker*/) {
  Value::Table keys{{"start", -5s}};  // It was past its first wakes when the trace began.
  if (!trace.celery_version.empty()) keys.push_back({"version", release_of(trace.celery_version)});
  return keys;
}

Value::Table workload_of(const Replay& replay, const WorkerNames& /*workers*/) {
  Value::Table keys;
  if (replay.rates_over) {
    keys.push_back({"until", std::chrono::ceil<std::chrono::seconds>(*replay.rates_over)});
    keys.push_back({"replications", 10});
  }
  // The trace's times hold these two costs already.
  keys.push_back({"timing", Value::table({{"publish_gap", 0s}, {"job_overhead", 0s}})});
  keys.push_back({"tasks", table_of(replay.tasks)});
  return keys;
}

}  // namespace acksim::validation
