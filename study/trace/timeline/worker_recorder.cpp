#include "study/trace/timeline/worker_recorder.hpp"

#include <algorithm>
#include <array>

namespace acksim::report {
namespace {

ItemKind kind_of(Outcome outcome) {
  switch (outcome) {
    case Outcome::Ok: return ItemKind::Ok;
    case Outcome::Retry: return ItemKind::Retry;
    case Outcome::Failed: return ItemKind::Failed;
    case Outcome::Timeout: return ItemKind::Timeout;
    case Outcome::Killed: return ItemKind::Killed;
    default: return ItemKind::Running;
  }
}

ItemKind kind_of(Signal signal) {
  constexpr std::array kKinds{ItemKind::Kill, ItemKind::Term, ItemKind::Quit, ItemKind::Stop, ItemKind::Cont};
  return kKinds.at(static_cast<std::size_t>(signal));
}

}  // namespace

Item item_at(const Fact& fact, ItemKind kind, std::uint32_t lane, std::uint32_t slot) {
  const Time time = std::max(fact.time, Time{});
  return {kind, fact.reason, lane, slot, fact.message, fact.execution, time, time, fact.parent};
}

template <class Key>
void WorkerRecorder::close(std::map<Key, Item>& open, Key key, Time now) {
  if (const auto node = open.extract(key)) close(node.mapped(), now);
}

void WorkerRecorder::note(const Fact& fact) {
  switch (fact.kind) {
    case FactKind::Received: return hold(fact);
    case FactKind::Deferred: return hold_as(fact, ItemKind::Deferred);
    case FactKind::Due: return hold_as(fact, ItemKind::Held);
    case FactKind::Forgotten: return release(fact.delivery, kNone, fact.time);
    case FactKind::Started: return start(fact);
    case FactKind::Blocked: blocked_[fact.slot] = item_at(fact, ItemKind::Blocked, lane_, fact.slot); return;
    case FactKind::LockHeld:
      if (fact.reason == Reason::LockWaits)
        blocked_[fact.slot] = item_at(fact, ItemKind::Blocked, lane_, fact.slot);
      return;
    case FactKind::LockTaken:
    case FactKind::TurnedAway:
    case FactKind::Unblocked: return close(blocked_, fact.slot, fact.time);
    case FactKind::Ended: return end(fact);
    case FactKind::Committed: return mark(fact, fact.first ? ItemKind::Commit : ItemKind::DuplicateCommit);
    case FactKind::CommitRefused: return mark(fact, ItemKind::RefusedCommit);
    case FactKind::ExternalEffect:
      return mark(fact, fact.first ? ItemKind::External : ItemKind::DuplicateExternal);
    case FactKind::AckSent: return answer(fact, ItemKind::Ack);
    case FactKind::RejectSent: return answer(fact, ItemKind::Reject);
    case FactKind::AckLost: return answer(fact, ItemKind::AckLost);
    case FactKind::Signalled: return signal(fact);
    case FactKind::WorkerReady: return close(states_, ItemKind::Down, fact.time);
    case FactKind::ShuttingDown: return enter(fact, ItemKind::Draining);
    case FactKind::Disconnected: return enter(fact, ItemKind::Disconnected);
    case FactKind::Connected: return close(states_, ItemKind::Disconnected, fact.time);
    case FactKind::WorkerExited: close_all(fact.time); return enter(fact, ItemKind::Down);
    default: return;
  }
}

void WorkerRecorder::finish(Time end) {
  close_all(end);
  lanes_.busy = busy_.means(end);
  lanes_.held = held_.means(end);
}

void WorkerRecorder::close(Item item, Time now) {
  item.to = now;
  if (item.to > item.from) excerpt_.add(item);
}

void WorkerRecorder::close_all(Time now) {
  while (!holdings_.empty()) release(holdings_.begin()->first, kNone, now);
  while (!states_.empty()) close(states_, states_.begin()->first, now);
}

void WorkerRecorder::enter(const Fact& fact, ItemKind state) {
  if (!states_.contains(ItemKind::Down)) states_.try_emplace(state, item_at(fact, state, lane_, kNone));
}

void WorkerRecorder::hold(const Fact& fact) {
  holdings_[fact.delivery] = {item_at(fact, ItemKind::Held, lane_, kNone), buffer_room_ > 0};
  if (buffer_room_ > 0) {
    --buffer_room_;
  } else {
    lanes_.crowded = true;
  }
  held_.set(static_cast<std::uint32_t>(holdings_.size()), fact.time);
}

void WorkerRecorder::hold_as(const Fact& fact, ItemKind kind) {
  const auto found = holdings_.find(fact.delivery);
  if (found == holdings_.end() || !found->second.drawn) return;
  close(std::exchange(found->second.item, item_at(fact, kind, lane_, kNone)), fact.time);
}

/// The delivery leaves the buffer, for a slot or for good.
void WorkerRecorder::release(std::uint64_t delivery, std::uint32_t slot, Time now) {
  auto node = holdings_.extract(delivery);
  if (!node) return;
  auto& [item, drawn, early_ack] = node.mapped();
  if (early_ack) {
    early_ack->slot = slot;
    add_if_drawn(*early_ack);
  }
  if (drawn) {
    ++buffer_room_;
    close(item, now);
  }
  held_.set(static_cast<std::uint32_t>(holdings_.size()), now);
}

void WorkerRecorder::start(const Fact& fact) {
  release(fact.delivery, fact.slot, fact.time);
  busy_.set(busy_.count() + 1, fact.time);
  if (excerpt_.expects_window()) running_[fact.delivery] = fact.slot;
  if (fact.redelivered) mark(fact, ItemKind::Redelivery);
}

void WorkerRecorder::end(const Fact& fact) {
  constexpr std::size_t kRemembered = 256;
  close(blocked_, fact.slot, fact.time);
  busy_.set(busy_.count() - 1, fact.time);
  running_.erase(fact.delivery);
  if (excerpt_.expects_window()) ended_.emplace_front(fact.delivery, fact.slot);
  if (ended_.size() > kRemembered) ended_.pop_back();
  Item item = item_at(fact, kind_of(fact.outcome), lane_, fact.slot);
  item.from = fact.started;
  add_if_drawn(item);
}

/// An ack belongs to the slot that runs its delivery, which an early one does not know yet.
void WorkerRecorder::answer(const Fact& fact, ItemKind kind) {
  Item item = item_at(fact, kind, lane_, kNone);
  if (const auto held = holdings_.find(fact.delivery); held != holdings_.end()) {
    if (fact.reason == Reason::EarlyAck) {
      held->second.early_ack = item;
      return;
    }
  } else if (const auto running = running_.find(fact.delivery); running != running_.end()) {
    item.slot = running->second;
  } else if (const auto ended = std::ranges::find(ended_, fact.delivery, &Placed::first);
             ended != ended_.end()) {
    item.slot = ended->second;
  }
  add_if_drawn(item);
}

void WorkerRecorder::signal(const Fact& fact) {
  add_if_drawn(item_at(fact, kind_of(fact.signal), lane_, fact.target == Target::Child ? fact.slot : kNone));
  if (fact.target == Target::Child) return;
  if (fact.signal == Signal::Stop) enter(fact, ItemKind::Frozen);
  if (fact.signal == Signal::Cont) close(states_, ItemKind::Frozen, fact.time);
}

void WorkerRecorder::mark(const Fact& fact, ItemKind kind) {
  add_if_drawn(item_at(fact, kind, lane_, fact.slot));
}

void WorkerRecorder::add_if_drawn(const Item& item) {
  if (item.slot == kNone || item.slot < lanes_.slots) excerpt_.add(item);
}

}  // namespace acksim::report
