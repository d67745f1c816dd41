#include "models/settings/scenario.hpp"

#include <algorithm>

namespace acksim {

bool WorkerGroup::takes(const Task& task) const {
  return std::ranges::find_first_of(task.queue, queues) != task.queue.end() ||
         std::ranges::count(queues, task.retry_queue) > 0;
}

WorkerId Scenario::first_worker(std::uint32_t group) const {
  const auto is_before = [&](const WorkerName& worker) { return !worker.is_spare && worker.group < group; };
  return static_cast<WorkerId>(std::ranges::partition_point(workers, is_before) - workers.begin());
}

void Scenario::forget_schedulers() {
  for_each_schedule([](workload::Schedule& schedule) {
    workload::ArrivalStage& stage = schedule.arrivals.front();
    if (!stage.schedule) return;
    stage.schedule.reset();
    stage.is_live = false;
    if (schedule.count > std::ssize(stage.times)) schedule.count = kUnlimited;
  });
}

Time gap_before_fault(const Scenario& scenario, const Random& run, std::size_t fault, std::uint64_t index) {
  const auto& every = scenario.faults[fault].every;
  return every ? std::max(every->draw(index, run.keyed(~std::uint64_t{fault} - 2)), 1ns) : kNever;
}

}  // namespace acksim
