#include "study/trace/timeline/recorder.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace acksim::report {
namespace {

constexpr std::size_t kMostSightWindows = 4;  // For the first message of each notable kind.
constexpr std::size_t kMostHarmWindows = 6;   // For further ones that are lost or doubled.
constexpr std::uint32_t kRoundsInFocus = 8;

std::vector<std::uint32_t> lanes_by_id(const std::vector<std::uint32_t>& drawn) {
  std::vector<std::uint32_t> lanes(drawn.empty() ? 0 : drawn.back() + 1, kNone);
  for (std::uint32_t lane = 0; lane < drawn.size(); ++lane) lanes[drawn[lane]] = lane;
  return lanes;
}

std::uint32_t lane_of(const std::vector<std::uint32_t>& lanes, std::uint32_t id) {
  return id < lanes.size() ? lanes[id] : kNone;
}

std::set<std::pair<std::uint32_t, bool>> further_harms(const Timeline& timeline) {
  std::set<std::pair<std::uint32_t, bool>> harms;
  for (const HarmedMessage& harmed : timeline.harmed) {
    if (std::ranges::count(timeline.notable, harmed.message) == 0)
      harms.emplace(harmed.message, harmed.is_lost);
  }
  return harms;
}

std::vector<std::uint32_t> messages_to_look_at(const Timeline& timeline) {
  std::vector<std::uint32_t> messages = timeline.notable;
  for (const HarmedMessage& harmed : timeline.harmed) messages.push_back(harmed.message);
  return messages;
}

}  // namespace

TimelineRecorder::TimelineRecorder(Timeline& timeline, const Lanes& lanes, Plan plan)
    : timeline_(timeline),
      plan_(std::move(plan)),
      lane_of_worker_(lanes_by_id(lanes.workers)),
      lane_of_queue_(lanes_by_id(lanes.queues)),
      harms_ahead_(further_harms(timeline)),
      sight_windows_(kMostSightWindows),
      harm_windows_(std::min(harms_ahead_.size(), kMostHarmWindows)),
      // So many messages more than fill the half of a window that leads up to its moment.
      spotlight_(messages_to_look_at(timeline), static_cast<std::uint32_t>(later_room())),
      // A run that will not fit gets short windows, which are quicker to read.
      excerpt_(timeline, {.first = plan_.will_fit ? plan_.room : plan_.room / 4,
                          .later = later_room(),
                          .landmarks = plan_.room / 5}),
      ready_(timeline.queues.size(), Level{timeline.end}),
      unacked_(ready_) {
  // What is held as a window closes is kept beyond its room.
  const std::size_t share = plan_.room / (8 * std::max<std::size_t>(timeline.workers.size(), 1));
  const std::size_t buffer_room = plan_.will_fit ? plan_.room : std::max<std::size_t>(share, 10);
  for (WorkerId lane = 0; lane < timeline.workers.size(); ++lane)
    workers_.emplace_back(lane, timeline.workers[lane], excerpt_, buffer_room, timeline.end);
}

std::size_t TimelineRecorder::later_room() const {
  return plan_.room / (3 * (kMostSightWindows + harm_windows_));
}

/// In the dark it needs only what makes the overview and the curves, and the spans that can reach into a
/// window.
Interest TimelineRecorder::interest() const {
  using enum FactKind;
  return spotlight_.interest(FactKinds::about_workers() |
                             FactKinds{Received, Deferred, Due, Forgotten, Started, Blocked, LockHeld,
                                       LockTaken, TurnedAway, Unblocked, Ended, Depth} |
                             (plan_.has_parents ? FactKinds{Published, Settled} : FactKinds{}));
}

void TimelineRecorder::note(const Fact& fact) {
  // About half of all the facts that it hears are depths.
  if (fact.kind != FactKind::Depth) return note_other(fact);
  const std::uint32_t lane = lane_of(lane_of_queue_, fact.queue);
  if (lane == kNone) return;
  ready_[lane].set(fact.ready, fact.time);
  unacked_[lane].set(fact.unacked, fact.time);
  excerpt_.add(Depth{lane, fact.ready, fact.unacked, fact.time});
}

[[gnu::noinline]] void TimelineRecorder::note_other(const Fact& fact) {
  if (fact.kind == FactKind::Published || fact.kind == FactKind::Settled) follow_light(fact);
  note_message(fact);
  plan_.has_parents ? note_with_parent(fact) : note_lanes(fact);
}

[[gnu::noinline]] void TimelineRecorder::note_with_parent(const Fact& fact) {
  if (fact.kind == FactKind::Published && fact.parent != 0) parents_[fact.message] = fact.parent;
  Fact with_parent = fact;
  if (const auto parent = parents_.find(fact.message); parent != parents_.end())
    with_parent.parent = parent->second;
  if (fact.kind == FactKind::Settled) parents_.erase(fact.message);
  note_lanes(with_parent);
}

void TimelineRecorder::finish() {
  for (WorkerRecorder& worker : workers_) worker.finish(timeline_.end);
  excerpt_.finish();
  timeline_.latency = latency_.points();
  timeline_.wait = wait_.points();
  for (std::size_t queue = 0; queue < ready_.size(); ++queue) {
    timeline_.queues[queue].ready = ready_[queue].peaks(timeline_.end);
    timeline_.queues[queue].unacked = unacked_[queue].peaks(timeline_.end);
  }
}

void TimelineRecorder::follow_light(const Fact& fact) {
  spotlight_.note(fact);
  if (fact.kind == FactKind::Published && !excerpt_.is_open()) spotlight_.go_out();
  excerpt_.expect_window(spotlight_.is_on(), fact.time);
}

inline void TimelineRecorder::note_lanes(const Fact& fact) {
  if (fact.kind == FactKind::Requeued || fact.kind == FactKind::Dropped) note_queue(fact);
  if (const std::uint32_t lane = lane_of(lane_of_worker_, fact.worker); lane != kNone)
    workers_[lane].note(fact);
}

void TimelineRecorder::note_message(const Fact& fact) {
  const bool counts = fact.first && fact.published >= plan_.warmup;
  if (fact.kind == FactKind::Started) {
    if (counts) wait_.add(fact.time - fact.published);
    if (plan_.loops && fact.execution == kRoundsInFocus)
      timeline_.focus = std::min(timeline_.focus, fact.time);
  } else if (fact.kind == FactKind::Ended) {
    if (counts) latency_.add(fact.time - fact.published);
  } else if (fact.kind == FactKind::Committed || fact.kind == FactKind::ExternalEffect) {
    if (!fact.first) note_harm(fact, false);
  } else if (fact.kind == FactKind::Settled) {
    if (fact.fate == Fate::Lost) note_harm(fact, true);
    const auto sight = static_cast<std::size_t>(std::ranges::find(timeline_.notable, fact.message) -
                                                timeline_.notable.begin());
    if (sight < plan_.labels.size()) look_at(fact, plan_.labels[sight], sight_windows_);
  }
}

void TimelineRecorder::note_harm(const Fact& fact, bool is_lost) {
  if (harms_ahead_.erase({fact.message, is_lost}) == 0) return;
  look_at(fact, is_lost ? "lost" : "duplicated", harm_windows_);
  if (harm_windows_ > 0) return;
  for (const auto& harm : std::exchange(harms_ahead_, {})) spotlight_.forget(harm.first);
}

void TimelineRecorder::look_at(const Fact& fact, std::string_view label, std::size_t& windows_left) {
  if (windows_left == 0 || excerpt_.is_open()) return;
  --windows_left;
  excerpt_.look_at(fact.message, fmt::format("message {} ({})", fact.message, label), fact.time);
}

[[gnu::noinline]] void TimelineRecorder::note_queue(const Fact& fact) {
  const ItemKind kind = fact.kind == FactKind::Dropped ? ItemKind::Dropped : ItemKind::Requeued;
  if (const std::uint32_t lane = lane_of(lane_of_queue_, fact.queue); lane != kNone)
    excerpt_.add(item_at(fact, kind, lane, kNone));
}

}  // namespace acksim::report
