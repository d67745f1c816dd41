#pragma once

#include <utility>
#include <vector>

#include "models/workload/lineage.hpp"
#include "study/theory/analysis.hpp"
#include "study/theory/journey.hpp"
#include "study/topology/supply.hpp"

namespace acksim::theory {

/// Reads on from a queue's name. How many of its messages then run at once has no formula.
inline constexpr const char* kKeepsGroupsInOrder =
    "hands out none of a message group while another is unacked";

/// The traffic of all tasks at one queue: a second, or in the whole batch.
struct Flow {
  double entries = 0;
  double executions = 0;
  Moments work;                                    // Of one execution.
  std::vector<std::pair<TaskId, double>> by_task;  // The executions. A task can stand more than once.

  /// The share of the executions that keep a place in the window of this group's workers.
  [[nodiscard]] double late_share(const WorkerRules& group) const;
};

/// What one worker spends on one execution, in seconds.
struct Service {
  double work = 0;        // As it would be measured: slowed, and with the job's overhead.
  double slot = 0;        // With the gap before the slot's next job.
  double round_trip = 0;  // From an ack until the message that replaces it can start.
  double held = 0;        // The least time for which it takes a place in the window.
  double transit = 0;     // From a publish to the start, on an idle worker.
  double queue = 0;       // Of the queue's own time.
  double loop = 0;  // Of the main process, which waits for each answer from a broker that it pulls from.
};

/// A scenario with its traffic equations solved: what the loads and the waits both start from.
struct Network {
  explicit Network(const Description& of);

  [[nodiscard]] Service service(std::uint32_t group, const Flow& flow) const;

  /// The workers that can take from the group's queues at one time.
  [[nodiscard]] double active_workers(std::uint32_t group) const;

  /// The seconds of one worker's whole capacity that an execution takes.
  [[nodiscard]] double cost(std::uint32_t group, const Flow& flow) const;

  /// Reads on from the group's name. Empty if `cost` holds for it.
  [[nodiscard]] std::string_view why_cost_is_unknown(std::uint32_t group) const;

  /// The flows of these queues as one.
  [[nodiscard]] Flow merged(const std::vector<QueueId>& queues) const;

  const Description& description;
  const Scenario& scenario;
  topology::Routes routes;
  workload::Lineage lineage{scenario};
  bool steady = false;
  std::vector<topology::Supply> supplies;        // By task.
  std::vector<bool> is_endless;                  // By task: it is published again and again without end.
  std::vector<double> rates;                     // By task: messages a second, or in the batch.
  std::vector<std::optional<Journey>> journeys;  // By task.
  std::vector<Flow> flows;                       // By queue; infinite where it cannot be told.
  std::vector<double> windows;  // By group: the most unacked messages of one worker; may be infinite.
};

/// Fills in the loads, the stability limit and what concerns the groups.
void add_loads(const Network& network, const std::vector<topology::Subsystem>& subsystems,
               Analysis& analysis);

/// Fills in the waits of the tasks. It needs the loads.
void add_waits(const Network& network, const std::vector<topology::Subsystem>& subsystems,
               Analysis& analysis);

}  // namespace acksim::theory
