#include "study/simulation/simulation.hpp"

#include <algorithm>

#include "study/simulation/engine.hpp"

namespace acksim {
namespace {

bool has_random_draws(const Task& task) {
  const auto varies = [](const std::optional<Distribution>& time) { return time && time->is_random(); };
  const auto is_poisson = [](const workload::ArrivalStage& stage) {
    return stage.kind == workload::ArrivalKind::Poisson;
  };
  const auto is_by_chance = [](const workload::Failure& failure) {
    return failure.probability > 0 && failure.probability < 1;
  };
  const bool has_backoff_jitter =
      !task.options.autoretry_for.empty() && task.options.retry_backoff > 0 && task.options.retry_jitter;
  return task.duration.is_random() || varies(task.commit_at) || varies(task.countdown) ||
         varies(task.expires) || has_backoff_jitter || std::ranges::any_of(task.arrivals, is_poisson) ||
         std::ranges::any_of(task.failures, is_by_chance);
}

bool has_biasing_race(const Scenario& scenario, const WorkerGroup& group) {
  if (group.kind != WorkerKind::Celery) return false;
  return group.celery.worker_max_tasks_per_child != kUnlimited ||
         (scenario.broker.kind == BrokerKind::Redis && group.queues.size() > 1 &&
          group.transport.queue_order_strategy == redis::QueueOrder::Priority);
}

}  // namespace

struct Simulation::Engines {
  const Scenario* scenario;
  const std::atomic<bool>* interrupt;
  std::unique_ptr<Engine> fast;
  std::unique_ptr<Engine> observed;
  RunResult result;
};

Simulation::Simulation(const Scenario& scenario, const std::atomic<bool>* interrupt)
    : engines_(std::make_unique<Engines>(Engines{.scenario = &scenario, .interrupt = interrupt})) {}

Simulation::Simulation(Simulation&&) noexcept = default;
Simulation::~Simulation() = default;

const RunResult& Simulation::run(std::int64_t replication) {
  if (!engines_->fast) engines_->fast = fast_engine(*engines_->scenario, engines_->interrupt);
  engines_->fast->run(replication, nullptr, engines_->result);
  return engines_->result;
}

const RunResult& Simulation::run(std::int64_t replication, Observer& observer) {
  if (!engines_->observed) engines_->observed = observed_engine(*engines_->scenario, engines_->interrupt);
  engines_->observed->run(replication, &observer, engines_->result);
  return engines_->result;
}

bool is_random(const Scenario& scenario) {
  const auto is_random_fault = [](const Fault& fault) { return fault.every && fault.every->is_random(); };
  const auto races = [&](const WorkerGroup& group) { return has_biasing_race(scenario, group); };
  return scenario.timing.draws_everything() ||
         (scenario.timing.draws_biasing_races() && std::ranges::any_of(scenario.groups, races)) ||
         std::ranges::any_of(scenario.tasks, has_random_draws) ||
         std::ranges::any_of(scenario.faults, is_random_fault);
}

}  // namespace acksim
