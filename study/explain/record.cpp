#include "study/explain/record.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include <boost/container_hash/hash.hpp>

namespace acksim::explain {
namespace {

// Retries are told at greater length than redeliveries, because their delays differ from round to round.
constexpr std::uint32_t kRoundsInFull = 2;
constexpr std::uint32_t kRetryRoundsInFull = 5;
constexpr std::size_t kMostRounds = 16;
constexpr std::size_t kMostFacts = 400;
// Copies that retry can multiply without end, and each fact looks through those that are followed.
constexpr std::size_t kMostCopies = 64;

std::size_t shape_of(std::span<const RecordedFact> round) {
  std::size_t shape = 0;
  for (const RecordedFact& recorded : round) {
    // Rounds that differ only in their waits, or in the order of the ack and the stored state, are the same.
    using enum FactKind;
    const FactKind kind = recorded.fact.kind;
    if (kind == Stored || kind == Acked || kind == Deferred || kind == Due) continue;
    boost::hash_combine(shape, kind);
    boost::hash_combine(shape, recorded.fact.reason);
    boost::hash_combine(shape, kind != Started && recorded.fact.first);
  }
  return shape;
}

/// The application that publishes a message decides whether its task has a state.
bool has_state(const Description& description, QueueId queue) {
  const std::uint32_t publisher = description.queues[queue].publisher;
  return publisher != kNone && description.groups[publisher].tracks_states;
}

void count_down(std::uint32_t& count) { count -= count > 0 ? 1 : 0; }

auto is_popped_by(WorkerId worker) {
  return [worker](const Record::HeldCopy& copy) { return copy.delivery == 0 && copy.worker == worker; };
}

}  // namespace

void Record::note(const Fact& fact, const Surroundings& surroundings) {
  using enum FactKind;
  if (fact.kind == PointReached || fact.kind == WorkflowStarted || fact.kind == WorkflowCompleted ||
      fact.kind == WorkflowBroken)
    return;
  const std::uint32_t skipped = fact.kind == FactKind::Delivered ? close_round() : 0;
  track_broker(fact);
  track_worker(fact);
  RecordedFact recorded = describe(fact, surroundings);
  recorded.skipped = skipped;
  keep(recorded);
  std::erase_if(copies_, [](const HeldCopy& copy) { return !copy.unacked && !copy.held && !copy.running; });
}

void Record::note_child(const Fact& published) {
  RecordedFact& last = facts_.back();
  if (last.children > 0 && last.fact.task == published.task && last.fact.reason == published.reason) {
    ++last.children;
  } else {
    keep({.fact = published, .views = last.views, .children = 1});
  }
}

void Record::track_broker(const Fact& fact) {
  using enum FactKind;
  if (fact.kind == Published || fact.kind == Enqueued || fact.kind == Requeued) queue_ = fact.queue;
  switch (fact.kind) {
    case Published:
      if (has_state(*description_, fact.queue)) views_.state = TaskState::Pending;
      break;
    case Delayed: views_.delayed += fact.worker == kNone ? 1 : 0; break;
    case Requeued:
      if (fact.reason != Reason::ChannelClosed || !std::erase_if(copies_, is_popped_by(fact.worker)))
        release(fact.worker);
      [[fallthrough]];
    case Enqueued:
      if (fact.reason == Reason::DelayOver) count_down(views_.delayed);
      if (fact.reason == Reason::RolledBack) release(kNone);
      ++views_.ready;
      ready_since_ = fact.time;
      break;
    case Popped:
    case Delivered: take(fact); break;
    case Acked: release(fact.worker); break;
    case Dropped:
      if (is_before_queue(fact.reason)) break;
      if (fact.worker != kNone || views_.ready == 0) {
        release(fact.worker);
      } else {
        count_down(views_.ready);
      }
      break;
    default: break;
  }
}

// Where workers pull, a pop takes the copy, and it is unacked only once the worker has read it.
void Record::take(const Fact& fact) {
  if (std::erase_if(copies_, is_popped_by(fact.worker)) == 0) count_down(views_.ready);
  if (copies_.size() >= kMostCopies) {
    copies_.erase(std::ranges::min_element(
        copies_, {}, [](const HeldCopy& copy) { return copy.unacked || copy.running; }));
  }
  copies_.push_back({.delivery = fact.delivery,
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
  const auto copy = std::ranges::find(copies_, fact.delivery, &HeldCopy::delivery);
  if (copy == copies_.end()) return;
  switch (fact.kind) {
    case AckSent:
    case RejectSent: copy->answered = true; break;
    case Forgotten:
      copy->held = false;
      // What the broker leaves unacked no longer depends on a worker that has lost its connection.
      if (fact.reason == Reason::ConnectionCut && !description_->broker.notices_deaths) copy->worker = kNone;
      break;
    case AckLost:
      if (fact.reason == Reason::ConnectionCut && !copy->running && !description_->broker.notices_deaths)
        copy->worker = kNone;
      break;
    case Started:
      copy->held = false;
      copy->running = true;
      copy->slot = fact.slot;
      break;
    case Ended: copy->running = fact.outcome == Outcome::Running; break;
    default: break;
  }
}

// Marks a copy as no longer unacked. It must guess which: not every fact of the broker names a delivery, and
// where workers pull, one can settle another's.
void Record::release(WorkerId worker) {
  const auto likelihood = [&](const HeldCopy& copy) {
    return std::tuple{copy.unacked, copy.worker == worker, copy.answered};
  };
  const auto copy = std::ranges::max_element(copies_, {}, likelihood);
  if (copy != copies_.end()) copy->unacked = false;
}

void Record::note_worker(const Fact& fact, const Surroundings& surroundings) {
  const bool of_child = fact.kind == FactKind::Signalled && fact.target == Target::Child;
  const auto touched = [&](const HeldCopy& copy) {
    return copy.worker == fact.worker && (!of_child || (copy.running && copy.slot == fact.slot));
  };
  if (is_settled() || std::ranges::none_of(copies_, touched)) return;
  keep(describe(fact, surroundings));
  if (fact.kind != FactKind::WorkerExited) return;
  // What the broker leaves unacked no longer depends on this worker.
  for (HeldCopy& copy : copies_) {
    if (copy.worker != fact.worker) continue;
    copy.held = false;
    if (!description_->broker.notices_deaths) copy.worker = kNone;
  }
}

void Record::note_depth(const Fact& depth) {
  if (depth.queue != queue_ || facts_.empty() || facts_.back().fact.time != depth.time) return;
  facts_.back().views.queue_ready = depth.ready;
  facts_.back().views.queue_unacked = depth.unacked;
}

RecordedFact Record::describe(const Fact& fact, const Surroundings& surroundings) const {
  RecordedFact recorded{.fact = fact, .views = views_};
  recorded.views.unacked = static_cast<std::uint32_t>(std::ranges::count(copies_, true, &HeldCopy::unacked));
  if (queue_ != kNone) {
    recorded.views.queue_ready = surroundings.depth(queue_).ready;
    recorded.views.queue_unacked = surroundings.depth(queue_).unacked;
  }
  if (fact.worker == kNone) return recorded;
  const Surroundings::Worker& worker = surroundings.worker(fact.worker);
  recorded.last_signal = worker.last_signal;
  if (fact.kind == FactKind::Started) {
    recorded.waited = surroundings.time_held(fact);
    recorded.peer = surroundings.idle_peer(fact);
  } else if (const auto copy = std::ranges::find(copies_, fact.delivery, &HeldCopy::delivery);
             copy != copies_.end()) {
    recorded.waited = copy->queued;
  }
  // A child that died without a signal was crashed by its task.
  if (fact.kind == FactKind::Ended && fact.reason == Reason::ChildKilled &&
      worker.last_signal.time != fact.time) {
    recorded.last_signal = {fact.time, Signal::Kill, Target::Child, Reason::Crash};
  }
  const std::size_t in_hand = worker.running.size() + worker.line.size() - worker.line.count(fact.delivery);
  const Scenario& scenario = description_->scenario;
  if (std::cmp_greater_equal(in_hand, scenario.groups[scenario.workers[fact.worker].group].concurrency)) {
    recorded.ahead = static_cast<std::uint32_t>(in_hand);
    recorded.behind =
        worker.running.empty() ? worker.line.begin()->second.message : worker.running.begin()->second;
  }
  return recorded;
}

void Record::keep(const RecordedFact& recorded) {
  if (facts_.size() < kMostFacts || recorded.fact.kind == FactKind::Settled) facts_.push_back(recorded);
}

std::uint32_t Record::close_round() {
  const std::uint32_t closed = deliveries_++;
  const std::span round = std::span{facts_}.subspan(round_begin_);
  if (round.empty()) return 0;
  const std::size_t shape = shape_of(round);
  const bool retried = std::ranges::any_of(
      round, [](const RecordedFact& recorded) { return recorded.fact.kind == FactKind::RetryPublished; });
  const bool repeats = std::ranges::find(shapes_, shape) != shapes_.end() &&
                       closed > (retried ? kRetryRoundsInFull : kRoundsInFull);
  if (!repeats && shapes_.size() < kMostRounds) {
    shapes_.push_back(shape);
    round_begin_ = facts_.size();
    return 0;
  }
  const std::uint32_t skipped = round.front().skipped + 1;
  facts_.resize(round_begin_);
  return skipped;
}

}  // namespace acksim::explain
