#include "study/report/timeline.hpp"

#include <algorithm>
#include <array>
#include <unordered_map>

#include <fmt/format.h>

#include "study/explain/explain.hpp"
#include "study/report/worker_recorder.hpp"
#include "study/simulation/simulation.hpp"

namespace acksim::report {
namespace {

constexpr std::size_t kMostWorkers = 24;
constexpr std::size_t kMostSlots = 72;  // Of all workers together.
constexpr std::size_t kMostQueues = 6;
constexpr std::size_t kMostLaterWindows = 4;
constexpr std::uint32_t kRoundsInFocus = 8;

/// Spares get no lanes beyond the last that ran something.
std::span<const WorkerName> workers_to_show(const Scenario& scenario, const RunResult& result) {
  const MetricLayout layout{scenario};
  auto count = static_cast<WorkerId>(scenario.workers.size());
  while (count > 0 && scenario.workers[count - 1].is_spare &&
         result.values[layout.of(count - 1, WorkerMetric::Busy)] == 0)
    --count;
  return std::span{scenario.workers}.first(count);
}

Timeline empty_lanes(const Scenario& scenario, const RunResult& result) {
  Timeline timeline{.end = result.ending.time, .focus = result.ending.time};
  const std::span<const WorkerName> workers = workers_to_show(scenario, result);
  std::size_t slots_left = kMostSlots;
  for (const WorkerName& worker : workers) {
    const std::int64_t concurrency = scenario.groups[worker.group].concurrency;
    const auto slots = static_cast<std::uint32_t>(std::min<std::int64_t>(concurrency, kMostSlots / 2));
    if (slots > slots_left || timeline.workers.size() == kMostWorkers) break;
    slots_left -= slots;
    timeline.workers.push_back({worker.name, concurrency, slots});
  }
  for (const auto& queue : scenario.queues) {
    if (timeline.queues.size() < kMostQueues) timeline.queues.push_back({queue.name});
  }
  timeline.workers_left_out = workers.size() - timeline.workers.size();
  timeline.queues_left_out = scenario.queues.size() - timeline.queues.size();
  return timeline;
}

/// Watches a run whose result it has been told beforehand.
class TimelineRecorder final : public Observer {
 public:
  TimelineRecorder(Timeline& timeline, const RunResult& result, Time warmup, std::size_t room)
      : timeline_(timeline),
        sights_(worth_explaining(result)),
        loops_(result.ending.stop == Stop::Loop),
        warmup_(warmup),
        // A run that will not fit gets short windows, which are quicker to read.
        excerpt_(timeline, will_fit(result, room) ? room : room / 4, room / (3 * kMostLaterWindows)),
        ready_(timeline.queues.size(), Level{timeline.end}),
        unacked_(ready_) {
    // What is held as a window closes is kept beyond its room.
    const std::size_t share = room / (8 * std::max<std::size_t>(timeline.workers.size(), 1));
    const std::size_t buffer_room = will_fit(result, room) ? room : std::max<std::size_t>(share, 10);
    for (WorkerId worker = 0; worker < timeline.workers.size(); ++worker) {
      workers_.emplace_back(worker, timeline.workers[worker], excerpt_, buffer_room, timeline.end);
    }
    for (const ChosenMessage& sight : sights_) timeline.notable.push_back(sight.message);
  }

  void note(const Fact& stated) override {
    Fact fact = stated;
    if (fact.kind == FactKind::Published && fact.parent != 0) parents_[fact.message] = fact.parent;
    if (const auto parent = parents_.find(fact.message); parent != parents_.end())
      fact.parent = parent->second;
    if (fact.kind == FactKind::Settled) parents_.erase(fact.message);
    note_message(fact);
    if (fact.queue < ready_.size()) note_queue(fact);
    if (fact.worker < workers_.size()) workers_[fact.worker].note(fact);
  }

  void finish() {
    for (WorkerRecorder& worker : workers_) worker.finish(timeline_.end);
    excerpt_.finish();
    timeline_.latency = latency_.points();
    timeline_.wait = wait_.points();
    for (std::size_t queue = 0; queue < ready_.size(); ++queue) {
      timeline_.queues[queue].ready = ready_[queue].finish(timeline_.end);
      timeline_.queues[queue].unacked = unacked_[queue].finish(timeline_.end);
    }
  }

 private:
  static bool will_fit(const RunResult& result, std::size_t room) {
    return 6 * result[Metric::Executions] + result[Metric::Published] <= static_cast<double>(room);
  }

  void note_message(const Fact& fact) {
    const bool counts = fact.first && fact.published >= warmup_;
    if (fact.kind == FactKind::Started && counts) wait_.add(fact.time - fact.published);
    if (fact.kind == FactKind::Ended && counts) latency_.add(fact.time - fact.published);
    if (fact.kind == FactKind::Started && loops_ && fact.execution == kRoundsInFocus) {
      timeline_.focus = std::min(timeline_.focus, fact.time);
    }
    if (fact.kind == FactKind::Settled) {
      const auto sight = std::ranges::find(sights_, fact.message, &ChosenMessage::message);
      if (sight == sights_.end() || timeline_.windows.size() > kMostLaterWindows) return;
      excerpt_.look_at(fact.message, fmt::format("message {} ({})", fact.message, sight->labels.front()),
                       fact.time);
    }
  }

  void note_queue(const Fact& fact) {
    if (fact.kind == FactKind::Depth) {
      ready_[fact.queue].set(fact.ready, fact.time);
      unacked_[fact.queue].set(fact.unacked, fact.time);
      excerpt_.add(Depth{fact.queue, fact.ready, fact.unacked, fact.time});
    } else if (fact.kind == FactKind::Requeued || fact.kind == FactKind::Dropped) {
      Item item =
          item_at(fact, fact.kind == FactKind::Dropped ? ItemKind::Dropped : ItemKind::Requeued, kNone);
      item.owner = fact.queue;
      excerpt_.add(item);
    }
  }

  Timeline& timeline_;
  std::vector<ChosenMessage> sights_;
  std::unordered_map<std::uint32_t, std::uint32_t> parents_;  // Of the messages that are under way.
  bool loops_;
  Time warmup_;
  Excerpt excerpt_;
  std::vector<WorkerRecorder> workers_;
  std::vector<Level> ready_;
  std::vector<Level> unacked_;
  Curve latency_;
  Curve wait_;
};

}  // namespace

bool is_about_worker(ItemKind kind) {
  return (kind >= ItemKind::Down && kind <= ItemKind::Disconnected) ||
         (kind >= ItemKind::Kill && kind <= ItemKind::Cont);
}

std::string_view name_of(ItemKind kind) {
  constexpr auto kNames = std::to_array<std::string_view>({"ok",
                                                           "retry",
                                                           "failed",
                                                           "timeout",
                                                           "killed",
                                                           "running",
                                                           "blocked",
                                                           "held",
                                                           "deferred",
                                                           "down",
                                                           "frozen",
                                                           "draining",
                                                           "disconnected",
                                                           "redelivery",
                                                           "commit",
                                                           "duplicate_commit",
                                                           "refused_commit",
                                                           "external",
                                                           "duplicate_external",
                                                           "ack",
                                                           "reject",
                                                           "ack_lost",
                                                           "kill",
                                                           "term",
                                                           "quit",
                                                           "stop",
                                                           "cont",
                                                           "requeued",
                                                           "dropped"});
  static_assert(kNames.size() == static_cast<std::size_t>(ItemKind::Dropped) + 1);
  return kNames.at(static_cast<std::size_t>(kind));
}

Timeline record_timeline(const Scenario& scenario, const RunResult& result, std::size_t room,
                         const std::function<void(Observer&)>& replay) {
  Timeline timeline = empty_lanes(scenario, result);
  TimelineRecorder recorder{timeline, result, scenario.warmup, room};
  replay(recorder);
  recorder.finish();
  return timeline;
}

Timeline record_timeline(const Scenario& scenario, const NotableRun& run, std::size_t room,
                         const std::atomic<bool>* interrupt) {
  return record_timeline(scenario, run.result, room, [&](Observer& observer) {
    Simulation{scenario, interrupt}.run(run.replication, observer);
  });
}

}  // namespace acksim::report
