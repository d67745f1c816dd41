#include "models/world/layout.hpp"

#include <algorithm>

namespace acksim {
namespace {

bool is_quorum(const Scenario& scenario, QueueId queue) {
  return scenario.queues[queue].type == rabbitmq::QueueType::Quorum;
}

bool has_quorum_queue(const Scenario& scenario, const WorkerGroup& group) {
  return std::ranges::any_of(group.queues, [&](QueueId queue) { return is_quorum(scenario, queue); });
}

bool has_quorum_queue(const Scenario& scenario) {
  return std::ranges::count(scenario.queues, rabbitmq::QueueType::Quorum, &rabbitmq::QueueSettings::type) > 0;
}

}  // namespace

const WorkerGroup* publishing_group(const Scenario& scenario, QueueId queue) {
  for (const WorkerGroup& group : scenario.groups) {
    if (std::ranges::count(group.queues, queue) > 0) return &group;
  }
  const auto celery = std::ranges::find(scenario.groups, WorkerKind::Celery, &WorkerGroup::kind);
  return celery != scenario.groups.end() ? &*celery : nullptr;
}

Time gap_before_fault(const Scenario& scenario, const Random& run, std::size_t fault, std::uint64_t index) {
  const auto& every = scenario.faults[fault].every;
  return every ? std::max(every->draw(index, run.keyed(~std::uint64_t{fault} - 2)), 1ns) : kNever;
}

CostProfile cost_profile(const Scenario& scenario, const WorkerGroup& group) {
  if (scenario.broker.kind == BrokerKind::Redis) return CostProfile::CeleryRedis;
  if (group.kind == WorkerKind::Celery) return celery::release_for(group.launch.version).costs;
  return has_quorum_queue(scenario, group) ? CostProfile::PlainQuorum : CostProfile::PlainClassic;
}

CostProfile cost_profile(const Scenario& scenario, QueueId queue) {
  if (scenario.broker.kind == BrokerKind::Redis) return CostProfile::CeleryRedis;
  const WorkerGroup* const group = publishing_group(scenario, queue);
  if (group != nullptr && group->kind == WorkerKind::Celery) return cost_profile(scenario, *group);
  return is_quorum(scenario, queue) ? CostProfile::PlainQuorum : CostProfile::PlainClassic;
}

bool delays_in_broker(const Scenario& scenario, QueueId queue) {
  if (scenario.queues[queue].exchange_type != rabbitmq::ExchangeType::Topic || !has_quorum_queue(scenario))
    return false;
  const WorkerGroup* const group = publishing_group(scenario, queue);
  return group != nullptr && group->kind == WorkerKind::Celery &&
         celery::release_for(group->launch.version).knows_quorum_queues;
}

celery::App celery_app(const Scenario& scenario, const WorkerGroup& group) {
  const bool is_redis = scenario.broker.kind == BrokerKind::Redis;
  celery::App app{.settings = &group.celery,
                  .launch = &group.launch,
                  .release = celery::release_for(group.launch.version),
                  .transport = {.is_pulled = is_redis,
                                .loop_delay = is_redis ? 0ms : 100ms,
                                .exits_slowly = is_redis,
                                .round_trip = 2 * scenario.broker.network_delay,
                                .has_quorum_queue = has_quorum_queue(scenario)}};
  app.tasks.reserve(scenario.tasks.size());
  for (const Task& task : scenario.tasks) app.tasks.emplace_back(task.options, group.celery, app.release);
  return app;
}

Layout::Layout(const Scenario& scenario) : first_workers_(scenario.groups.size() + 1) {
  workers_.reserve(scenario.workers.size());
  for (const WorkerName& worker : scenario.workers) {
    const WorkerGroup& group = scenario.groups[worker.group];
    const Costs& costs = costs_for(scenario, cost_profile(scenario, group));
    workers_.push_back({.id = static_cast<WorkerId>(workers_.size()),
                        .concurrency = static_cast<std::uint32_t>(group.concurrency),
                        .slowdown = group.slowdown,
                        .costs = &costs,
                        .queues = group.queues,
                        .is_slowed = group.slowdown != 1,
                        .job_overhead = costs.charge(Cost::JobOverhead)});
    ++first_workers_[worker.group + 1];
  }
  for (std::size_t group = 0; group < scenario.groups.size(); ++group) {
    first_workers_[group + 1] += first_workers_[group];
    const bool is_celery = scenario.groups[group].kind == WorkerKind::Celery;
    apps_.push_back(is_celery ? celery_app(scenario, scenario.groups[group]) : celery::App{});
  }
  for (QueueId queue = 0; queue < scenario.queues.size(); ++queue) {
    const Costs& costs = costs_for(scenario, cost_profile(scenario, queue));
    routes_.push_back({costs.charge(Cost::PublishToQueue), &costs, delays_in_broker(scenario, queue)});
  }
}

const Costs& Layout::costs_for(const Scenario& scenario, CostProfile profile) {
  std::optional<Costs>& costs = costs_[static_cast<std::size_t>(profile)];
  return costs ? *costs : costs.emplace(scenario.timing, profile);
}

}  // namespace acksim
