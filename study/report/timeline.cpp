#include "study/report/timeline.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <unordered_map>

#include <fmt/format.h>

#include "study/explain/explain.hpp"
#include "study/report/lanes.hpp"
#include "study/report/worker_recorder.hpp"
#include "study/simulation/simulation.hpp"

namespace acksim::report {
namespace {

constexpr std::size_t kMostSightWindows = 4;  // For the first message of each notable kind.
constexpr std::size_t kMostHarmWindows = 6;   // For further ones that are lost or doubled.
constexpr std::size_t kMostHarmedListed = 1000;
constexpr std::uint32_t kRoundsInFocus = 8;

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

/// kNone for one that is not drawn.
std::uint32_t lane_among(const std::vector<std::uint32_t>& drawn, std::uint32_t id) {
  const auto found = std::ranges::lower_bound(drawn, id);
  return found != drawn.end() && *found == id ? static_cast<std::uint32_t>(found - drawn.begin()) : kNone;
}

std::size_t harm_windows_for(const RunResult& result) {
  const double harms =
      result[Metric::Lost] + result[Metric::DuplicateEffects] + result[Metric::DuplicateExternalEffects];
  return harms > 1 ? std::min(static_cast<std::size_t>(harms) - 1, kMostHarmWindows) : 0;
}

/// Watches a run whose result it has been told beforehand.
class TimelineRecorder final : public Observer {
 public:
  TimelineRecorder(Timeline& timeline, const Lanes& lanes, const RunResult& result, Time warmup,
                   std::size_t room)
      : timeline_(timeline),
        lanes_(lanes),
        sights_(worth_explaining(result)),
        loops_(result.ending.stop == Stop::Loop),
        warmup_(warmup),
        harm_windows_(harm_windows_for(result)),
        // A run that will not fit gets short windows, which are quicker to read.
        excerpt_(timeline, {.first = will_fit(result, room) ? room : room / 4,
                            .later = room / (3 * (kMostSightWindows + harm_windows_)),
                            .landmarks = room / 5}),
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
    fact.queue = lane_among(lanes_.queues, fact.queue);
    fact.worker = lane_among(lanes_.workers, fact.worker);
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
      timeline_.queues[queue].ready = ready_[queue].peaks(timeline_.end);
      timeline_.queues[queue].unacked = unacked_[queue].peaks(timeline_.end);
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
    const bool is_effect = fact.kind == FactKind::Committed || fact.kind == FactKind::ExternalEffect;
    if (is_effect && !fact.first) note_harm(fact, false);
    if (fact.kind != FactKind::Settled) return;
    if (fact.fate == Fate::Lost) note_harm(fact, true);
    const auto sight = std::ranges::find(sights_, fact.message, &ChosenMessage::message);
    if (sight != sights_.end()) look_at(fact, sight->labels.front(), sight_windows_);
  }

  void note_harm(const Fact& fact, bool is_lost) {
    if (listed_.contains({fact.message, is_lost})) return;
    if (timeline_.harmed.size() == kMostHarmedListed) {
      timeline_.has_more_harmed = true;
      return;
    }
    listed_.emplace(fact.message, is_lost);
    timeline_.harmed.push_back({fact.message, is_lost, fact.time});
    if (std::ranges::count(sights_, fact.message, &ChosenMessage::message) == 0)
      look_at(fact, is_lost ? "lost" : "duplicated", harm_windows_);
  }

  void look_at(const Fact& fact, std::string_view label, std::size_t& windows_left) {
    if (windows_left == 0 || excerpt_.is_open()) return;
    --windows_left;
    excerpt_.look_at(fact.message, fmt::format("message {} ({})", fact.message, label), fact.time);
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
  const Lanes& lanes_;
  std::vector<ChosenMessage> sights_;
  std::unordered_map<std::uint32_t, std::uint32_t> parents_;  // Of the messages that are under way.
  bool loops_;
  Time warmup_;
  std::set<std::pair<std::uint32_t, bool>> listed_;  // What is in `harmed`.
  std::size_t sight_windows_ = kMostSightWindows;    // Those that are left, as are the next.
  std::size_t harm_windows_;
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
  const Lanes lanes = choose_lanes(scenario, result, replay);
  Timeline timeline = empty_timeline(scenario, result, lanes);
  TimelineRecorder recorder{timeline, lanes, result, scenario.warmup, room};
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
