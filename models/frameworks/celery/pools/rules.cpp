#include "models/frameworks/celery/pools/rules.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "models/frameworks/celery/wakes.hpp"
#include "models/reading/input.hpp"

namespace acksim::celery {
namespace {

using reading::Input;

/// Celery's handler for it breaks off with an exception, at a place that depends on what is running.
void refuse_cold_shutdown(const Input& worker, const PoolTraits& pool, const Scenario& scenario,
                          std::uint32_t group) {
  const std::string cause = fmt::format("a cold shutdown of the {} pool is not modelled", pool.name);
  if (scenario.groups[group].models.get<Launch>().term_means_quit)
    worker.fail_at({"environment", "REMAP_SIGTERM"}, cause, "remove it");
  for (std::size_t index = 0; index < scenario.faults.size(); ++index) {
    const Fault& fault = scenario.faults[index];
    const std::uint32_t struck = scenario.group_struck_by(fault);
    if (fault.signal != Signal::Quit || (struck != kNone && struck != group)) continue;
    const Input faults = worker.root().require("faults", "[]");
    faults.item(index).fail_at({"signal"}, cause, "use TERM or KILL");
  }
}

void refuse_unanswered_limit(const Input& worker, const PoolTraits& pool, const Description& description,
                             std::uint32_t group) {
  const Scenario& scenario = description.scenario;
  for (TaskId id = 0; id < scenario.tasks.size(); ++id) {
    const TaskRules& task = description.groups[group].task(id);
    if (!scenario.groups[group].takes(scenario.tasks[id]) || !task.acks_late || task.time_limit == kNever ||
        task.verdict_on(TaskEnd::HardLimit).answer == Answer::Ack)
      continue;
    worker.fail_at({"settings", "task_acks_on_failure_or_timeout"},
                   fmt::format("without it the {} pool never answers for a task that passes its time limit, "
                               "which is not modelled",
                               pool.name),
                   "turn it on, or remove the time limit");
  }
}

/// How long an answer can wait for a loop that nothing but the worker's own timers wake.
Time longest_answer_wait(const PoolTraits& pool, const BrokerRules& broker, const WorkerGroup& group) {
  const auto& launch = group.models.get<Launch>();
  if (pool.has_children || (pool.blocks_loop && broker.is_pulled)) return {};
  if (pool.is_green) return std::max(kReadTimeout, broker.longest_fetch * std::ssize(group.queues));
  if (!launch.without_heartbeat) return kEventHeartbeat;
  return launch.without_gossip ? kLongestSleep : kPoolTick;
}

}  // namespace

void finish_pool(const Input& worker, const PoolTraits& pool, WorkerGroup& group) {
  const auto& launch = group.models.get<Launch>();
  if (pool.can_hold_up_loop() && launch.version < Version{5, 3}) {
    worker.fail_at(
        {"version"},
        fmt::format("before 5.3 a signal breaks into the tasks of the {} pool, which is not modelled",
                    pool.name),
        R"(use version = "5.3" or later)");
  }
  if (const auto& limits = launch.pool_autoscale) {
    if (!pool.has_children) {
      worker.fail_at({"pool_autoscale"}, fmt::format("it is not modelled for the {} pool", pool.name),
                     "remove it, and state the concurrency");
    }
    const std::int64_t most = std::max(limits->max, limits->min);
    if (worker.find("concurrency") && group.concurrency != most)
      worker.fail_at({"concurrency"}, "pool_autoscale decides how many children there are",
                     "remove it, or change pool_autoscale.max");
    group.concurrency = most;
  }
  if (pool.blocks_loop)
    group.models.edit<Settings>().worker_prefetch_multiplier *= std::exchange(group.concurrency, 1);
}

void check_pool(const Input& worker, const PoolTraits& pool, const Description& description,
                std::uint32_t group) {
  if (pool.has_children) return;
  refuse_cold_shutdown(worker, pool, description.scenario, group);
  refuse_unanswered_limit(worker, pool, description, group);
}

void describe_pool(const PoolTraits& pool, const BrokerRules& broker, const WorkerGroup& group,
                   WorkerRules& rules) {
  const auto& launch = group.models.get<Launch>();
  rules.pool = pool.name;
  rules.is_blocking = pool.blocks_loop;
  rules.has_children = pool.has_children;
  rules.is_cooperative = pool.is_green;
  rules.has_one_core = rules.runs_all_it_holds = !pool.has_children;
  rules.longest_answer_wait = longest_answer_wait(pool, broker, group);
  if (!pool.is_green) {
    rules.oversleeps_from = TimerBudget::kPerPass;
    rules.oversleep = TimerBudget::kOversleep;
  }
  rules.adds_slots = launch.pool_autoscale && launch.pool_autoscale->min < launch.pool_autoscale->max;
  if (launch.pool_autoscale)
    rules.window = std::min(launch.pool_autoscale->max, group.concurrency) * rules.prefetch;
  if (pool.has_children) return;

  rules.recycling = {};
  // Solo's order of callbacks, and whether a green worker's heartbeat comes before its timeout.
  rules.has_biasing_race =
      broker.is_pulled ? pool.is_green && rules.hears_peers : pool.blocks_loop && rules.window != 1;
  // Solo pops only between tasks.
  rules.fetches_only_for_free_slot |= pool.blocks_loop && broker.pops_singly();
  for (TaskRules& task : rules.tasks) {
    if (!pool.has_hard_limit) task.time_limit = kNever;
    if (!pool.has_soft_limit) task.soft_time_limit = kNever;
  }
}

}  // namespace acksim::celery
