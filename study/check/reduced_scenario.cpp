#include "study/check/reduced_scenario.hpp"

#include <algorithm>
#include <iterator>
#include <set>

#include "models/contract/kinds.hpp"
#include "models/scenario/writer.hpp"
#include "models/settings/spare_workers.hpp"
#include "sim/random.hpp"
#include "study/check/check.hpp"
#include "study/check/reduced_family.hpp"
#include "study/topology/handling.hpp"
#include "study/topology/part.hpp"
#include "study/topology/routes.hpp"

namespace acksim::check {
namespace {

using workload::ArrivalKind;
using workload::ArrivalStage;
using workload::Failure;

/// How many draws to look at for the longest job, which then lies near the 99.9th percentile.
constexpr std::int64_t kCandidates = 1000;

bool is_selective(const Failure& failure) { return strikes_by_chance(failure) || !failure.messages.empty(); }

/// `scenario` is a copy of the described one.
void make_workers_return(const Description& description, Scenario& scenario) {
  for (std::size_t index = 0; index < scenario.groups.size(); ++index) {
    WorkerGroup& group = scenario.groups[index];
    group.restarts = kUnlimited;
    // Otherwise every story would begin with the short pause of an event loop that has just started.
    if (description.groups[index].has_own_loop && !group.start) group.start = -1s;
    if (group.restart_after == kNever) group.restart_after = kDefaultRestartDelay;
    group.kind->make_reconnect(group, kDefaultRestartDelay);
  }
}

/// The shortest grace period that the scenario states; zero if it states none.
Time shortest_grace(const Scenario& scenario) {
  Time grace = kNever;
  for (const Fault& fault : scenario.faults) grace = std::min(grace, fault.grace);
  for (const Deploy& deploy : scenario.deploys) grace = std::min(grace, deploy.grace);
  for (const WorkerGroup& group : scenario.groups) {
    if (group.autoscale) grace = std::min(grace, group.autoscale->grace);
  }
  return grace == kNever ? 0s : grace;
}

/// The executions that the engine needs to recognize a loop, plus twice what the scenario's limits allow.
std::int64_t execution_limit_for(const Description& description) {
  const Scenario& scenario = description.scenario;
  constexpr std::int64_t kLeast = 300;
  constexpr std::int64_t kMost = 20'000;
  std::int64_t allowed = 0;
  const auto allow = [&](std::int64_t limit) {
    if (limit != kUnlimited) allowed = std::max(allowed, std::min(limit, kMost));
  };
  for (QueueId queue = 0; queue < scenario.queues.size(); ++queue) {
    allow(description.queues[queue].delivery_limit);
    if (description.queues[queue].message_ttl != kNever && topology::is_consumed(scenario, queue))
      allow(kMost);
  }
  for (const Task& task : scenario.tasks) {
    allow(task.expires || task.polls_chords || task.lock ? kMost : task.quarantine_after);
    for (const Failure& failure : task.failures) allow(std::min(failure.times, failure.while_retries_below));
  }
  for (const WorkerRules& group : description.groups) {
    for (const TaskRules& task : group.tasks) allow(task.retry.most);
  }
  return std::min(kLeast + 2 * allowed, kMost);
}

Time drawn(const Distribution& distribution, std::int64_t index) {
  const Time time = distribution.draw(static_cast<std::uint64_t>(index), Random{1});
  return distribution.is_random() && time > 10ms && time < kNever
             ? std::chrono::ceil<std::chrono::milliseconds>(time)
             : time;
}

template <class Value>
Value repeating(const std::vector<Value>& values, std::int64_t index) {
  return values[static_cast<std::size_t>(index) % values.size()];
}

/// The messages that stand for all: the longest job, the longest countdown, one for each queue, and the
/// first.
std::set<std::int64_t> representatives(const Task& task, std::int64_t wanted) {
  const std::int64_t candidates = std::clamp(size_of(task), wanted, kCandidates);
  std::set<std::int64_t> chosen;
  const auto choose = [&](std::int64_t index) {
    if (std::ssize(chosen) < wanted) chosen.insert(index);
  };
  const auto choose_longest = [&](const Distribution& times) {
    std::int64_t longest = 0;
    for (std::int64_t index = 1; index < candidates; ++index) {
      if (drawn(times, index) > drawn(times, longest)) longest = index;
    }
    choose(longest);
  };
  choose_longest(task.duration);
  if (task.countdown) choose_longest(*task.countdown);
  for (std::int64_t index = 0; index < candidates; ++index) {
    const auto same_queue = [&](std::int64_t other) {
      return repeating(task.queue, other) == repeating(task.queue, index);
    };
    if (std::ranges::none_of(chosen, same_queue)) choose(index);
  }
  for (std::int64_t index = 0; index < wanted; ++index) choose(index);
  return chosen;
}

template <class Pick>
auto values_at(const std::set<std::int64_t>& indices, Pick pick) {
  std::vector<decltype(pick(0))> values;
  values.reserve(indices.size());
  for (const std::int64_t index : indices) values.push_back(pick(index));
  if (std::ranges::count(values, values.front()) == std::ssize(values)) values.resize(1);
  return values;
}

void fix_times(Distribution& times, const std::set<std::int64_t>& indices) {
  std::vector<Time> values = values_at(indices, [&](std::int64_t index) { return drawn(times, index); });
  times = values.size() == 1 ? Distribution::fixed(values.front()) : Distribution::list(std::move(values));
}

Task cut_down(Task task, std::int64_t count, bool keeps_arrivals) {
  const std::set<std::int64_t> indices = representatives(task, count);
  fix_times(task.duration, indices);
  for (std::optional<Distribution>* times : {&task.commit_at, &task.countdown, &task.expires}) {
    if (*times) fix_times(**times, indices);
  }
  task.queue = values_at(indices, [&](std::int64_t index) { return repeating(task.queue, index); });
  if (!task.priority.empty()) {
    task.priority = values_at(indices, [&](std::int64_t index) { return repeating(task.priority, index); });
  }
  task.count = count;
  if (!keeps_arrivals) task.arrivals = {ArrivalStage{}};
  return task;
}

/// A failure that strikes only some messages gets one of its own, and the first message stays healthy.
Task cut_down_alone(const Task& whole, std::int64_t most, bool is_only_task) {
  const std::int64_t size = size_of(whole);
  if (is_only_task && size <= most && std::ranges::none_of(whole.failures, strikes_by_chance)) {
    return cut_down(whole, size, true);
  }
  const std::int64_t selective = std::ranges::count_if(whole.failures, is_selective);
  const std::int64_t count =
      std::min(std::max(std::min(size, most), selective + 1), CheckOptions::kMostMessagesOfTask);
  Task task = cut_down(whole, count, count == size);
  std::int64_t message = 1;
  for (Failure& failure : task.failures) {
    if (!is_selective(failure)) continue;
    if (strikes_by_chance(failure)) failure.times = 1;
    failure.probability = 1;
    failure.from = -kNever;
    failure.to = kNever;
    failure.messages = {++message};
  }
  std::erase_if(task.failures,
                [&](const Failure& failure) { return is_selective(failure) && failure.messages[0] > count; });
  return task;
}

/// The family without the failures that strike only some messages, and then with each of those in turn.
std::vector<Scenario> variants_of(Scenario family) {
  for (Task& task : family.tasks) {
    const std::int64_t count = task.count;
    task = cut_down(task, kMostOfOneCall, true);
    task.count = count;
  }
  std::vector<Scenario> variants{family};
  for (Task& task : variants.front().tasks) std::erase_if(task.failures, is_selective);
  for (TaskId task = 0; task < family.tasks.size(); ++task) {
    for (Failure failure : family.tasks[task].failures) {
      if (!is_selective(failure)) continue;
      if (strikes_by_chance(failure)) failure.times = 1;
      failure.probability = 1;
      failure.from = -kNever;
      failure.to = kNever;
      failure.messages.clear();
      Scenario variant = variants.front();
      variant.tasks[task].failures.insert(variant.tasks[task].failures.begin(), std::move(failure));
      variants.push_back(std::move(variant));
    }
  }
  return variants;
}

/// One or more for each task or workflow that arrives by itself, and leads to a task that is watched.
void add_families(const ReducedScenario& whole, const topology::Routes& routes, const CheckOptions& options,
                  std::vector<ReducedScenario>& reductions) {
  const Scenario& healthy = whole.scenario;
  const auto add = [&](const workload::Schedule& schedule, std::uint32_t root) {
    if (size_of(schedule) == 0) return;
    Scenario scenario = healthy;
    keep_one_family(scenario, root);
    const std::vector<TaskId> tasks = family_of(scenario, workload::Lineage{scenario}, root);
    if (std::ranges::none_of(tasks, [&](TaskId task) { return options.watches(healthy.tasks[task]); }))
      return;
    const Description description{scenario};
    for (Scenario& variant : variants_of(topology::part_of(
             description, tasks, groups_around(description, routes, tasks), kMostWorkersOfGroup)))
      reductions.push_back({std::move(variant), whole.faults, whole.least_grace, 0, true});
  };
  std::uint32_t root = 0;
  for (const Task& task : healthy.tasks) {
    if (task.publishes_others()) add(task, root);
    ++root;
  }
  for (const workload::Workflow& workflow : healthy.workflows) add(workflow, root++);
}

}  // namespace

bool strikes_by_chance(const Failure& failure) {
  return failure.probability < 1 || failure.from > -kNever || failure.to < kNever;
}

Scenario without_faults(Scenario scenario) {
  scenario.faults.clear();
  scenario.deploys.clear();
  for (workload::ResourceSettings& resource : scenario.resources) resource.outages.clear();
  std::erase_if(scenario.workers, [](const WorkerName& worker) { return worker.is_spare; });
  add_spare_workers(scenario);
  for (Task& task : scenario.tasks) {
    std::erase_if(task.failures, [](const Failure& failure) {
      return topology::is_crash(failure) || failure.probability == 0;
    });
  }
  return scenario;
}

std::int64_t size_of(const workload::Schedule& task) {
  std::int64_t size = 0;
  for (const ArrivalStage& stage : task.arrivals) {
    const std::int64_t count =
        stage.kind == ArrivalKind::At ? std::min(stage.count, std::ssize(stage.times)) : stage.count;
    if (count >= task.count - size) return task.count;
    size += count;
  }
  return size;
}

std::vector<std::uint32_t> groups_around(const Description& description, const topology::Routes& routes,
                                         std::span<const TaskId> tasks) {
  std::vector<std::uint32_t> groups;
  for (const TaskId task : tasks) {
    for (const QueueId queue : routes.reached[task])
      std::ranges::copy(routes.consumers[queue], std::back_inserter(groups));
  }
  if (description.groups.empty()) return groups;
  // The first group also decides how a task that nobody consumes is published.
  if (groups.empty()) groups.push_back(0);
  // A group can set the ack timeout of a queue that it does not consume.
  for (const TaskId task : tasks) {
    for (const QueueId queue : routes.reached[task]) {
      if (const std::uint32_t group = description.queues[queue].ack_timeout.set_by; group != kNone)
        groups.push_back(group);
    }
  }
  return topology::distinct(std::move(groups));
}

ReducedScenario healthy_copy(const Scenario& scenario, std::int64_t faults) {
  Scenario healthy = without_faults(scenario);
  healthy.replications = 1;
  healthy.until = kNever;
  healthy.forget_schedulers();
  healthy.warmup = 0s;
  healthy.timing.jitter = false;
  const Description description{scenario};
  make_workers_return(description, healthy);
  return {std::move(healthy), faults, shortest_grace(scenario), execution_limit_for(description)};
}

std::vector<ReducedScenario> reduce_scenario(const Scenario& scenario, const CheckOptions& options) {
  ReducedScenario whole = healthy_copy(scenario, options.faults);
  Scenario& healthy = whole.scenario;
  for (WorkerGroup& group : healthy.groups) group.concurrency = std::min(group.concurrency, kMostConcurrency);
  const Description description{healthy};
  const topology::Routes routes = topology::trace_routes(description);

  std::vector<ReducedScenario> reductions;
  const auto add = [&](std::span<const TaskId> tasks, std::int64_t depth) -> std::vector<Task>& {
    reductions.push_back({topology::part_of(description, tasks, groups_around(description, routes, tasks),
                                            kMostWorkersOfGroup),
                          depth, whole.least_grace});
    reductions.back().scenario.workflows.clear();
    return reductions.back().scenario.tasks;
  };
  add_families(whole, routes, options, reductions);
  std::vector<TaskId> tasks;
  for (TaskId task = 0; task < healthy.tasks.size(); ++task) {
    if (size_of(healthy.tasks[task]) > 0 && !healthy.tasks[task].publishes_others()) tasks.push_back(task);
  }
  const auto is_watched = [&](TaskId task) { return options.watches(healthy.tasks[task]); };
  for (const TaskId& id : tasks) {
    if (!is_watched(id)) continue;
    Task& task = add({&id, 1}, options.faults).front();
    task = cut_down_alone(task, options.messages, tasks.size() == 1);
  }
  if (tasks.size() > 1 && std::ranges::any_of(tasks, is_watched)) {
    const std::int64_t depth =
        tasks.size() > kMostTasksTogetherInDepth ? std::min<std::int64_t>(options.faults, 1) : options.faults;
    std::ranges::sort(tasks, {}, [&](TaskId task) { return std::pair{!is_watched(task), task}; });
    tasks.resize(std::min(tasks.size(), kMostTasksTogether));
    std::ranges::sort(tasks);
    for (Task& task : add(tasks, depth)) {
      std::erase_if(task.failures, is_selective);
      task = cut_down(task, 1, size_of(task) <= options.messages);
    }
  }
  for (ReducedScenario& reduced : reductions)
    reduced.most_executions = execution_limit_for(Description{reduced.scenario});
  return reductions;
}

std::string key_of(std::span<const ReducedScenario> reductions) {
  std::string key;
  for (const ReducedScenario& reduced : reductions)
    key += std::to_string(reduced.least_grace.count()) + '\n' + to_toml(reduced.scenario);
  return key;
}

}  // namespace acksim::check
