#include "study/explain/record.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include <boost/container_hash/hash.hpp>

#include "models/contract/kinds.hpp"
#include "study/topology/handling.hpp"

namespace acksim::explain {
namespace {

// Retries are told at greater length than redeliveries, because their delays differ from round to round.
constexpr std::uint32_t kRoundsInFull = 2;
constexpr std::uint32_t kRetryRoundsInFull = 5;
constexpr std::size_t kMostRounds = 16;
constexpr std::size_t kMostEvents = 400;

std::size_t shape_of(std::span<const RecordedFact> round) {
  std::size_t shape = 0;
  for (const RecordedFact& event : round) {
    // Rounds that differ only in their waits, or in the order of the ack and the stored state, are the same.
    using enum FactKind;
    const FactKind kind = event.fact.kind;
    if (kind == Stored || kind == Acked || kind == Deferred || kind == Due) continue;
    boost::hash_combine(shape, kind);
    boost::hash_combine(shape, event.fact.reason);
    boost::hash_combine(shape, kind != Started && event.fact.first);
  }
  return shape;
}

bool runs_on_celery(const Scenario& scenario, QueueId queue) {
  using topology::is_celery;
  const auto consumer = std::ranges::find_if(
      scenario.groups, [&](const WorkerGroup& group) { return topology::consumes(group, queue); });
  return consumer != scenario.groups.end() ? is_celery(*consumer)
                                           : std::ranges::any_of(scenario.groups, is_celery);
}

void count_down(std::uint32_t& count) { count -= count > 0 ? 1 : 0; }

auto is_popped_by(WorkerId worker) {
  return [worker](const Record::HeldCopy& hold) { return hold.delivery == 0 && hold.worker == worker; };
}

}  // namespace

void Record::note(const Fact& fact, const Surroundings& surroundings) {
  if (fact.kind == FactKind::PointReached) return;
  const std::uint32_t skipped = fact.kind == FactKind::Delivered ? close_round() : 0;
  track_broker(fact);
  track_worker(fact);
  RecordedFact event = describe(fact, surroundings);
  event.skipped = skipped;
  keep(event);
  std::erase_if(holds_, [](const HeldCopy& hold) { return !hold.unacked && !hold.held && !hold.running; });
}

void Record::track_broker(const Fact& fact) {
  using enum FactKind;
  if (fact.kind == Published || fact.kind == Enqueued || fact.kind == Requeued) queue_ = fact.queue;
  switch (fact.kind) {
    case Published:
      if (runs_on_celery(*scenario_, fact.queue)) views_.state = TaskState::Pending;
      break;
    case Delayed: ++views_.delayed; break;
    case Requeued:
      if (fact.reason != Reason::ChannelClosed || !std::erase_if(holds_, is_popped_by(fact.worker)))
        release(fact.worker);
      [[fallthrough]];
    case Enqueued:
      if (fact.reason == Reason::DelayOver) count_down(views_.delayed);
      ++views_.ready;
      ready_since_ = fact.time;
      break;
    case Popped:
    case Delivered: take(fact); break;
    case Acked: release(fact.worker); break;
    case Dropped:
      if (fact.reason == Reason::PublishRefused) break;
      if (fact.reason == Reason::Rejected || fact.reason == Reason::DeliveryLimit || views_.ready == 0) {
        release(fact.worker);
      } else {
        count_down(views_.ready);
      }
      break;
    default: break;
  }
}

// On Redis a pop takes the copy, and it is unacked only once the worker has read it.
void Record::take(const Fact& fact) {
  if (std::erase_if(holds_, is_popped_by(fact.worker)) == 0) count_down(views_.ready);
  holds_.push_back({.delivery = fact.delivery,
                    .worker = fact.worker,
                    .unacked = fact.kind == FactKind::Delivered,
                    .queued = fact.time - ready_since_});
}

void Record::track_worker(const Fact& fact) {
  using enum FactKind;
  switch (fact.kind) {
    case Stored: views_.state = fact.state; break;
    case Started: ++views_.executions; break;
    case Committed: ++views_.effects; break;
    case ExternalEffect: ++views_.external_effects; break;
    case RetryPublished: ++views_.retries; break;
    default: break;
  }
  const auto hold = std::ranges::find(holds_, fact.delivery, &HeldCopy::delivery);
  if (hold == holds_.end()) return;
  switch (fact.kind) {
    case AckSent:
    case RejectSent: hold->answered = true; break;
    case Forgotten: hold->held = false; break;
    case Started:
      hold->held = false;
      hold->running = true;
      hold->slot = fact.slot;
      break;
    case Ended: hold->running = fact.outcome == Outcome::Running; break;
    default: break;
  }
}

// Not every fact of the broker names a delivery, and on Redis one worker can settle another's: take the
// likeliest.
void Record::release(WorkerId worker) {
  const auto likelihood = [&](const HeldCopy& hold) {
    return std::tuple{hold.unacked, hold.worker == worker, hold.answered};
  };
  const auto hold = std::ranges::max_element(holds_, {}, likelihood);
  if (hold != holds_.end()) hold->unacked = false;
}

void Record::note_worker(const Fact& fact, const Surroundings& surroundings) {
  const bool of_child = fact.kind == FactKind::Signalled && fact.target == Target::Child;
  const auto touched = [&](const HeldCopy& hold) {
    return hold.worker == fact.worker && (!of_child || (hold.running && hold.slot == fact.slot));
  };
  if (is_settled() || std::ranges::none_of(holds_, touched)) return;
  keep(describe(fact, surroundings));
  if (fact.kind != FactKind::WorkerExited) return;
  // What stays unacked on Redis no longer depends on this worker.
  for (HeldCopy& hold : holds_) {
    if (hold.worker != fact.worker) continue;
    hold.held = false;
    hold.worker = scenario_->broker.kind->key() == "redis" ? kNone : hold.worker;
  }
}

void Record::note_depth(const Fact& depth) {
  if (depth.queue != queue_ || events_.empty() || events_.back().fact.time != depth.time) return;
  events_.back().views.queue_ready = depth.ready;
  events_.back().views.queue_unacked = depth.unacked;
}

RecordedFact Record::describe(const Fact& fact, const Surroundings& surroundings) const {
  RecordedFact event{.fact = fact, .views = views_};
  event.views.unacked = static_cast<std::uint32_t>(std::ranges::count(holds_, true, &HeldCopy::unacked));
  if (queue_ != kNone) {
    event.views.queue_ready = surroundings.depth(queue_).ready;
    event.views.queue_unacked = surroundings.depth(queue_).unacked;
  }
  if (fact.worker == kNone) return event;
  const Surroundings::Worker& worker = surroundings.worker(fact.worker);
  event.last_signal = worker.last_signal;
  if (fact.kind == FactKind::Started) {
    event.waited = surroundings.time_held(fact);
    event.peer = surroundings.idle_peer(fact);
  } else if (const auto hold = std::ranges::find(holds_, fact.delivery, &HeldCopy::delivery);
             hold != holds_.end()) {
    event.waited = hold->queued;
  }
  // A child that died without a signal was crashed by its task.
  if (fact.kind == FactKind::Ended && fact.reason == Reason::ChildKilled &&
      worker.last_signal.time != fact.time) {
    event.last_signal = {fact.time, Signal::Kill, Target::Child, Reason::Crash};
  }
  const std::size_t in_hand = worker.running.size() + worker.line.size() - worker.line.count(fact.delivery);
  if (std::cmp_greater_equal(in_hand, scenario_->groups[scenario_->workers[fact.worker].group].concurrency)) {
    event.ahead = static_cast<std::uint32_t>(in_hand);
    event.behind =
        worker.running.empty() ? worker.line.begin()->second.message : worker.running.begin()->second;
  }
  return event;
}

void Record::keep(const RecordedFact& event) {
  if (events_.size() < kMostEvents || event.fact.kind == FactKind::Settled) events_.push_back(event);
}

std::uint32_t Record::close_round() {
  const std::uint32_t closed = deliveries_++;
  const std::span round = std::span{events_}.subspan(round_begin_);
  if (round.empty()) return 0;
  const std::size_t shape = shape_of(round);
  const bool retried = std::ranges::any_of(
      round, [](const RecordedFact& event) { return event.fact.kind == FactKind::RetryPublished; });
  const bool repeats = std::ranges::find(shapes_, shape) != shapes_.end() &&
                       closed > (retried ? kRetryRoundsInFull : kRoundsInFull);
  if (!repeats && shapes_.size() < kMostRounds) {
    shapes_.push_back(shape);
    round_begin_ = events_.size();
    return 0;
  }
  const std::uint32_t skipped = round.front().skipped + 1;
  events_.resize(round_begin_);
  return skipped;
}

}  // namespace acksim::explain
