#include "study/simulation/simulation.hpp"

#include <algorithm>

#include "models/contract/description.hpp"
#include "study/simulation/engine.hpp"

namespace acksim {
namespace {

bool has_random_arrivals(const workload::Schedule& schedule) {
  return std::ranges::count(schedule.arrivals, workload::ArrivalKind::Poisson,
                            &workload::ArrivalStage::kind) > 0;
}

bool has_random_draws(const Task& task) {
  const auto varies = [](const std::optional<Distribution>& time) { return time && time->is_random(); };
  const auto is_by_chance = [](const auto& what) { return what.probability > 0 && what.probability < 1; };
  const auto is_drawn = [](const std::optional<workload::Keys>& keys) { return keys && keys->among > 1; };
  return task.duration.is_random() || varies(task.commit_at) || varies(task.countdown) ||
         varies(task.expires) || has_random_arrivals(task) || is_drawn(task.key) ||
         (task.lock && is_drawn(task.lock->key)) || std::ranges::any_of(task.publishes, is_by_chance) ||
         std::ranges::any_of(task.failures, is_by_chance);
}

bool draws_backoff(const TaskRules& task) {
  return task.retry.has_jitter && std::ranges::count(task.retry.catches, true) > 0;
}

bool draws_anything(const Description& description) {
  const Scenario& scenario = description.scenario;
  const auto draws_backoffs = [](const WorkerRules& group) {
    return std::ranges::any_of(group.tasks, draws_backoff);
  };
  const bool has_biasing_race = description.broker.has_biasing_race ||
                                std::ranges::any_of(description.groups, &WorkerRules::has_biasing_race);
  return scenario.timing.draws_everything() || (scenario.timing.draws_biasing_races() && has_biasing_race) ||
         std::ranges::any_of(description.groups, draws_backoffs) ||
         std::ranges::any_of(scenario.tasks, has_random_draws) ||
         std::ranges::any_of(scenario.workflows, has_random_arrivals) ||
         std::ranges::any_of(scenario.faults, &Fault::is_random);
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

const Ending& Simulation::watch(std::int64_t replication, Observer& observer) {
  if (!engines_->observed) engines_->observed = observed_engine(*engines_->scenario, engines_->interrupt);
  engines_->observed->watch(replication, observer, engines_->result.ending);
  return engines_->result.ending;
}

bool Simulation::is_random() {
  if (!engines_->fast) engines_->fast = fast_engine(*engines_->scenario, engines_->interrupt);
  return draws_anything(engines_->fast->description());
}

bool is_random(const Scenario& scenario) { return draws_anything(Description{scenario}); }

}  // namespace acksim
