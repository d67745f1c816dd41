#include "study/check/situations.hpp"

#include <algorithm>
#include <bit>
#include <ranges>
#include <utility>

namespace acksim::check {

namespace {

constexpr Time kLongPause = 5s;

}  // namespace

Situations::Situations(const ReducedScenario& reduced, const Description& description)
    : has_ties_(reduced.is_family), workers_(reduced.scenario.workers.size()) {
  for (const Task& task : reduced.scenario.tasks) {
    counts_executions_ |= task.quarantine_after != kUnlimited || !task.failures.empty();
    has_ties_ |= task.has_ties();
    has_deadlines_ |= task.expires || task.lock;
  }
  for (const QueueRules& queue : description.queues) {
    counts_returns_ |= queue.delivery_limit != kUnlimited;
    has_deadlines_ |= queue.message_ttl != kNever;
  }
}

void Situations::begin(const Trial& trial) {
  messages_.clear();
  std::ranges::fill(workers_, 0);
  steps_.clear();
  past_ = 0;
  // These faults decide how a later harm is judged, or which faults may follow.
  for (const Injection& injection : trial.injections) {
    const std::uint64_t kind = stir(0, static_cast<std::uint64_t>(injection.kind));
    if (injection.is_poison()) message(injection.message).injected |= kind;
    if (injection.kind == FaultKind::Exception && injection.point)
      message(static_cast<std::uint32_t>(injection.point->message)).injected |= kind;
    if (injection.kind == FaultKind::WorkerPoison || broker_fault_of(injection.kind)) past_ += kind;
  }
}

void Situations::note(const Fact& fact) {
  using enum FactKind;
  steps_.push_back({fact.time, past_, stir(gist_of(fact), static_cast<std::uint64_t>(fact.point))});
  if (fact.message != 0) return note_message(fact);
  if (fact.kind == WorkerReady || fact.kind == ShuttingDown || fact.kind == WorkerExited ||
      fact.kind == Connected || fact.kind == Disconnected)
    replace(workers_[fact.worker], stir(fact.worker, static_cast<std::uint64_t>(fact.kind) << 32));
}

void Situations::note_message(const Fact& fact) {
  using enum FactKind;
  Message& each = message(fact.message);
  // Where no limit counts them, it only matters whether there was one.
  const auto count = [](std::uint32_t& times, bool is_exact) { times = is_exact ? times + 1 : 1; };
  switch (fact.kind) {
    case Started: count(each.executions, counts_executions_); break;
    case Requeued: count(each.returns, counts_returns_); break;
    case RetryPublished: ++each.retries; break;
    case Committed: each.effects = fact.first ? 1 : 2; break;
    case ExternalEffect: each.external_effects = fact.first ? 1 : 2; break;
    case Dropped: each.was_dropped = true; break;
    case Ended:
      if (fact.outcome != Outcome::Killed) each.outcomes |= 1U << static_cast<unsigned>(fact.outcome);
      break;
    default: break;
  }
  if (fact.kind == Settled && !has_ties_) return replace(each.hash, 0);
  std::uint64_t hash =
      stir(each.injected, std::uint64_t{fact.message} << 32 | static_cast<std::uint64_t>(fact.kind));
  for (const std::uint32_t part : {each.executions, each.returns, each.retries, each.effects,
                                   each.external_effects, each.outcomes, std::uint32_t{each.was_dropped}})
    hash = stir(hash, part);
  replace(each.hash, hash);
}

void Situations::end() {
  std::uint64_t later = 0;
  Time next = steps_.empty() ? Time{} : steps_.back().time;
  for (Step& step : steps_ | std::views::reverse) {
    // Only a long pause can bring a timeout near.
    const auto pause = static_cast<std::uint64_t>((std::exchange(next, step.time) - step.time) / kLongPause);
    later = step.future = stir(later, step.future + std::bit_width(pause));
  }
}

std::uint64_t Situations::at(const Moment& moment) const {
  // At a time, the fact before it comes first, since that tells how long nothing happens.
  const auto after = moment.point ? steps_.begin() + static_cast<std::ptrdiff_t>(moment.facts_before)
                                  : std::ranges::upper_bound(steps_, moment.time, {}, &Step::time);
  std::uint64_t hash = stir(after == steps_.end() ? past_ : after->past, moment.worker);
  hash =
      moment.point ? stir(hash, after->future) : stir(stir(hash, std::prev(after)->future), moment.later + 1);
  return has_deadlines_ ? stir(hash, static_cast<std::uint64_t>(moment.time.count())) : hash;
}

Situations::Message& Situations::message(std::uint32_t number) {
  if (number > messages_.size()) messages_.resize(number);
  return messages_[number - 1];
}

void Situations::replace(std::uint64_t& part, std::uint64_t hash) {
  past_ += hash - std::exchange(part, hash);
}

}  // namespace acksim::check
