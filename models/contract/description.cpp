#include "models/contract/description.hpp"

#include <algorithm>
#include <cmath>

#include "models/contract/kinds.hpp"
#include "models/contract/worker_spec.hpp"

namespace acksim {

Time RetryRules::delay_after_exception(std::int64_t retries) const {
  if (!delays.empty()) {
    if (stays_in_process(retries)) return {};
    return delays[static_cast<std::size_t>(
        std::min<std::int64_t>(retries / (in_process + 1), std::ssize(delays) - 1))];
  }
  if (backoff == 0s) return delay;
  return std::min(longest_backoff, from_seconds(seconds(backoff) * std::exp2(retries)));
}

Time RetryRules::delay_after(const workload::Failure& failure, std::int64_t retries) const {
  if (failure.kind != workload::FailureKind::Retry) return delay_after_exception(retries);
  if (failure.countdown.empty()) return delay;
  const std::int64_t last = std::ssize(failure.countdown) - 1;
  return failure.countdown[static_cast<std::size_t>(std::min(retries, last))];
}

Description::Description(const Scenario& described) : scenario(described) {
  scenario.broker.kind->describe(*this);
  groups.reserve(scenario.groups.size());
  for (const WorkerGroup& group : scenario.groups) groups.push_back(group.kind->describe(*this, group));

  // A queue's publisher is taken to be like the first group that consumes it, or else the first that
  // publishes.
  const auto first = std::ranges::find_if(groups, &WorkerRules::publishes);
  for (QueueRules& queue : queues)
    queue.publisher = first == groups.end() ? kNone : static_cast<std::uint32_t>(first - groups.begin());
  for (auto group = static_cast<std::uint32_t>(groups.size()); group-- > 0;) {
    for (const QueueId queue : scenario.groups[group].queues) queues[queue].publisher = group;
  }
  for (QueueRules& queue : queues) {
    if (queue.publisher != kNone) scenario.groups[queue.publisher].kind->describe_publishing(*this, queue);
  }
  for (QueueId id = 0; id < queues.size(); ++id) {
    const std::uint32_t group = queues[id].publisher;
    queues[id].publish_patience = scenario.queues[id].publisher.retries_for.value_or(
        group == kNone ? 0s : groups[group].publish_patience);
  }

  const auto add_costs = [&](const CostProfile* profile) {
    if (std::ranges::none_of(costs_, [&](const auto& known) { return known.first == profile; }))
      costs_.emplace_front(
          profile, Costs{scenario.timing,
                         broker.client_costs != nullptr ? broker.client_costs->over(*profile) : *profile});
  };
  for (const QueueRules& queue : queues) add_costs(queue.cost_profile);
  for (const WorkerRules& group : groups) add_costs(group.cost_profile);
}

bool Description::refuses_window(std::uint32_t group, QueueId queue) const {
  return queues[queue].refuses_shared_window && groups[group].shares_window && groups[group].window > 0;
}

std::int64_t Description::window_on(std::uint32_t group, QueueId queue) const {
  const WorkerRules& rules = groups[group];
  if (!rules.acks) return kUnlimited;
  if (rules.window == 0) return queues[queue].widest_window;
  return rules.window * (rules.shares_window ? 1 : std::ranges::count(scenario.groups[group].queues, queue));
}

const Costs& Description::costs(const CostProfile* profile) const {
  return std::ranges::find_if(costs_, [&](const auto& known) { return known.first == profile; })->second;
}

std::vector<WorkerSpec> worker_specs(const Description& description) {
  std::vector<WorkerSpec> specs;
  specs.reserve(description.scenario.workers.size());
  for (const WorkerName& worker : description.scenario.workers) {
    const WorkerGroup& group = description.scenario.groups[worker.group];
    const WorkerRules& rules = description.groups[worker.group];
    const Costs& costs = description.costs(rules);
    specs.push_back({.id = static_cast<WorkerId>(specs.size()),
                     .group = worker.group,
                     .concurrency = static_cast<std::uint32_t>(group.concurrency),
                     .is_slowed = group.slowdown != 1,
                     .slowdown = group.slowdown,
                     .job_overhead = costs.charge(Cost::JobOverhead),
                     .costs = &costs,
                     .rules = &rules,
                     .queues = group.queues});
  }
  return specs;
}

}  // namespace acksim
