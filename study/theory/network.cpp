#include "study/theory/network.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "study/topology/fan_out.hpp"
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

/// Adds the part `times` over. The moments of `flow` stay sums until `with_means` divides them.
void add_to(Flow& flow, const Flow& part, double times) {
  flow.entries += times * part.entries;
  if (part.executions == 0) return;
  const double executions = times * part.executions;
  flow.executions += executions;
  for (const auto& [task, count] : part.by_task) flow.by_task.emplace_back(task, times * count);
  flow.work.mean += executions * part.work.mean;
  flow.work.square += executions * part.work.square;
}

Flow with_means(Flow flow) {
  if (flow.executions == 0) return flow;
  flow.work.mean /= flow.executions;
  flow.work.square /= flow.executions;
  return flow;
}

Flow flow_of(TaskId task, const Traffic& traffic) {
  return with_means({traffic.entries, traffic.executions, traffic.work, {{task, traffic.executions}}});
}

/// The mean number of executions in a child's life; infinite if nothing ends it.
double tasks_per_child(const WorkerRules& rules, const Flow& flow) {
  const Recycling& recycling = rules.recycling;
  const double most =
      recycling.after_tasks == kUnlimited ? kEndless : static_cast<double>(recycling.after_tasks);
  if (recycling.after_growth == kUnlimited || flow.executions == 0) return most;
  double ends = 0;  // For each execution.
  for (const auto& [task, count] : flow.by_task) {
    const MemoryUse& use = rules.task(task).memory;
    const std::int64_t room = recycling.after_growth - use.footprint;
    if (room >= 0 && use.leak == 0) continue;
    const std::int64_t fitting = room < 0 ? 0 : room / use.leak;
    ends += count / flow.executions / static_cast<double>(fitting + 1);
  }
  return ends > 0 ? std::min(most, 1 / ends) : most;
}

/// How long a slot is empty for each execution, while children that have run their share are replaced. The
/// time from one stall to the next is taken as exponential, and each stall ends on the pool's tick or as a
/// sibling exits.
double recycling_of(const Scenario& scenario, const Recycling& recycling, double tasks, double siblings,
                    double slot, double replacement) {
  if (std::isinf(tasks)) return 0;
  if (!scenario.timing.draws_biasing_races()) return replacement / tasks;
  const double tick = seconds(recycling.tick);
  const double life = tasks * slot + replacement;
  const double chance = tasks < static_cast<double>(recycling.after_tasks) ? recycling.stall_chance_if_grown
                                                                           : recycling.stall_chance;
  const double between_stalls = life / chance;
  const double until_tick = tick / -std::expm1(-tick / between_stalls) - between_stalls;
  const double stall = 1 / (1 / until_tick + siblings / life);
  return (replacement + chance * stall) / tasks;
}

}  // namespace

double Flow::late_share(const WorkerRules& group) const {
  double late = 0;
  double all = 0;
  for (const auto& [task, count] : by_task) {
    all += count;
    if (group.task(task).acks_late) late += count;
  }
  return all > 0 ? late / all : 0;
}

Network::Network(const Description& of)
    : description(of), scenario(of.scenario), routes(topology::trace_routes(of)), flows(of.queues.size()) {
  // What a task publishes depends on how often it fails, which a first count of its messages has to tell.
  supplies = topology::fan_out(scenario).supplies;
  std::vector<topology::Prospects> prospects;
  for (TaskId task = 0; task < scenario.tasks.size(); ++task) {
    const auto& journey =
        journeys.emplace_back(journey_of(description, routes, task, supplies[task].messages));
    prospects.push_back(
        journey && supplies[task].messages > 0
            ? topology::Prospects{journey->succeeded, journey->executions(), journey->unstored}
            : topology::Prospects{});
  }
  topology::FanOut fan_out = topology::fan_out(scenario, prospects);
  supplies = std::move(fan_out.supplies);
  is_endless = std::move(fan_out.is_endless);
  steady = is_steady(supplies);
  const double span = span_of(supplies);
  for (TaskId task = 0; task < scenario.tasks.size(); ++task) {
    const double rate = rates.emplace_back(steady ? steady_rate(scenario.tasks[task], supplies[task], span)
                                                  : supplies[task].messages);
    if (is_endless[task]) journeys[task].reset();
    const std::optional<Journey>& journey = journeys[task];
    if (rate == 0) continue;
    if (!journey) {
      for (const QueueId queue : routes.reached[task]) add_to(flows[queue], {kUnknown, kEndless}, 1);
      continue;
    }
    for (const auto& [queue, traffic] : journey->traffic) add_to(flows[queue], flow_of(task, traffic), rate);
  }
  for (Flow& flow : flows) flow = with_means(flow);

  for (std::uint32_t group = 0; group < scenario.groups.size(); ++group) {
    const std::int64_t window = topology::fillable_window(description, routes, group);
    windows.push_back(window == kUnlimited ? kEndless : static_cast<double>(window));
  }
}

Service Network::service(std::uint32_t group, const Flow& flow) const {
  const WorkerRules& rules = description.groups[group];
  const Costs& costs = description.costs(rules);
  const double late_share = flow.late_share(rules);
  const double stated = flow.work.mean * scenario.groups[group].slowdown;
  const auto cost = [&](Cost which, double sleep = 0) {
    return seconds(costs[which].after(from_seconds(sleep)));
  };
  const double delay = seconds(scenario.broker.network_delay);
  const double delivery = delay + cost(Cost::QueueToWorker) + cost(Cost::HandOver);

  Service service;
  service.work = stated + cost(Cost::JobOverhead, stated);
  service.slot = service.work + cost(Cost::JobGap, stated);
  service.slot += recycling_of(scenario, rules.recycling, tasks_per_child(rules, flow),
                               static_cast<double>(scenario.groups[group].concurrency - 1), service.slot,
                               cost(Cost::ChildRecycling));
  service.transit = cost(Cost::PublishToQueue) + delivery;
  service.round_trip = cost(Cost::AckToBroker, stated * late_share) + delay + delivery;
  if (description.broker.is_pulled) {
    // The main process waits for the answer to each call. An ack is one, and comes before the next fetch.
    const FetchRules& fetch = description.broker.fetch;
    const double call = 2 * delay;
    const double before_start = static_cast<double>(fetch.calls_before_start) * call;
    const double ack = call + cost(Cost::AckToBroker);
    // Half the time that fetch finds the window still full, and waits for the next task's end or the tick.
    const double between_ends = service.slot / static_cast<double>(scenario.groups[group].concurrency);
    const double stall = std::min(seconds(fetch.tick) / 2, rules.window == 1 ? kEndless : between_ends) / 2;
    service.round_trip += call + before_start + cost(Cost::PopToBroker) + stall;
    service.transit += before_start;
    // An early ack overlaps a fetch. A late one begins during it half the time, half way through.
    const double pop = call + cost(Cost::PopToBroker) + cost(Cost::QueueToWorker);
    service.loop = before_start + (fetch.waits_for_each ? std::max(pop, ack) + late_share * ack / 4 : ack);
  }
  service.held = service.work * late_share + service.round_trip;
  service.queue = cost(Cost::QueueService);
  return service;
}

double Network::active_workers(std::uint32_t group) const {
  const WorkerGroup& settings = scenario.groups[group];
  double active = 0;
  for (const QueueId queue : settings.queues) {
    if (!description.queues[queue].has_single_active_consumer)
      return static_cast<double>(settings.most_workers());
    if (routes.is_consumed(queue) && routes.consumers[queue].front() == group) active = 1;
  }
  return active;
}

double Network::cost(std::uint32_t group, const Flow& flow) const {
  const WorkerGroup& settings = scenario.groups[group];
  const Service spent = service(group, flow);
  return std::max(
      {spent.slot / static_cast<double>(settings.concurrency), spent.held / windows[group], spent.loop});
}

std::string_view Network::why_cost_is_unknown(std::uint32_t group) const {
  const WorkerRules& rules = description.groups[group];
  const auto slots = static_cast<double>(scenario.groups[group].concurrency);
  if (rules.has_one_core && slots > 1 && topology::has_cpu(scenario))
    return "computes on one core for all its slots";
  // A loop that waits for a slot goes on as a task ends, and so sends its ack at once.
  if (rules.longest_answer_wait == 0s || rules.is_blocking ||
      (rules.is_cooperative && windows[group] > slots))
    return {};
  const Service spent = service(group, merged(scenario.groups[group].queues));
  return (spent.held + seconds(rules.longest_answer_wait)) / windows[group] > spent.slot / slots
             ? "can fill its window with acks that wait for its loop to wake"
             : "";
}

Flow Network::merged(const std::vector<QueueId>& queues) const {
  Flow all;
  for (const QueueId queue : topology::distinct(queues)) add_to(all, flows[queue], 1);
  return with_means(all);
}

}  // namespace acksim::theory
