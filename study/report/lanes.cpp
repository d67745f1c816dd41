#include "study/report/lanes.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

namespace acksim::report {
namespace {

constexpr std::size_t kMostWorkers = 24;
constexpr std::size_t kMostSlots = 72;  // Of all workers together.
constexpr std::size_t kMostQueues = 6;

/// The most eventful first. Among the quiet ones the groups take turns, so that each is seen.
void rank(std::vector<WorkerId>& workers, const Scenario& scenario, const RunResult& result,
          const Highlights& highlights) {
  const MetricLayout layout{scenario};
  std::vector<std::int64_t> turn(scenario.workers.size());
  std::vector<std::int64_t> in_group(scenario.groups.size());
  for (const WorkerId id : workers) turn[id] = in_group[scenario.workers[id].group]++;
  std::ranges::stable_sort(workers, std::greater{}, [&](WorkerId id) {
    const Highlights::Worker trouble =
        id < highlights.workers.size() ? highlights.workers[id] : Highlights::Worker{};
    const bool has_run = result.values[layout.of(id, WorkerMetric::Busy)] > 0;
    return std::tuple{trouble.has_fault, trouble.harms, has_run, -turn[id]};
  });
}

/// All but the spares that ran nothing, and the replicas that an autoscaler never brought up.
std::vector<WorkerId> workers_that_took_part(const Scenario& scenario, const RunResult& result) {
  const MetricLayout layout{scenario};
  std::vector<WorkerId> workers;
  for (WorkerId id = 0; id < scenario.workers.size(); ++id) {
    const WorkerName& worker = scenario.workers[id];
    const auto value = [&](WorkerMetric metric) { return result.values[layout.of(id, metric)]; };
    if (worker.is_spare && value(WorkerMetric::Busy) == 0) continue;
    if (scenario.groups[worker.group].autoscale && std::isnan(value(WorkerMetric::Utilization))) continue;
    workers.push_back(id);
  }
  return workers;
}

std::vector<WorkerId> those_that_fit(const Scenario& scenario, const std::vector<WorkerId>& workers) {
  std::vector<WorkerId> fitting;
  std::size_t slots_left = kMostSlots;
  for (const WorkerId worker : workers) {
    const std::uint32_t slots = slots_to_draw(scenario, worker);
    if (slots > slots_left || fitting.size() == kMostWorkers) continue;
    slots_left -= slots;
    fitting.push_back(worker);
  }
  std::ranges::sort(fitting);
  return fitting;
}

std::vector<QueueId> deepest_queues(const Scenario& scenario, const RunResult& result) {
  const MetricLayout layout{scenario};
  std::vector<QueueId> queues(scenario.queues.size());
  std::iota(queues.begin(), queues.end(), 0);
  std::ranges::stable_sort(queues, std::greater{}, [&](QueueId queue) {
    return result.values[layout.of(queue, QueueMetric::PeakReady)] +
           result.values[layout.of(queue, QueueMetric::PeakUnacked)];
  });
  queues.resize(std::min(queues.size(), kMostQueues));
  std::ranges::sort(queues);
  return queues;
}

}  // namespace

std::uint32_t slots_to_draw(const Scenario& scenario, WorkerId worker) {
  const std::int64_t concurrency = scenario.groups[scenario.workers[worker].group].concurrency;
  return static_cast<std::uint32_t>(std::min<std::int64_t>(concurrency, kMostSlots / 2));
}

Lanes choose_lanes(const Scenario& scenario, const RunResult& result, const Highlights& highlights) {
  std::vector<WorkerId> workers = workers_that_took_part(scenario, result);
  Lanes lanes{those_that_fit(scenario, workers), deepest_queues(scenario, result)};
  if (lanes.workers.size() == workers.size()) return lanes;
  rank(workers, scenario, result, highlights);
  lanes.workers = those_that_fit(scenario, workers);
  lanes.workers_left_out = workers.size() - lanes.workers.size();
  return lanes;
}

}  // namespace acksim::report
