#include "study/estimate/backlog.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numeric>
#include <set>
#include <span>

#include "models/contract/kinds.hpp"
#include "study/simulation/simulation.hpp"
#include "study/topology/fan_out.hpp"
#include "study/topology/part.hpp"
#include "study/topology/routes.hpp"

namespace acksim {
namespace {

/// The jobs that each slot should get, so that the start and the end of a run count for little.
constexpr double kRounds = 100;
constexpr double kLeastMessages = 4'000;
constexpr double kMostExecutions = 400'000;
constexpr std::int64_t kReplications = 5;
/// One run longer than this is precise enough by itself.
constexpr double kMostMessagesReplicated = 80'000;
/// A prefetch that gives this much of the throughput of an ample one hides the round trip.
constexpr double kNearlyAll = 0.99;

/// Takes out whatever would delay a message, or drop it or take it back for having waited.
void let_messages_wait(Scenario& scenario) {
  scenario.until = kNever;
  scenario.warmup = 0s;
  scenario.broker.kind->let_messages_wait(scenario);
  for (Task& task : scenario.tasks) {
    task.countdown = task.expires = std::nullopt;
    std::erase_if(task.failures, [](const workload::Failure& failure) { return failure.to != kNever; });
    for (workload::Failure& failure : task.failures) failure.countdown.clear();
  }
  for (workload::ResourceSettings& resource : scenario.resources) {
    const bool is_pool = resource.kind == workload::ResourceKind::Pool;
    resource = {resource.name, is_pool ? workload::ResourceKind::Lock : resource.kind, resource.capacity,
                resource.rate};
  }
  std::set<const FrameworkKind*> frameworks;
  for (WorkerGroup& group : scenario.groups) {
    group.start = -1s;
    if (frameworks.insert(group.kind).second) group.kind->let_messages_wait(scenario);
  }
}

/// These groups with about so many messages of these tasks, well mixed and all there at once.
Scenario backlogged(const Description& description, const theory::Analysis& analysis,
                    std::span<const TaskId> tasks, std::span<const std::uint32_t> groups,
                    std::int64_t most_of_group, double messages) {
  Scenario scenario = topology::part_of(description, tasks, groups, most_of_group);
  topology::cut_ties(scenario);
  let_messages_wait(scenario);
  double total = 0;
  for (const TaskId task : tasks) total += analysis.tasks[task].messages;
  for (std::size_t index = 0; index < tasks.size(); ++index) {
    const double share = analysis.tasks[tasks[index]].messages / total;
    Task& task = scenario.tasks[index];
    task.count = std::llround(share * messages);
    // A burst would come no faster than its publisher can send it.
    task.arrivals = {{.kind = workload::ArrivalKind::Every, .gap = share > 0 ? 1 / share : 1}};
  }
  return scenario;
}

/// Times each group until it runs out of work, less the unevenness with which its slots do so.
class Stopwatch final : public Observer {
 public:
  explicit Stopwatch(const Scenario& scenario) : scenario_(scenario), workers_(scenario.workers.size()) {}

  void note(const Fact& fact) override {
    if (fact.kind == FactKind::Started) {
      first_start_ = std::min(first_start_, fact.time);
      workers_[fact.worker] = {fact.time};
    } else if (fact.kind == FactKind::Ended) {
      workers_[fact.worker].work_after += seconds(fact.time - workers_[fact.worker].last_start);
    }
  }

  /// In seconds; NaN for a group that ran nothing.
  [[nodiscard]] std::vector<double> by_group() const {
    std::vector<double> times(scenario_.groups.size());
    std::vector<double> active(times.size());
    for (WorkerId id = 0; id < workers_.size(); ++id) {
      const auto& [last_start, work_after] = workers_[id];
      if (last_start == kNever) continue;
      const std::uint32_t group = scenario_.workers[id].group;
      times[group] += seconds(last_start - first_start_) +
                      work_after / static_cast<double>(scenario_.groups[group].concurrency);
      ++active[group];
    }
    for (std::size_t group = 0; group < times.size(); ++group) times[group] /= active[group];
    return times;
  }

 private:
  struct Worker {
    Time last_start = kNever;
    double work_after = 0;
  };

  const Scenario& scenario_;
  std::vector<Worker> workers_;
  Time first_start_ = kNever;
};

/// Enough for every slot and every task. NaN if a fifth of that is already too many.
double messages_to_time(const Scenario& scenario, const topology::Routes& routes,
                        const theory::Analysis& analysis) {
  double for_slots = 0;
  double entries = 0;
  std::vector<bool> published(scenario.queues.size());
  for (const std::vector<QueueId>& queues : routes.published) {
    for (const QueueId queue : queues) published[queue] = true;
  }
  for (const topology::Subsystem& subsystem : topology::find_subsystems(scenario, routes)) {
    double slots = 0;
    double own = 0;
    for (const std::uint32_t group : subsystem.groups)
      slots +=
          static_cast<double>(scenario.groups[group].most_workers() * scenario.groups[group].concurrency);
    for (const QueueId queue : subsystem.queues) own += analysis.queues[queue].entries;
    entries += own;
    if (own > 0 && std::ranges::any_of(subsystem.queues, [&](QueueId queue) { return published[queue]; }))
      for_slots = std::max(for_slots, kRounds * slots * analysis.messages / own);
  }
  double wanted = std::max(kLeastMessages, for_slots);
  for (const theory::TaskTheory& task : analysis.tasks) {
    if (task.messages > 0) wanted = std::max(wanted, kRounds * analysis.messages / task.messages);
  }
  const double allowed = kMostExecutions * std::min(1.0, analysis.messages / entries);
  return for_slots > 5 * allowed ? kNoSample : std::min(wanted, allowed);
}

/// A queue's own groups all have to finish. Without any, it is done when the first of those it shares is.
double time_of_queue(const Scenario& scenario, std::span<const std::uint32_t> groups,
                     std::span<const double> times) {
  double own = kNoSample;
  double shared = kNoSample;
  for (const std::uint32_t group : groups) {
    if (scenario.groups[group].queues.size() == 1) {
      own = std::fmax(own, times[group]);
    } else {
      shared = std::fmin(shared, times[group]);
    }
  }
  return std::isnan(own) ? shared : own;
}

void add_loads(const Description& description, const topology::Routes& routes,
               const theory::Analysis& analysis, const std::atomic<bool>* interrupt,
               BacklogFigures& figures) {
  const Scenario& whole = description.scenario;
  const double messages = std::isfinite(analysis.top_rate) || analysis.only_runs_tell_limit
                              ? messages_to_time(whole, routes, analysis)
                              : kNoSample;
  if (std::isnan(messages)) return;
  std::vector<TaskId> tasks(whole.tasks.size());
  std::vector<std::uint32_t> groups(whole.groups.size());
  std::iota(tasks.begin(), tasks.end(), 0);
  std::iota(groups.begin(), groups.end(), 0);
  const Scenario scenario = backlogged(description, analysis, tasks, groups, kUnlimited, messages);

  Simulation simulation{scenario, interrupt};
  std::vector<double> row(whole.queues.size() +
                          1);  // The seconds that a message takes of each queue, and in all.
  Tally tally{row.size()};
  const std::int64_t replications =
      is_random(scenario) && messages <= kMostMessagesReplicated ? kReplications : 1;
  for (std::int64_t replication = 1; replication <= replications; ++replication) {
    Stopwatch stopwatch{scenario};
    const RunResult& run = simulation.run(replication, stopwatch);
    if (run[Metric::Unfinished] > 0 || run.ending.stop > Stop::Stuck) return;
    std::vector<double> times = stopwatch.by_group();
    for (double& time : times) time /= run[Metric::Published];
    for (QueueId queue = 0; queue < whole.queues.size(); ++queue)
      row[queue] = time_of_queue(whole, routes.consumers[queue], times);
    row.back() = std::accumulate(times.begin(), times.end(), kNoSample,
                                 [](double most, double time) { return std::fmax(most, time); });
    tally.add(row);
  }

  const Estimate all = tally.estimate(whole.queues.size(), Unit::Seconds);
  figures.top_rate = {1 / all.mean, 1 / all.high, 1 / all.low};
  // A queue of dead letters has no backlog of its own: it only keeps step with those that feed it.
  for (const std::vector<QueueId>& queues : routes.published) {
    for (const QueueId queue : queues) {
      const Estimate each = tally.estimate(queue, Unit::Seconds);
      figures.loads[queue] = {each.mean * analysis.messages, each.low * analysis.messages,
                              each.high * analysis.messages};
    }
  }
}

/// The least prefetch that keeps one worker of the group busy, by bisection. All runs see the same draws.
double least_prefetch(const Description& description, const topology::Routes& routes,
                      const theory::Analysis& analysis, std::uint32_t index,
                      const std::atomic<bool>* interrupt) {
  const WorkerGroup& group = description.scenario.groups[index];
  const WorkerRules& rules = description.groups[index];
  const double guess = analysis.groups[index].least_prefetch + static_cast<double>(rules.ack_batch - 1);
  const double messages =
      kRounds *
      std::max(10.0, guess * static_cast<double>(rules.is_prefetch_per_slot ? group.concurrency : 1));
  if (std::isnan(guess) || messages > kMostExecutions) return kNoSample;
  std::vector<TaskId> tasks;
  for (const QueueId queue : group.queues)
    std::ranges::copy(routes.visitors[queue], std::back_inserter(tasks));
  Scenario scenario =
      backlogged(description, analysis, topology::distinct(std::move(tasks)), {&index, 1}, 1, messages);

  struct Pace {
    double executions;
    double time;
  };
  const auto pace_with = [&](std::int64_t prefetch) {
    group.kind->set_prefetch(scenario.groups.front(), prefetch);
    Stopwatch stopwatch{scenario};
    const double executions = Simulation{scenario, interrupt}.run(1, stopwatch)[Metric::Executions];
    return Pace{executions, stopwatch.by_group().front()};
  };
  std::int64_t too_few = 0;
  auto enough = static_cast<std::int64_t>(8 * guess);
  const Pace ample = pace_with(enough);
  if (!(ample.time > 0) || ample.executions < kRounds) return kNoSample;
  while (too_few + 1 < enough) {
    const std::int64_t middle = std::midpoint(too_few, enough);
    const Pace pace = pace_with(middle);
    // A worker whose ack batch never fills stops early, so a high rate alone proves nothing.
    const bool keeps_up = 2 * pace.executions > ample.executions &&
                          pace.executions / pace.time >= kNearlyAll * ample.executions / ample.time;
    (keeps_up ? enough : too_few) = middle;
  }
  return static_cast<double>(enough);
}

}  // namespace

BacklogFigures simulate_backlog(const Description& description, const theory::Analysis& analysis,
                                const std::atomic<bool>* interrupt) {
  const Scenario& scenario = description.scenario;
  const topology::Routes routes = topology::trace_routes(description);
  BacklogFigures figures{.loads = std::vector<Estimate>(scenario.queues.size())};
  add_loads(description, routes, analysis, interrupt, figures);
  for (std::uint32_t group = 0; group < scenario.groups.size(); ++group)
    figures.least_prefetches.push_back(least_prefetch(description, routes, analysis, group, interrupt));
  return figures;
}

}  // namespace acksim
