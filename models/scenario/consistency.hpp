#pragma once

#include "models/contract/description.hpp"
#include "models/reading/input.hpp"

// What no single key can tell. Once a table is read, `finish` fills the defaults that depend on other keys,
// and refuses what contradicts itself, what the real system refuses and what is not modelled.
namespace acksim::reading {

void finish(const Input& input, workload::ResourceSettings& resource);
void finish(const Input& input, workload::Outage& outage);
void finish(const Input& input, workload::Profile& profile);
void finish(const Input& input, ScalePolicy& policy);
void finish(const Input& input, Autoscaler& scaler);
void finish(const Input& input, workload::Failure& failure);
void finish(const Input& input, workload::Call& call);
void finish(const Input& input, Task& task);
void finish(const Input& input, workload::Workflow& workflow);
void finish(const Input& input, WorkerGroup& group);
void finish(const Input& input, Fault& fault);
void finish(const Input& input, Deploy& deploy);
void finish(const Input& input, Scenario& scenario);

template <class Other>
void finish(const Input& /*input*/, Other& /*other*/) {}

/// What only others publish needs neither `count` nor `arrivals`.
void settle_unstated_arrivals(const Input& root, Scenario& scenario);

void check_arrivals(const Input& input, const workload::Schedule& task);
void settle_schedules(const Input& root, Scenario& scenario);

void settle_uses(const Input& input, Task& task);

/// The spares and the back-off of the groups that run on Kubernetes.
void settle_pods(const Input& root, Scenario& scenario);

void check_workflows(const Input& root, const Description& description);

/// The queue of a table that lacks `key`.
QueueId only_queue(const Input& input, std::string_view key);

}  // namespace acksim::reading
