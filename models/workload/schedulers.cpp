#include "models/workload/schedulers.hpp"

#include <algorithm>
#include <functional>
#include <queue>

namespace acksim::workload {
namespace {

bool has_embedded_scheduler(const Description& description) {
  return std::ranges::any_of(description.groups, &WorkerRules::runs_scheduler);
}

std::size_t schedulers_apart(const Description& description) {
  return static_cast<std::size_t>(
      description.scenario.beat.count.value_or(has_embedded_scheduler(description) ? 0 : 1));
}

/// Schedulers that start together.
struct SchedulerStart {
  Time time{};
  std::size_t count = 0;
};

std::vector<SchedulerStart> scheduler_starts(const Description& description) {
  const Scenario& scenario = description.scenario;
  std::vector<SchedulerStart> starts{{scenario.beat.start, schedulers_apart(description)}};
  for (std::size_t index = 0; index < scenario.groups.size(); ++index) {
    const WorkerGroup& group = scenario.groups[index];
    if (description.groups[index].runs_scheduler)
      starts.push_back({group.start.value_or(0s), static_cast<std::size_t>(group.count.value_or(1))});
  }
  std::erase_if(starts, [](const SchedulerStart& start) { return start.count == 0; });
  return starts;
}

/// Stops once there are `most`.
std::vector<Time> scheduled_times(const BeatSchedule& schedule, std::span<const SchedulerStart> starts,
                                  const Scenario& scenario, std::size_t most) {
  using Next = std::tuple<Time, const BeatEntry*, std::size_t>;
  std::priority_queue<Next, std::vector<Next>, std::greater<>> queue;
  for (const BeatEntry& entry : schedule.entries) {
    for (const auto& [time, count] : starts)
      queue.emplace(entry.first_after(time, scenario.beat), &entry, count);
  }
  const Time end = std::min(scenario.until, kLongestTime);
  std::vector<Time> times;
  while (!queue.empty() && times.size() < most) {
    const auto [due, entry, count] = queue.top();
    queue.pop();
    if (due >= end) break;
    times.insert(times.end(), std::min(count, most - times.size()), due);
    queue.emplace(entry->next_after(due, scenario.beat), entry, count);
  }
  // It keeps the run going to its end, as any endless stage does.
  if (times.size() < most) times.push_back(end + 1ms);
  return times;
}

}  // namespace

bool list_scheduled_times(Scenario& scenario, std::size_t most) {
  const Description description{scenario};
  const std::vector<SchedulerStart> starts = scheduler_starts(description);
  const bool is_live = has_embedded_scheduler(description) || schedulers_apart(description) != 1;
  std::size_t listed = 0;
  scenario.for_each_schedule([&](Schedule& schedule) {
    ArrivalStage& stage = schedule.arrivals.front();
    if (!stage.schedule || listed > most) return;
    stage.is_live = is_live;
    const auto wanted = std::min<std::int64_t>(schedule.count, static_cast<std::int64_t>(most - listed) + 1);
    stage.times = scheduled_times(*stage.schedule, starts, scenario, static_cast<std::size_t>(wanted));
    listed += stage.times.size();
  });
  return listed <= most;
}

Schedulers::Schedulers(const Description& description)
    : scenario_(description.scenario), apart_(schedulers_apart(description)) {
  const auto add = [&](const Schedule& schedule, TaskId task, WorkflowId workflow) {
    const ArrivalStage& stage = schedule.arrivals.front();
    if (!stage.is_live || schedule.count == 0) return;
    for (const BeatEntry& rule : stage.schedule->entries) entries_.push_back({&rule, sources_.size()});
    sources_.push_back({task, workflow, schedule.count});
  };
  for (TaskId id = 0; id < scenario_.tasks.size(); ++id) add(scenario_.tasks[id], id, kNone);
  for (WorkflowId id = 0; id < scenario_.workflows.size(); ++id) add(scenario_.workflows[id], kNone, id);
  timers_.resize(apart_ * entries_.size());
}

bool Schedulers::add_job(Entry& entry, Time now, const Families& families, Outbox& outbox) {
  Source& source = sources_[entry.source];
  if (source.messages == source.count) return false;
  if (++source.messages == source.count) --unfinished_;
  const Time period = entry.rule->period_of(now, scenario_.beat);
  if (std::exchange(entry.period, period) != period || !entry.record) {
    entry.index = source.jobs++;
    entry.record = std::make_shared<JobRecord>();
  }
  if (source.task != kNone) {
    outbox.push_back({Lineage::root_job(source.task, entry.index), Reason::Scheduled, entry.record});
  } else {
    families.start_run(
        {families.lineage().root_run(source.workflow, entry.index), Reason::Scheduled, entry.record}, outbox);
  }
  return true;
}

}  // namespace acksim::workload
