#include "study/check/judge.hpp"

#include <algorithm>

namespace acksim::checker {
namespace {

bool is_poisoned(const Trial& trial, std::uint32_t message) {
  return std::ranges::any_of(trial.strikes,
                             [&](const Strike& s) { return s.is_poison() && s.message == message; });
}

/// For a message that succeeds without faults, and that came to another end in this trial.
Flaw shortfall(const Ledger::Entry& entry, const Trial& trial, std::uint32_t message) {
  const bool failed = entry.fate == Fate::Failed;
  const Reason cause = failed ? entry.ending : entry.letting_go;
  const auto raised_in_it = [&](const Strike& strike) {
    return strike.kind == FaultKind::Exception && strike.point && strike.point->message == message;
  };
  if (entry.dead_lettered) return {Harm::DeadLettered, cause};
  if (failed && (cause == Reason::Raised || cause == Reason::RetriesUsedUp) &&
      std::ranges::any_of(trial.strikes, raised_in_it)) {
    return {Harm::FailedByException};
  }
  if (cause == Reason::Quarantined &&
      std::ranges::count(trial.strikes, FaultKind::WorkerPoison, &Strike::kind) > 0) {
    return {Harm::QuarantinedBesidePoison, cause};
  }
  return {Harm::Lost, cause};
}

}  // namespace

std::optional<Property> property_of(Harm harm) {
  switch (harm) {
    case Harm::Lost: return Property::NoLoss;
    case Harm::Duplicate:
    case Harm::ExternalDuplicate: return Property::NoDuplicate;
    case Harm::Endless:
    case Harm::Stranded: return Property::Ends;
    default: return std::nullopt;
  }
}

void Ledger::note(const Fact& fact) {
  using enum FactKind;
  if (fact.message == 0) return;
  if (fact.message > entries_.size()) entries_.resize(fact.message, {.published = fact.time});
  Entry& entry = entries_[fact.message - 1];
  switch (fact.kind) {
    case Started: ++entry.executions; break;
    case Committed: ++entry.effects; break;
    case ExternalEffect: ++entry.external_effects; break;
    case Ended:
      if (fact.outcome == Outcome::Failed || fact.outcome == Outcome::Timeout) entry.ending = fact.reason;
      break;
    case Settled: entry.fate = fact.fate; break;
    case Delivered: entry.dead_lettered = false; break;
    case AckSent:
    case RejectSent: entry.letting_go = fact.reason; break;
    case Acked:
    case Forgotten:
      if (fact.reason == Reason::AutoAck || fact.reason == Reason::StalePop) entry.letting_go = fact.reason;
      break;
    case Dropped:
      entry.dead_lettered = fact.target_queue != kNone;
      if (fact.reason != Reason::Rejected) entry.letting_go = fact.reason;
      break;
    default: break;
  }
}

void Ledger::end(const Ending& ending) {
  is_endless_ = ending.stop != Stop::Done && ending.stop != Stop::Stuck;
  for (const Loop& loop : ending.loops) entries_[loop.message - 1].loop = loop.cause;
  cut_off_ = ending.stop == Stop::Interrupted && ending.loops.empty() ? ending.time : kNever;
  if (cut_off_ != kNever) std::ranges::max_element(entries_, {}, &Entry::executions)->loop = Reason::None;
}

std::vector<Finding> Ledger::findings(const Trial& trial, const Ledger& baseline) const {
  std::vector<Finding> found;
  if (!trial.arrivals.empty()) {
    // Such a trial is only about the message that it adds, which is like the first.
    compare(static_cast<std::uint32_t>(entries_.size()), baseline.entries_.front(), trial, found);
    return found;
  }
  for (std::uint32_t message = 1; message <= entries_.size(); ++message) {
    compare(message, trial.strikes.empty() ? Entry{.fate = Fate::Failed} : baseline.entries_[message - 1],
            trial, found);
  }
  return found;
}

void Ledger::compare(std::uint32_t message, const Entry& before, const Trial& trial,
                     std::vector<Finding>& found) const {
  const Entry& entry = entries_[message - 1];
  const auto add = [&](Flaw flaw) {
    flaw.needs_fault = !trial.strikes.empty();
    found.push_back({flaw, message});
  };
  if (before.loop) return;
  if (entry.effects > std::max(before.effects, 1U)) add({Harm::Duplicate});
  if (entry.external_effects > std::max(before.external_effects, 1U)) add({Harm::ExternalDuplicate});
  if (entry.loop) {
    // Which kind of poison it took does not make another flaw.
    add({Harm::Endless, std::ranges::any_of(trial.strikes, &Strike::is_poison) ? Reason::None : *entry.loop});
  } else if (entry.fate == Fate::Unfinished) {
    // One that merely waits behind a loop is part of that finding.
    const bool behind_loop =
        std::ranges::any_of(entries_, [](const Entry& other) { return other.loop.has_value(); });
    if (before.fate != Fate::Unfinished && !behind_loop) add({Harm::Stranded});
  } else if (before.fate == Fate::Succeeded && entry.fate != Fate::Succeeded &&
             !is_poisoned(trial, message)) {
    add(shortfall(entry, trial, message));
  }
}

}  // namespace acksim::checker
