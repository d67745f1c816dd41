#include "tests/explain/witness.hpp"

#include <algorithm>

namespace acksim::testing {

const WorkerGroup& Witness::group_of(WorkerId worker) const {
  return scenario_.groups[scenario_.workers[worker].group];
}

bool Witness::is_consuming(WorkerId worker, QueueId queue) const {
  const Worker& state = workers[worker];
  return state.is_connected && !state.is_leaving && !state.is_stopped &&
         std::ranges::count(group_of(worker).queues, queue) > 0;
}

std::int64_t Witness::room_in(WorkerId worker) const {
  return group_of(worker).concurrency - std::ssize(workers[worker].in_hand) -
         std::ssize(workers[worker].dead_slots);
}

Witness::QueueState Witness::state_of(QueueId queue) const {
  QueueState state;
  for (WorkerId id = 0; id < workers.size(); ++id) {
    state.workers +=
        !scenario_.workers[id].is_spare && std::ranges::count(group_of(id).queues, queue) > 0 ? 1 : 0;
    if (!is_consuming(id, queue)) continue;
    const Worker& worker = workers[id];
    state.has_idle_worker = state.has_idle_worker || worker.in_hand.empty();
    WaitCause cause = room_in(id) > 0 ? WaitCause::Window : WaitCause::NoFreeSlot;
    const std::int64_t deferred = std::ssize(worker.deferred);
    if (cause == WaitCause::Window && deferred > 0 && worker.window > 0 &&
        worker.window - deferred < group_of(id).concurrency) {
      const auto limited = std::ranges::count_if(
          worker.deferred, [](const auto& one) { return one.second == Reason::RateLimit; });
      cause = 2 * limited > deferred ? WaitCause::WindowOfRateLimited : WaitCause::WindowOfCountdowns;
    }
    state.cause = std::max(state.cause, cause);
  }
  return state;
}

void Witness::pass_time(Time to) {
  if (to > now_) {
    std::vector<QueueState> states;
    states.reserve(queues.size());
    for (QueueId queue = 0; queue < queues.size(); ++queue) states.push_back(state_of(queue));
    for (Message* message : open_) pass_time(*message, states[message->queue], to - now_);
    for (QueueId queue = 0; queue < queues.size(); ++queue)
      queues[queue].backlog.emplace_back(now_, states[queue].backlog);
  }
  now_ = to;
}

void Witness::pass_time(Message& message, QueueState& queue, Time length) {
  ByCause<Time>& spent = message.so_far;
  const Time not_due = std::clamp(message.due - now_, Time{}, length);
  const auto in_worker = [&](WaitCause usual) {
    return is_consuming(message.worker, message.queue) ? usual : WaitCause::Stranded;
  };
  switch (message.state) {
    case State::Travelling:
    case State::Ended: spent[WaitCause::Transit] += length; break;
    case State::Delayed: spent[WaitCause::Countdown] += length; break;
    case State::Ready:
      spent[WaitCause::Countdown] += not_due;
      spent[queue.workers > 0 ? queue.cause : WaitCause::Countdown] += length - not_due;
      queue.backlog += queue.workers > 0 && not_due < length ? 1 : 0;
      break;
    case State::Sent:
    case State::Held: {
      const WaitCause beside_free_slot = queue.workers > 1 ? WaitCause::Parked : WaitCause::Transit;
      const WaitCause in_line = queue.cause >= WaitCause::Window ? beside_free_slot : WaitCause::NoFreeSlot;
      spent[in_worker(message.has_slot ? WaitCause::Transit : in_line)] += length;
      queue.backlog += message.has_slot ? 0 : 1;
      if (message.state == State::Held && queue.has_idle_worker) message.beside_idle_worker += length;
      break;
    }
    case State::Deferred:
      spent[message.deferred_for] += not_due;
      spent[in_worker(WaitCause::Transit)] += length - not_due;
      queue.backlog += message.deferred_for == WaitCause::RateLimit ? 1 : 0;
      break;
    case State::Running: spent[WaitCause::EarlierExecutions] += length; break;
    case State::LetGo: spent[WaitCause::Stranded] += length; break;
  }
}

void Witness::note(const Fact& fact) {
  ++facts_;
  pass_time(fact.time);
  if (fact.worker != kNone) note_worker(fact);
  if (fact.message != 0) note_message(messages[fact.message], fact);
}

void Witness::note_worker(const Fact& fact) {
  using enum FactKind;
  Worker& worker = workers[fact.worker];
  switch (fact.kind) {
    case WorkerReady: worker.is_leaving = worker.is_connected = false; break;
    case Connected:
      worker.is_connected = true;
      worker.connected = fact.time;
      break;
    case Disconnected:
      worker.is_connected = false;
      worker.was_turned_away = worker.was_turned_away || worker.connected == fact.time;
      break;
    case WorkerExited:
      worker.exits.push_back(fact);
      worker.dead_slots.clear();
      worker.is_stopped = false;
      [[fallthrough]];
    case ShuttingDown: worker.is_leaving = true; break;
    case Signalled:
      if (fact.target != Target::Child && fact.signal == Signal::Stop) worker.is_stopped = true;
      if (fact.target != Target::Child && fact.signal == Signal::Cont) worker.is_stopped = false;
      break;
    case ChildDied: worker.dead_slots.insert(fact.slot); break;
    case ChildReplaced: worker.dead_slots.erase(fact.slot); break;
    case WindowChanged: worker.window = fact.window; break;
    case Received:
    case Due:
      late_tokens += fact.reason == Reason::TimersPiledUp ? 1 : 0;
      worker.deferred.erase(fact.delivery);
      worker.in_hand.insert(fact.delivery);
      break;
    case Deferred:
      worker.in_hand.erase(fact.delivery);
      worker.deferred[fact.delivery] = fact.reason;
      most_countdowns = std::max(most_countdowns, worker.deferred.size());
      break;
    case Started: worker.started_from.insert(fact.queue); break;
    case Ended:
    case Forgotten:
      worker.in_hand.erase(fact.delivery);
      worker.deferred.erase(fact.delivery);
      break;
    case AckSent: worker.batched_acks += fact.reason == Reason::BatchAck ? 1 : 0; break;
    default: break;
  }
}

void Witness::enter(Message& message, State state) const {
  message.state = state;
  message.since = now_;
  message.before_state = message.so_far;
}

void Witness::note_message(Message& message, const Fact& fact) {
  using enum FactKind;
  const auto expect = [&](auto... states) {
    if (((message.state != states) && ...)) message.had_two_copies = true;
  };
  // Only now is it known that the time since it was last seen was spent with a worker that was gone.
  const auto take_back = [&] {
    const bool was_unseen =
        message.state == State::Ended || (message.state == State::Sent && message.has_slot) ||
        (message.state == State::Held && message.has_slot) || message.state == State::LetGo;
    if (!was_unseen || (fact.reason == Reason::Rejected && message.state != State::LetGo)) return;
    const bool counts_countdown = message.state == State::LetGo && fact.kind == Requeued;
    const Time due = counts_countdown ? std::clamp(fact.until, message.since, now_) : message.since;
    message.so_far = message.before_state;
    message.so_far[WaitCause::Countdown] += due - message.since;
    message.so_far[WaitCause::Stranded] += now_ - due;
  };
  switch (fact.kind) {
    case Published:
      message = {.task = fact.task, .parent = fact.parent, .published = fact.time, .queue = fact.queue};
      open_.insert(&message);
      if (fact.workflow == kNone) break;
      runs[fact.run].workflow = fact.workflow;
      runs[fact.run].messages.push_back(fact.message);
      break;
    case WorkflowCompleted: runs[fact.run].is_complete = true; break;
    case Delayed:
      expect(State::Travelling, State::Ended);
      enter(message, State::Delayed);
      break;
    case Enqueued:
    case Requeued:
      if (fact.kind == Enqueued) {
        expect(State::Travelling, State::Delayed, State::Ended);
      } else {
        expect(State::Sent, State::Held, State::Deferred, State::Ended, State::LetGo, State::Delayed);
        take_back();
      }
      enter(message, State::Ready);
      message.queue = fact.queue;
      message.due = fact.until;
      message.delivery = 0;
      queues[fact.queue].entries.push_back(now_);
      break;
    case Dropped:
      if (fact.reason == Reason::Rejected) break;
      if (fact.worker != kNone) take_back();
      if (message.state == State::Running) message.had_two_copies = true;
      enter(message, State::Travelling);
      message.delivery = 0;
      break;
    case Popped:
    case Delivered:
      if (message.state != State::Sent || message.delivery != 0 || fact.kind == Popped) expect(State::Ready);
      enter(message, State::Sent);
      message.worker = fact.worker;
      message.delivery = fact.delivery;
      message.has_slot = fact.kind == Delivered || room_in(fact.worker) > 0;
      message.deliveries += fact.kind == Delivered ? 1 : 0;
      queues[fact.queue].has_delivered = true;
      break;
    case Committed: message.duplicates += fact.first ? 0 : 1; break;
    case ExternalEffect: message.external_duplicates += fact.first ? 0 : 1; break;
    case Settled:
      message.fate = fact.fate;
      open_.erase(&message);
      break;
    default: note_delivery(message, fact);
  }
}

void Witness::note_delivery(Message& message, const Fact& fact) {
  using enum FactKind;
  const FactKind kind = fact.kind;
  if (kind != Received && kind != Due && kind != Deferred && kind != Forgotten && kind != Started &&
      kind != Ended)
    return;
  if (kind == Started) {
    message.until_last_start = message.so_far;
    message.last_start = now_;
    queues[fact.queue].starts.push_back(now_);
  }
  if (fact.delivery != message.delivery) {
    if (kind != Forgotten || message.state != State::Ready) message.had_two_copies = true;
    return;
  }
  if (kind == Received || (kind == Due && message.state == State::Deferred)) {
    // One with a slot is no nearer to being run, as far as the broker can tell, than when it was sent.
    if (kind == Due || room_in(fact.worker) < 0) enter(message, State::Held);
    message.state = State::Held;
    message.has_slot = room_in(fact.worker) >= 0;
  } else if (kind == Deferred) {
    enter(message, State::Deferred);
    message.due = fact.until;
    message.deferred_for = fact.reason == Reason::RateLimit ? WaitCause::RateLimit : WaitCause::Countdown;
  } else if (kind != Due && message.state != State::LetGo) {
    enter(message, kind == Forgotten ? State::LetGo : kind == Started ? State::Running : State::Ended);
  }
}

}  // namespace acksim::testing
