#include "study/theory/shared_queues.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "models/contract/kinds.hpp"
#include "models/contract/phrases.hpp"
#include "study/topology/handling.hpp"

namespace acksim::theory {

using workload::ArrivalKind;

SharedQueues::SharedQueues(const Network& network, const topology::Subsystem& of, const Analysis& analysis)
    : subsystem(of),
      flow(network.merged(of.queues)),
      network_(network),
      description_(network.description),
      scenario_(network.scenario) {
  std::set<TaskId> visitors;
  for (const QueueId queue : subsystem.queues) {
    if (network.flows[queue].executions == 0) continue;
    queues.push_back(queue);
    load = std::fmax(load, analysis.queues[queue].load);
    visitors.insert(network.routes.visitors[queue].begin(), network.routes.visitors[queue].end());
  }
  tasks.assign(visitors.begin(), visitors.end());
}

std::string SharedQueues::name() const {
  std::vector<std::string_view> names;
  names.reserve(queues.size());
  for (const QueueId queue : queues) names.emplace_back(scenario_.queues[queue].name);
  return fmt::format("queue{} {}", names.size() == 1 ? "" : "s", fmt::join(names, ", "));
}

std::int64_t SharedQueues::max_length() const { return description_.queues[queues.front()].max_length; }

bool SharedQueues::is_poisson() const {
  return std::ranges::all_of(tasks, [&](TaskId task) { return network_.supplies[task].poisson; });
}

bool SharedQueues::is_exponential() const {
  const auto exponential = [&](TaskId task) {
    return scenario_.tasks[task].duration.kind() == Distribution::Kind::Exponential;
  };
  return std::ranges::all_of(tasks, exponential) && std::abs(work_variation() - 1) < 1e-9;
}

bool SharedQueues::repeats() const {
  double first = 0;
  for (const TaskId task : tasks) {
    for (const auto& [queue, traffic] : network_.journeys[task].value_or(Journey{}).traffic) {
      if (std::ranges::count(queues, queue) > 0) first += network_.rates[task] * traffic.first_publishes;
    }
  }
  return flow.executions > first * (1 + 1e-9);
}

double SharedQueues::work_variation() const {
  return std::max(0.0, flow.work.square / (flow.work.mean * flow.work.mean) - 1);
}

double SharedQueues::slowdown() const { return scenario_.groups[subsystem.groups.front()].slowdown; }

std::string SharedQueues::obstacle() const {
  for (const TaskId task : tasks) {
    if (const std::string_view what = task_obstacle(task); !what.empty()) {
      return fmt::format("task {} {}", scenario_.tasks[task].name, what);
    }
  }
  for (const std::uint32_t group : subsystem.groups) {
    if (const std::string_view what = group_obstacle(group); !what.empty()) {
      return fmt::format("workers.{} {}", scenario_.groups[group].name, what);
    }
  }
  for (const QueueId queue : queues) {
    if (const std::string what = queue_obstacle(queue); !what.empty()) {
      return fmt::format("queue {} {}", scenario_.queues[queue].name, what);
    }
  }
  if (!network_.steady && tasks.size() > 1) return "in a batch of several tasks it depends on their order";
  if (network_.steady && load >= 1 && max_length() == kUnlimited) {
    return "messages come at least as fast as they can be run: the backlog grows without bound";
  }
  if (flow.work.mean == 0) return "its work takes no time";
  return {};
}

std::string_view SharedQueues::task_obstacle(TaskId id) const {
  const Task& task = scenario_.tasks[id];
  const workload::ArrivalStage& stage = task.arrivals.front();
  if (network_.lineage.is_published_by_others(id))
    return "is a step of a workflow, or other tasks publish it";
  if (task.publishes_others()) return "publishes other tasks";
  if (task.lock) return "has a lock";
  if (!task.uses.empty()) return "also waits for a resource";
  if (task.expires) return "can expire";
  if (task.arrivals.size() > 1) return "arrives in stages, so it has no one steady state";
  if (stage.schedule) return "arrives by a schedule";
  if (stage.kind == ArrivalKind::At) return "arrives at listed times";
  if (network_.steady && stage.kind == ArrivalKind::Burst) return "arrives in a burst amid steady traffic";
  if (!task.priority.empty() && tasks.size() > 1) return "has priorities, which shift the wait between tasks";
  const auto limits = [&](std::uint32_t group) {
    return std::isfinite(topology::rate_limit_of(description_.groups[group].task(id)));
  };
  return std::ranges::any_of(subsystem.groups, limits) ? "has a rate limit" : "";
}

std::string_view SharedQueues::group_obstacle(std::uint32_t index) const {
  const WorkerGroup& group = scenario_.groups[index];
  if (group.autoscale) return "is autoscaled";
  if (const std::string_view reason = network_.why_cost_is_unknown(index); !reason.empty()) return reason;
  if (description_.groups[index].ack_batch > 1) return "acks in batches";
  if (description_.groups[index].consumer_priority !=
      description_.groups[subsystem.groups.front()].consumer_priority) {
    return "has a consumer priority of its own";
  }
  if (!network_.steady && group.start > 0s) return "starts late";
  const auto takes = [&](QueueId queue) {
    return std::ranges::binary_search(network_.routes.consumers[queue], index);
  };
  return std::ranges::all_of(queues, takes) ? "" : "takes from only some of the queues that its peers share";
}

std::string SharedQueues::queue_obstacle(QueueId queue) const {
  const QueueRules& rules = description_.queues[queue];
  if (rules.message_ttl != kNever) return "lets messages expire";
  if (rules.ordered_groups != kUnlimited) return kKeepsGroupsInOrder;
  if (rules.max_length == kUnlimited) return {};
  const std::string_view setting = scenario_.broker.kind->phrases().max_length;
  if (rules.refuses_down_to_percent < 100)
    return fmt::format("refuses messages until it is down to {}% of its {}", rules.refuses_down_to_percent,
                       setting);
  const bool simple = network_.steady && queues.size() == 1 && is_poisson() && is_exponential() && !repeats();
  return simple ? ""
                : fmt::format("has an {}, which theory covers only for Poisson arrivals and exponential work",
                              setting);
}

std::vector<std::string_view> SharedQueues::approximations(const Station& station,
                                                           const Service& service) const {
  const auto independent = [&](TaskId task) {
    const Distribution::Kind kind = scenario_.tasks[task].duration.kind();
    return kind != Distribution::Kind::List && kind != Distribution::Kind::Rotation;
  };
  const auto delayed = [&](TaskId task) { return scenario_.tasks[task].countdown.has_value(); };
  const auto approximation = [&](std::uint32_t group) {
    return scenario_.groups[group].kind->phrases().approximation;
  };
  std::vector<std::string_view> found;
  if (!is_poisson()) found.emplace_back("arrivals are not Poisson");
  const bool any_work_will_do = station.slots() == 1 && std::ranges::all_of(tasks, independent);
  if (!is_exponential() && !any_work_will_do) {
    found.emplace_back("the work is not exponential, and only its mean and variance are used");
  }
  if (repeats()) found.emplace_back("retries and dead letters are taken for new arrivals");
  if (std::ranges::any_of(tasks, delayed)) found.emplace_back("a countdown is taken to hold up nothing else");
  if (std::ranges::any_of(subsystem.groups,
                          [&](std::uint32_t group) { return description_.groups[group].poll_sleep > 0s; }))
    found.emplace_back("workers that poll are taken to wake at random");
  if (queues.size() > 1) found.emplace_back("the queues are taken as one");
  if (service.slot + service.round_trip + service.transit > flow.work.mean * slowdown()) {
    found.emplace_back("overheads and the network count as work");
  } else if (const auto group = std::ranges::find_if(
                 subsystem.groups, [&](std::uint32_t each) { return !approximation(each).empty(); });
             group != subsystem.groups.end()) {
    found.push_back(approximation(*group));
  }
  if (!scenario_.faults.empty() || !scenario_.deploys.empty())
    found.emplace_back("faults and deploys are left out");
  return found;
}

}  // namespace acksim::theory
