#include "validation/import/scenario/workload.hpp"

namespace acksim::validation {

Value::Table worker_keys_of(const Measurements& trace, const Replay& replay, const std::string& worker) {
  const auto restarts = replay.restarts.keys.find(worker);
  Keys keys = restarts != replay.restarts.keys.end() ? restarts->second : Keys{};
  keys.emplace("start", -5s);  // It was past its first wakes when the trace began.
  if (!trace.celery_version.empty()) keys.emplace("version", release_of(trace.celery_version));
  return table_of(keys).entries();
}

Value::Table workload_of(const Replay& replay, const WorkerNames& workers) {
  Value::Table keys = table_of(replay.root).entries();
  Value::List faults;
  for (const auto& [worker, at, is_kill] : replay.restarts.stops) {
    const auto name = workers.find(worker);
    if (name == workers.end()) continue;  // The user has put other workers in the place of the real ones.
    Value::Table fault{{"worker", name->second}, {"at", at}, {"signal", is_kill ? "KILL" : "TERM"}};
    if (!is_kill) fault.push_back({"target", "main"});
    faults.push_back(Value::table(std::move(fault)));
  }
  if (!faults.empty()) keys.push_back({"faults", Value::list(std::move(faults))});
  return keys;
}

}  // namespace acksim::validation
