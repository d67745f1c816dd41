#include "study/report/timeline.hpp"

#include "models/settings/follow_ups.hpp"
#include "study/explain/explain.hpp"
#include "study/report/lanes.hpp"
#include "study/simulation/simulation.hpp"
#include "study/trace/timeline/recorder.hpp"

namespace acksim::report {
namespace {

Timeline empty_timeline(const Scenario& scenario, const RunResult& result, const Lanes& lanes) {
  Timeline timeline{.end = result.ending.time,
                    .focus = result.ending.time,
                    .workers_left_out = lanes.workers_left_out,
                    .queues_left_out = scenario.queues.size() - lanes.queues.size()};
  for (const WorkerId id : lanes.workers) {
    const WorkerName& worker = scenario.workers[id];
    timeline.workers.push_back(
        {worker.name, scenario.groups[worker.group].concurrency, slots_to_draw(scenario, id)});
  }
  for (const QueueId queue : lanes.queues) timeline.queues.push_back({scenario.queues[queue].name});
  return timeline;
}

struct Highlighter final : Observer {
  void note(const Fact& fact) override { tally.note(fact); }
  HighlightTally tally;
};

}  // namespace

Timeline record_timeline(const Scenario& scenario, const RunResult& result, const Highlights& highlights,
                         std::size_t room, const Replay& replay) {
  const Lanes lanes = choose_lanes(scenario, result, highlights);
  Timeline timeline = empty_timeline(scenario, result, lanes);
  timeline.harmed = highlights.harmed;
  timeline.has_more_harmed = highlights.has_more_harmed;
  TimelineRecorder::Plan plan{
      .room = room,
      .will_fit = 6 * result[Metric::Executions] + result[Metric::Published] <= static_cast<double>(room),
      .loops = result.ending.stop == Stop::Loop,
      .has_parents = workload::has_follow_ups(scenario),
      .warmup = scenario.warmup};
  for (ChosenMessage& notable : worth_explaining(result)) {
    timeline.notable.push_back(notable.message);
    plan.labels.push_back(std::move(notable.labels.front()));
  }
  TimelineRecorder recorder{timeline, lanes, std::move(plan)};
  replay(recorder);
  recorder.finish();
  return timeline;
}

Timeline record_timeline(const Scenario& scenario, const RunResult& result, std::size_t room,
                         const Replay& replay) {
  Highlighter highlighter;
  replay(highlighter);
  return record_timeline(scenario, result, highlighter.tally.found(), room, replay);
}

Timeline record_timeline(const Scenario& scenario, const NotableRun& run, std::size_t room,
                         const std::atomic<bool>* interrupt) {
  return record_timeline(scenario, run.result, run.result.highlights, room, [&](Observer& observer) {
    Simulation{scenario, interrupt}.watch(run.replication, observer);
  });
}

}  // namespace acksim::report
