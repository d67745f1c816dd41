#include "models/theory/network.hpp"

#include <algorithm>
#include <cmath>

#include "models/topology/handling.hpp"
#include "models/world/layout.hpp"

namespace acksim::theory {
namespace {

constexpr double kEndless = std::numeric_limits<double>::infinity();

/// The rate of the busiest stage. A long list of times counts with its mean rate.
double steady_rate(const topology::Supply& supply) {
  constexpr std::size_t kLongList = 100;
  if (supply.peak_rate > 0 || supply.steps.size() < kLongList) return supply.peak_rate;
  const double span = supply.steps.back().time - supply.steps.front().time;
  return span > 0 ? supply.messages / span : 0;
}

/// Adds to a flow whose means are still sums.
void pour(Flow& flow, double entries, double executions, double late, const Moments& work) {
  flow.entries += entries;
  flow.executions += executions;
  flow.late_share += late;
  flow.work.mean += work.mean;
  flow.work.square += work.square;
}

void take_means(Flow& flow) {
  if (flow.executions == 0) return;
  flow.late_share /= flow.executions;
  flow.work = {flow.work.mean / flow.executions, flow.work.square / flow.executions};
}

}  // namespace

Network::Network(const Scenario& of)
    : scenario(of), routes(topology::trace_routes(of)), flows(of.queues.size()) {
  for (const Task& task : scenario.tasks) supplies.push_back(topology::supply_of(task, scenario.until));
  steady =
      std::ranges::any_of(supplies, [](const topology::Supply& supply) { return steady_rate(supply) > 0; });

  for (TaskId task = 0; task < scenario.tasks.size(); ++task) {
    const double rate = rates.emplace_back(steady ? steady_rate(supplies[task]) : supplies[task].messages);
    const auto& journey = journeys.emplace_back(journey_of(scenario, routes, task, supplies[task].messages));
    if (rate == 0) continue;
    if (!journey) {
      for (const QueueId queue : routes.reached[task]) pour(flows[queue], kEndless, kEndless, 0, {});
      continue;
    }
    for (const auto& [queue, traffic] : journey->traffic) {
      const bool late = std::ranges::any_of(routes.consumers[queue], [&](std::uint32_t group) {
        return topology::acks_late(scenario.tasks[task], scenario.groups[group]);
      });
      pour(flows[queue], rate * traffic.entries, rate * traffic.executions,
           late ? rate * traffic.executions : 0, {rate * traffic.work.mean, rate * traffic.work.square});
    }
  }
  for (Flow& flow : flows) take_means(flow);
}

Service Network::service(const WorkerGroup& group, const Flow& flow) const {
  const Costs costs{scenario.timing, cost_profile(scenario, group)};
  const double stated = flow.work.mean * group.slowdown;
  const auto cost = [&](Cost which, double sleep = 0) {
    return seconds(costs[which].after(from_seconds(sleep)));
  };
  const double delay = seconds(scenario.broker.network_delay);
  const double delivery = delay + cost(Cost::QueueToWorker) + cost(Cost::HandOver);

  Service service;
  service.work = stated + cost(Cost::JobOverhead, stated);
  service.slot = service.work + cost(Cost::JobGap, stated);
  service.round_trip = cost(Cost::AckToBroker, stated * flow.late_share) + delay + delivery;
  if (scenario.broker.kind == BrokerKind::Redis) {
    service.round_trip += 2 * delay + cost(Cost::PopToRedis);  // The ack is answered before the pop goes out.
  }
  service.held = service.work * flow.late_share + service.round_trip;
  service.transit = cost(Cost::PublishToQueue) + delivery;
  service.queue = cost(Cost::QueueService);
  return service;
}

double Network::active_workers(std::uint32_t group) const {
  const WorkerGroup& settings = scenario.groups[group];
  double active = 0;
  for (const QueueId queue : settings.queues) {
    if (!scenario.queues[queue].arguments.single_active_consumer)
      return static_cast<double>(topology::most_workers(settings));
    if (routes.is_consumed(queue) && routes.consumers[queue].front() == group) active = 1;
  }
  return active;
}

double Network::window(std::uint32_t group) const {
  const std::int64_t window = topology::fillable_window(scenario, routes, group);
  return window == kUnlimited ? kEndless : static_cast<double>(window);
}

double Network::cost(std::uint32_t group, const Flow& flow) const {
  const WorkerGroup& settings = scenario.groups[group];
  const Service spent = service(settings, flow);
  return std::max(spent.slot / static_cast<double>(settings.concurrency), spent.held / window(group));
}

Flow Network::merged(const std::vector<QueueId>& queues) const {
  Flow all;
  for (const QueueId queue : topology::distinct(queues)) {
    const Flow& flow = flows[queue];
    pour(all, flow.entries, flow.executions, flow.executions * flow.late_share,
         {flow.executions * flow.work.mean, flow.executions * flow.work.square});
  }
  take_means(all);
  return all;
}

}  // namespace acksim::theory
