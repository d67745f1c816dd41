#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "models/contract/kinds.hpp"
#include "study/theory/network.hpp"
#include "study/topology/handling.hpp"

namespace acksim::theory {
namespace {

/// The part of one queue's executions that one group does.
struct Portion {
  QueueId queue;
  std::uint32_t group;
  double whole_load;  // On the group, if it did them all.
  double share = 1;
};

/// Shifts each queue's executions toward its less loaded groups until nothing more is gained, as a broker
/// does once windows fill. Returns the load on each group.
std::vector<double> balance(std::vector<Portion>& portions, const Scenario& scenario) {
  constexpr std::size_t kMostSteps = 2'000'000;
  constexpr double kSettled = 1e-10;
  std::vector<double> loads(scenario.groups.size(), 1);
  std::vector<double> totals(scenario.queues.size());
  double change = 1;
  for (std::size_t steps = 0; steps < kMostSteps && change > kSettled; steps += portions.size()) {
    const auto pull = [&](const Portion& portion) {
      return portion.share / std::max(loads[portion.group], 1e-30);
    };
    for (const Portion& portion : portions) totals[portion.queue] = 0;
    for (const Portion& portion : portions) totals[portion.queue] += pull(portion);
    change = steps == 0 ? 1 : 0;
    for (Portion& portion : portions) {
      const double share = pull(portion) / totals[portion.queue];
      change = std::max(change, std::abs(share - portion.share));
      portion.share = share;
    }
    for (const Portion& portion : portions) loads[portion.group] = 0;
    for (const Portion& portion : portions) loads[portion.group] += portion.share * portion.whole_load;
  }
  return loads;
}

void limit(QueueTheory& queue, double load, std::string by) {
  constexpr double kRounding = 1 + 1e-6;
  if (!std::isnan(queue.load) && load <= queue.load * kRounding) return;
  queue.load = load;
  queue.limited_by = std::move(by);
}

std::string limit_name(const Network& network, std::uint32_t index, const Flow& flow) {
  const WorkerGroup& group = network.scenario.groups[index];
  const Service service = network.service(index, flow);
  const double in_window = service.held / network.windows[index];
  if (std::max(in_window, service.loop) <= 1.05 * service.slot / static_cast<double>(group.concurrency))
    return "workers." + group.name;
  if (service.loop <= in_window) return "the prefetch of workers." + group.name;
  return fmt::format("the round trips to {} of workers.{}", network.scenario.broker.kind->name(), group.name);
}

void add_workers_limits(const Network& network, const topology::Subsystem& subsystem, Analysis& analysis) {
  const Scenario& scenario = network.scenario;
  std::vector<Portion> portions;
  for (const QueueId queue : subsystem.queues) {
    const Flow& flow = network.flows[queue];
    for (const std::uint32_t group : network.routes.consumers[queue]) {
      const double workers = network.active_workers(group);
      if (flow.executions > 0 && workers > 0)
        portions.push_back({queue, group, flow.executions * network.cost(group, flow) / workers});
    }
  }
  if (portions.empty()) return;
  const std::vector<double> loads = balance(portions, scenario);

  for (const std::uint32_t group : subsystem.groups) analysis.groups[group].utilization = 0;
  for (const Portion& portion : portions) {
    const WorkerGroup& group = scenario.groups[portion.group];
    const Flow& flow = network.flows[portion.queue];
    QueueTheory& queue = analysis.queues[portion.queue];
    if (!(queue.load <= loads[portion.group])) {  // The queue can grow as long as any of its groups has room.
      queue.load = loads[portion.group];
      queue.limited_by = limit_name(network, portion.group, flow);
    }
    analysis.groups[portion.group].utilization +=
        portion.share * flow.executions * network.service(portion.group, flow).work /
        static_cast<double>(group.most_workers() * group.concurrency);
  }
}

/// The queue's own windows, where a worker has one for each queue, and the most that the broker delivers.
void add_queue_limits(const Network& network, QueueId queue, QueueTheory& theory) {
  const Scenario& scenario = network.scenario;
  const Flow& flow = network.flows[queue];
  double through_windows = 0;
  double all_places = 0;
  double queue_time = 0;
  for (const std::uint32_t index : network.routes.consumers[queue]) {
    const Service service = network.service(index, flow);
    const double places =
        network.active_workers(index) * static_cast<double>(network.description.window_on(index, queue));
    if (places > 0) through_windows += places / service.held;
    all_places += places;
    queue_time = service.queue;
  }
  limit(theory, flow.executions / through_windows, "the prefetch on queues." + scenario.queues[queue].name);
  limit(theory, flow.executions * queue_time, "the top rate of queues." + scenario.queues[queue].name);
  const QueueRules& rules = network.description.queues[queue];
  if (!rules.logs_answers || all_places < 2) return;
  // The acks of a whole window need two writes: those that miss one wait for the next.
  const double sync = seconds(network.description.costs(rules).of(Cost::LogSync));
  limit(theory, flow.executions * (queue_time + 2 * sync / all_places),
        "the log writes of queues." + scenario.queues[queue].name);
}

/// Rate limits and resources hold back every queue that their tasks come through.
void add_task_limits(const Network& network, Analysis& analysis) {
  const Scenario& scenario = network.scenario;
  const auto for_each_flow = [&](auto visit) {
    for (TaskId task = 0; task < scenario.tasks.size(); ++task) {
      if (!network.journeys[task] || network.rates[task] == 0) continue;
      for (const auto& [queue, traffic] : network.journeys[task]->traffic) {
        if (traffic.executions > 0 && !std::isnan(analysis.queues[queue].load)) visit(task, queue, traffic);
      }
    }
  };
  std::vector<double> resource_loads(scenario.resources.size());
  for_each_flow([&](TaskId id, QueueId queue, const Traffic& traffic) {
    const Task& task = scenario.tasks[id];
    double allowed = 0;
    double slowdown = 0;
    double workers = 0;
    for (const std::uint32_t group : network.routes.consumers[queue]) {
      const double active = network.active_workers(group);
      if (active > 0) allowed += active * topology::rate_limit_of(network.description.groups[group].task(id));
      slowdown += active * scenario.groups[group].slowdown;
      workers += active;
    }
    limit(analysis.queues[queue], network.rates[id] * traffic.executions / allowed,
          "the rate limit of tasks." + task.name);
    for (const workload::ResourceUse& use : task.uses) {
      const workload::ResourceSettings& resource = scenario.resources[use.resource];
      const double calls = use.share > 0 ? network.rates[id] * traffic.executions : 0;
      resource_loads[use.resource] += resource.rate ? calls / *resource.rate
                                                    : network.rates[id] * traffic.work.mean * use.share *
                                                          slowdown / workers / resource.capacity;
    }
  });
  for_each_flow([&](TaskId id, QueueId queue, const Traffic& /*traffic*/) {
    for (const workload::ResourceUse& use : scenario.tasks[id].uses) {
      limit(analysis.queues[queue], resource_loads[use.resource],
            "resources." + scenario.resources[use.resource].name);
    }
  });
}

/// Little's law on the window: every place in it is running, buffered or on its way.
void add_prefetch(const Network& network, std::uint32_t index, GroupTheory& theory) {
  const WorkerGroup& group = network.scenario.groups[index];
  const Flow flow = network.merged(group.queues);
  if (flow.executions == 0 || !std::isfinite(flow.executions)) return;
  const Service service = network.service(index, flow);
  if (service.slot == 0) return;
  const auto slots = static_cast<double>(group.concurrency);
  const double cost = network.cost(index, flow);
  theory.most_utilization = service.work / (slots * cost);
  if (const double window = network.windows[index]; std::isfinite(window)) {
    theory.buffer_wait = std::max(0.0, window * cost - service.held);
  }
  const WorkerRules& rules = network.description.groups[index];
  if (!rules.acks || rules.longest_answer_wait > 0s) return;
  constexpr double kRounding = 1e-9;
  const double places = service.held / service.slot * (rules.is_prefetch_per_slot ? 1 : slots);
  theory.least_prefetch = std::max(1.0, std::ceil(places - kRounding));
}

/// Empty if theory can tell how fast the subsystem's workers go.
std::string why_limit_is_unknown(const Network& network, const topology::Subsystem& subsystem) {
  const Scenario& scenario = network.scenario;
  for (const std::uint32_t group : subsystem.groups) {
    if (const std::string_view reason = network.why_cost_is_unknown(group); !reason.empty()) {
      return fmt::format("workers.{} {} (pool = {})", scenario.groups[group].name, reason,
                         network.description.groups[group].pool);
    }
  }
  for (const QueueId queue : subsystem.queues) {
    if (network.description.queues[queue].ordered_groups != kUnlimited && network.flows[queue].executions > 0)
      return fmt::format("queue {} {}", scenario.queues[queue].name, kKeepsGroupsInOrder);
  }
  return {};
}

/// Says why not.
bool has_known_limit(const Network& network, const topology::Subsystem& subsystem, Analysis& analysis) {
  const std::string reason = why_limit_is_unknown(network, subsystem);
  if (reason.empty()) return true;
  analysis.only_runs_tell_limit =
      std::ranges::all_of(network.flows, [](const Flow& flow) { return std::isfinite(flow.executions); });
  analysis.gaps.push_back(fmt::format("Theory gives no load or stability limit, because {}.", reason));
  return false;
}

}  // namespace

void add_loads(const Network& network, const std::vector<topology::Subsystem>& subsystems,
               Analysis& analysis) {
  bool bounded = true;
  for (const topology::Subsystem& subsystem : subsystems) {
    if (!std::isfinite(network.merged(subsystem.queues).executions) ||
        !has_known_limit(network, subsystem, analysis)) {
      bounded = false;
      continue;
    }
    add_workers_limits(network, subsystem, analysis);
    for (const QueueId queue : subsystem.queues) {
      if (network.flows[queue].executions > 0) add_queue_limits(network, queue, analysis.queues[queue]);
    }
    for (const std::uint32_t group : subsystem.groups) add_prefetch(network, group, analysis.groups[group]);
  }
  add_task_limits(network, analysis);

  double highest = 0;
  for (QueueId queue = 0; queue < analysis.queues.size(); ++queue) {
    analysis.queues[queue].entries = network.flows[queue].entries;
    if (!bounded || !(analysis.queues[queue].load > highest)) continue;
    highest = analysis.queues[queue].load;
    analysis.top_rate = analysis.messages / highest;
    analysis.bottleneck = analysis.queues[queue].limited_by;
  }

  // A batch has no rate of its own, and workers that cannot keep up do not get all their work.
  for (const topology::Subsystem& subsystem : subsystems) {
    double load = 1;
    for (const QueueId queue : subsystem.queues) load = std::fmax(load, analysis.queues[queue].load);
    for (const std::uint32_t group : subsystem.groups)
      analysis.groups[group].utilization /= network.steady ? load : highest;
  }
}

}  // namespace acksim::theory
