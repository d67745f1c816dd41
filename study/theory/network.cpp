#include "study/theory/network.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "models/brokers/rabbitmq/settings.hpp"
#include "models/contract/description.hpp"
#include "models/contract/kinds.hpp"
#include "models/frameworks/celery/settings.hpp"
#include "models/frameworks/celery/wakes.hpp"
#include "study/topology/handling.hpp"

namespace acksim::theory {
namespace {

constexpr double kEndless = std::numeric_limits<double>::infinity();

/// From the first of these arrivals to the last.
double span_of(std::span<const topology::Supply> supplies) {
  double first = kEndless;
  double last = 0;
  for (const topology::Supply& supply : supplies) {
    if (supply.steps.empty()) continue;
    first = std::min(first, supply.steps.front().time);
    last = std::max(last, supply.steps.back().time);
  }
  return last - first;
}

/// So many listed times are a rate, and no longer a batch.
constexpr std::size_t kLongList = 100;

bool is_steady(std::span<const topology::Supply> supplies) {
  std::size_t steps = 0;
  for (const topology::Supply& supply : supplies) {
    if (supply.peak_rate > 0) return true;
    steps += supply.steps.size();
  }
  return steps >= kLongList && span_of(supplies) > 0;
}

/// The rate of the busiest stage, or the mean rate of listed times. A few of those say little about their own
/// span, so they count over that of all tasks.
double steady_rate(const Task& task, const topology::Supply& supply, double whole_span) {
  if (supply.peak_rate > 0) return supply.peak_rate;
  if (const double span = span_of({&supply, 1}); supply.steps.size() >= kLongList && span > 0)
    return supply.messages / span;
  const bool listed =
      std::ranges::count(task.arrivals, workload::ArrivalKind::At, &workload::ArrivalStage::kind) > 0;
  return listed && whole_span > 0 ? supply.messages / whole_span : 0;
}

/// Adds `times` the part to a flow whose means are still sums.
void pour(Flow& flow, const Flow& part, double times) {
  flow.entries += times * part.entries;
  if (part.executions == 0) return;
  const double executions = times * part.executions;
  flow.executions += executions;
  flow.late_by_task += executions * part.late_by_task;
  flow.left_to_worker += executions * part.left_to_worker;
  flow.work.mean += executions * part.work.mean;
  flow.work.square += executions * part.work.square;
}

Flow with_means(Flow flow) {
  if (flow.executions == 0) return flow;
  for (double* sum : {&flow.late_by_task, &flow.left_to_worker, &flow.work.mean, &flow.work.square})
    *sum /= flow.executions;
  return flow;
}

Flow flow_of(const Task& task, const Traffic& traffic) {
  const std::optional<bool> late = task.models.get<celery::TaskOptions>().acks_late;
  return with_means({traffic.entries, traffic.executions, late == true ? traffic.executions : 0,
                     late ? 0 : traffic.executions, traffic.work});
}

/// How long a slot is empty for each execution, while children that have run their share are replaced. The
/// time from one stall to the next is taken as exponential, and each stall ends on the pool's tick.
double recycling_of(const Scenario& scenario, const WorkerGroup& group, double slot, double replacement) {
  if (group.kind->key() != "celery" ||
      group.models.get<celery::Settings>().worker_max_tasks_per_child == kUnlimited)
    return 0;
  const auto tasks = static_cast<double>(group.models.get<celery::Settings>().worker_max_tasks_per_child);
  if (!scenario.timing.draws_biasing_races()) return replacement / tasks;
  const double tick = seconds(celery::kPoolTick);
  const double between_stalls = (tasks * slot + replacement) / (27.0 / 53);
  const double stall = tick / -std::expm1(-tick / between_stalls) - between_stalls;
  return (replacement + (27.0 / 53) * stall) / tasks;
}

}  // namespace

double Flow::late_share(const WorkerGroup& group) const {
  const double by_default = topology::acks_late(Task{}, group) ? 1 : 0;
  return group.kind->key() == "celery" ? late_by_task + left_to_worker * by_default : by_default;
}

Network::Network(const Scenario& of)
    : scenario(of), routes(topology::trace_routes(of)), flows(of.queues.size()) {
  for (const Task& task : scenario.tasks) supplies.push_back(topology::supply_of(task, scenario.until));
  steady = is_steady(supplies);
  const double span = span_of(supplies);
  for (TaskId task = 0; task < scenario.tasks.size(); ++task) {
    const double rate = rates.emplace_back(steady ? steady_rate(scenario.tasks[task], supplies[task], span)
                                                  : supplies[task].messages);
    const auto& journey = journeys.emplace_back(journey_of(scenario, routes, task, supplies[task].messages));
    if (rate == 0) continue;
    if (!journey) {
      for (const QueueId queue : routes.reached[task]) pour(flows[queue], {kUnknown, kEndless}, 1);
      continue;
    }
    for (const auto& [queue, traffic] : journey->traffic)
      pour(flows[queue], flow_of(scenario.tasks[task], traffic), rate);
  }
  for (Flow& flow : flows) flow = with_means(flow);

  for (std::uint32_t group = 0; group < scenario.groups.size(); ++group) {
    const std::int64_t window = topology::fillable_window(scenario, routes, group);
    windows.push_back(window == kUnlimited ? kEndless : static_cast<double>(window));
  }
}

Service Network::service(const WorkerGroup& group, const Flow& flow) const {
  const Description description{scenario};
  const Costs& costs =
      description.costs(description.groups[static_cast<std::size_t>(&group - scenario.groups.data())]);
  const double stated = flow.work.mean * group.slowdown;
  const auto cost = [&](Cost which, double sleep = 0) {
    return seconds(costs[which].after(from_seconds(sleep)));
  };
  const double delay = seconds(scenario.broker.network_delay);
  const double delivery = delay + cost(Cost::QueueToWorker) + cost(Cost::HandOver);

  Service service;
  service.work = stated + cost(Cost::JobOverhead, stated);
  service.slot = service.work + cost(Cost::JobGap, stated);
  service.slot += recycling_of(scenario, group, service.slot, cost(Cost::ChildRecycling));
  service.transit = cost(Cost::PublishToQueue) + delivery;
  service.round_trip = cost(Cost::AckToBroker, stated * flow.late_share(group)) + delay + delivery;
  if (scenario.broker.kind->key() == "redis") {
    // The loop waits for an ack before it pops, and for the entry as unacked before it hands a message over.
    const double call = 2 * delay;
    service.round_trip += 2 * call + cost(Cost::PopToBroker);
    service.transit += call;
    // An early ack overlaps the next pop. A late one begins during that pop half the time, half way through.
    const double pop = call + cost(Cost::PopToBroker) + cost(Cost::QueueToWorker);
    const double ack = call + cost(Cost::AckToBroker);
    service.loop = call + std::max(pop, ack) + flow.late_share(group) * ack / 4;
  }
  service.held = service.work * flow.late_share(group) + service.round_trip;
  service.queue = cost(Cost::QueueService);
  return service;
}

double Network::active_workers(std::uint32_t group) const {
  const WorkerGroup& settings = scenario.groups[group];
  double active = 0;
  for (const QueueId queue : settings.queues) {
    if (!scenario.queues[queue].models.get<rabbitmq::QueueOptions>().arguments.single_active_consumer)
      return static_cast<double>(topology::most_workers(settings));
    if (routes.is_consumed(queue) && routes.consumers[queue].front() == group) active = 1;
  }
  return active;
}

double Network::cost(std::uint32_t group, const Flow& flow) const {
  const WorkerGroup& settings = scenario.groups[group];
  const Service spent = service(settings, flow);
  return std::max(
      {spent.slot / static_cast<double>(settings.concurrency), spent.held / windows[group], spent.loop});
}

Flow Network::merged(const std::vector<QueueId>& queues) const {
  Flow all;
  for (const QueueId queue : topology::distinct(queues)) pour(all, flows[queue], 1);
  return with_means(all);
}

}  // namespace acksim::theory
