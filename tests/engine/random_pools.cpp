// Draws Celery's pools, `--autoscale` and memory into a random scenario.
#include <algorithm>

#include "models/contract/kinds.hpp"
#include "models/frameworks/celery/memory/rules.hpp"
#include "models/frameworks/celery/settings.hpp"
#include "tests/engine/random_scenario.hpp"

namespace acksim::testing {
namespace {

using celery::kMiB;

constexpr celery::PoolIndex kSolo{4};  // The last in the catalog.

/// It takes out what the reader refuses on such a pool.
void draw_other_pool(Scenario& scenario, WorkerGroup& group, Dice& dice) {
  auto& launch = group.models.edit<celery::Launch>();
  launch.pool = static_cast<celery::PoolIndex>(dice.count(1, 4));
  launch.version = std::max(launch.version, Version{5, 4});
  launch.term_means_quit = false;
  group.models.edit<celery::Settings>().task_acks_on_failure_or_timeout = true;
  if (launch.pool == kSolo) group.concurrency = 1;
  for (Fault& fault : scenario.faults) {
    if (fault.signal == Signal::Quit) fault.signal = Signal::Term;
    if (fault.target == Target::Child) fault.target = Target::Main;
  }
}

void draw_memory(WorkerGroup& group, Dice& dice) {
  auto& memory = group.models.edit<celery::WorkerMemory>();
  memory.per_child = 10 * kMiB;
  if (dice.sometimes(0.6)) memory.limit = dice.pick({100, 150, 400}) * kMiB;
  memory.kills = dice.pick({celery::MemoryVictim::Worker, celery::MemoryVictim::Process});
  if (dice.sometimes(0.5))
    group.models.edit<celery::Settings>().worker_max_memory_per_child = dice.pick({1, 60'000, 120'000});
}

}  // namespace

void draw_pools(Scenario& scenario, Dice& dice) {
  for (WorkerGroup& group : scenario.groups) {
    if (group.kind->key() != "celery") continue;
    if (dice.sometimes(0.6)) {
      draw_other_pool(scenario, group, dice);
    } else if (dice.sometimes(0.5)) {
      group.models.edit<celery::Launch>().pool_autoscale = {group.concurrency,
                                                            dice.count(0, group.concurrency)};
    }
    if (dice.sometimes(0.4)) draw_memory(group, dice);
  }
  for (Task& task : scenario.tasks) {
    task.models.edit<celery::TaskMemory>() = {.footprint = dice.pick({0, 0, 30, 80}) * kMiB,
                                              .leak = dice.pick({0, 0, 1, 15}) * kMiB,
                                              .held = dice.pick({0, 5}) * kMiB};
  }
}

}  // namespace acksim::testing
