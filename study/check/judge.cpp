#include "study/check/judge.hpp"

#include <algorithm>

#include "study/check/moments.hpp"
#include "study/topology/handling.hpp"

namespace acksim::check {
namespace {

using workload::Failure;

bool is_poison(std::uint32_t message, const Task& task) {
  return std::ranges::any_of(task.failures, [&](const Failure& failure) {
    return topology::is_crash(failure) && !strikes_by_chance(failure) && failure.times == kUnlimited &&
           std::ranges::binary_search(failure.messages, std::int64_t{message});
  });
}

bool has_worker_poison(const Task& task) {
  return std::ranges::count(task.failures, workload::FailureKind::CrashWorker, &Failure::kind) > 0;
}

bool failed_as_stated(const MessageRecord& record, const Task& task) {
  using enum Reason;
  const Reason ending = record.ending;
  const bool gave_up = ending == Raised || ending == RetriesUsedUp || ending == RejectRequested ||
                       ending == RequeueRequested || ending == ResultNotStored || is_from_resource(ending);
  const bool queue_dropped_it = record.removal == Expired || record.removal == MaxLength ||
                                record.removal == PublishRefused || record.removal == DeliveryLimit ||
                                record.removal == PublishFailed;
  return gave_up && !queue_dropped_it && record.fate != Fate::Lost &&
         (record.was_turned_away || !std::ranges::all_of(task.failures, topology::is_crash));
}

/// A reduced scenario publishes its messages at once to a small fleet, so it can overflow a queue or crowd a
/// lock where the full workload does not. Without a fault, it is believed only where load plays no part.
bool is_independent_of_load(const Flaw& flaw, const MessageRecord& record, const Task& task) {
  const bool timed_out = record.ending == Reason::SoftTimeLimit || record.ending == Reason::HardTimeLimit;
  return (flaw.harm == Harm::StatedFailure && !record.was_turned_away) || (timed_out && task.uses.empty());
}

Harm kind_of_loss(Reason cause, const Scenario& scenario) {
  using enum Reason;
  switch (cause) {
    case StalePop:
    case CutPop: return Harm::LostInFetch;
    case NotDurable:
    case NotPersistent: return Harm::LostByBroker;
    case NotSaved:
      return std::ranges::count(scenario.faults, BrokerFault::Kill, &Fault::broker) > 0
                 ? Harm::LostInBrokerCrash
                 : Harm::LostByBroker;
    case PublishFailed:
    case NeverArrived:
    case NeverWritten: return Harm::LostByPublisher;
    case RetryNotPublished:
    case NotPublished: return scenario.has_broker_fault() ? Harm::LostByPublisher : Harm::Lost;
    default: return Harm::Lost;
  }
}

}  // namespace

std::optional<Property> property_of(const Flaw& flaw) {
  if (is_loss(flaw.harm)) return Property::NoLoss;
  switch (flaw.harm) {
    case Harm::BrokenWorkflow:
    case Harm::StatedFailure: return Property::NoLoss;
    case Harm::DeadLettered: return flaw.needs_fault ? std::nullopt : std::optional{Property::NoLoss};
    case Harm::Duplicate:
    case Harm::ExternalDuplicate: return Property::NoDuplicate;
    case Harm::Endless:
    case Harm::Stranded: return Property::Ends;
    default: return std::nullopt;
  }
}

bool is_outage_loss(const Flaw& flaw, const CheckOptions& options) {
  return !options.strict && (flaw.harm == Harm::LostByPublisher || flaw.harm == Harm::LostInBrokerCrash);
}

bool is_tolerated(const Flaw& flaw, const CheckOptions& options) {
  return is_outage_loss(flaw, options) || (options.allow_unavoidable && flaw.harm == Harm::LostInFetch);
}

bool is_own_publish(const Flaw& flaw) {
  return flaw.cause == Reason::RetryNotPublished || flaw.cause == Reason::NotPublished;
}

bool can_follow_from_loss(const Flaw& flaw) {
  return flaw.harm == Harm::BrokenWorkflow || flaw.harm == Harm::Endless || flaw.harm == Harm::Stranded;
}

bool is_violation(const Flaw& flaw, const CheckOptions& options) {
  const std::optional<Property> property = property_of(flaw);
  return property && options.checks(*property) && !is_tolerated(flaw, options);
}

bool is_reported(const Flaw& flaw, const Task& task, const CheckOptions& options) {
  return options.watches(task) && (!options.allow_failures || flaw.harm != Harm::StatedFailure);
}

Flaw flaw_of_unsuccessful(const MessageRecord& record, std::uint32_t message, const Scenario& scenario) {
  const bool failed = record.fate == Fate::Failed;
  const Reason cause = failed ? record.ending : record.removal;
  const Task& task = scenario.tasks[record.task];
  const auto raised_in_it = [&](const Fault& fault) {
    return fault.raise && fault.at_point && fault.at_point->message == message;
  };
  if (is_poison(message, task)) return {Harm::Poison};
  const bool was_raised_in = std::ranges::any_of(scenario.faults, raised_in_it);
  if (!was_raised_in && failed_as_stated(record, task)) return {Harm::StatedFailure, record.ending};
  if (record.dead_lettered) return {Harm::DeadLettered, cause};
  if (failed && was_raised_in && (cause == Reason::Raised || cause == Reason::RetriesUsedUp))
    return {Harm::FailedByException};
  if (cause == Reason::Quarantined && std::ranges::any_of(scenario.tasks, has_worker_poison) &&
      std::ranges::none_of(task.failures, [](const Failure& failure) {
        return topology::is_crash(failure) && failure.messages.empty();
      }))
    return {Harm::QuarantinedBesidePoison, cause};
  return {kind_of_loss(cause, scenario), cause};
}

Flaw flaw_of_broken_workflow(Reason cause, const Scenario& scenario) {
  const Harm loss = kind_of_loss(cause, scenario);
  return {loss == Harm::Lost ? Harm::BrokenWorkflow : loss, cause};
}

bool is_lost_unnoticed(const MessageRecord& record, const Task& task) {
  return record.fate == Fate::Succeeded && !record.has_done_work && record.skipped_for != Reason::None &&
         !task.polls_chords;
}

Flaw flaw_of_loop(Reason cause, const Task& task) {
  // Every kind of crash counts as one flaw.
  return {Harm::Endless, std::ranges::any_of(task.failures, topology::is_crash) ? Reason::None : cause};
}

FactKinds MessageRecord::needs() {
  using enum FactKind;
  return {Started,    Committed, ExternalEffect, Ended,   Settled,       Delivered, AckSent,
          RejectSent, Acked,     Forgotten,      Dropped, CommitRefused, LockHeld,  TurnedAway};
}

void MessageRecord::note(const Fact& fact) {
  using enum FactKind;
  task = fact.task;
  published = fact.published;
  switch (fact.kind) {
    case Started: ++executions; break;
    case Published: job = fact.job; break;
    case TurnedAway: was_turned_away = true; break;
    case Committed:
      ++effects;
      duplicates += fact.first ? 0 : 1;
      [[fallthrough]];
    case CommitRefused: has_done_work = true; break;
    case ExternalEffect: external_duplicates += fact.first ? 0 : 1; break;
    case LockHeld:
      if (fact.reason != Reason::LockSkips && fact.reason != Reason::LockDropsPublish) break;
      has_given_way = fact.fate != Fate::Lost && fact.other_message != fact.message;
      skipped_for = has_given_way ? Reason::None : fact.reason;
      break;
    case Ended:
      if (fact.outcome == Outcome::Failed || fact.outcome == Outcome::Timeout) ending = fact.reason;
      break;
    case Settled: fate = fact.fate; break;
    case Delivered: dead_lettered = false; break;
    case AckSent:
    case RejectSent: removal = fact.reason; break;
    case Acked:
    case Forgotten:
      if (fact.reason == Reason::AlreadySucceeded) skipped_for = fact.reason;
      if (fact.reason == Reason::AutoAck || fact.reason == Reason::StalePop || fact.reason == Reason::CutPop)
        removal = fact.reason;
      break;
    case Dropped:
      dead_lettered = fact.target_queue != kNone;
      if (fact.reason != Reason::Rejected) removal = fact.reason;
      break;
    default: break;
  }
}

void MessageLog::note(const Fact& fact) {
  if (fact.message == 0) return;
  if (fact.message > records_.size()) records_.resize(fact.message);
  records_[fact.message - 1].note(fact);
  if (fact.kind == FactKind::WorkflowBroken)
    records_[(fact.other_message != 0 ? fact.other_message : fact.message) - 1].broke_workflow = fact.reason;
}

MessageRecord MessageLog::record_of(std::uint64_t job, std::uint32_t message) const {
  if (message <= records_.size() && records_[message - 1].job == job) return records_[message - 1];
  const auto found = std::ranges::find(records_, job, &MessageRecord::job);
  return found != records_.end() ? *found : MessageRecord{.fate = Fate::Succeeded};
}

bool MessageLog::has_succeeded(std::uint64_t job) const {
  return std::ranges::any_of(records_, [&](const MessageRecord& record) {
    return record.job == job && record.fate == Fate::Succeeded && record.has_done_work;
  });
}

std::uint32_t MessageLog::total(TaskId task, std::uint32_t MessageRecord::* count) const {
  std::uint32_t sum = 0;
  for (const MessageRecord& record : records_) sum += record.task == task ? record.*count : 0;
  return sum;
}

void MessageLog::end(const Ending& ending) {
  is_endless_ = ending.stop != Stop::Done && ending.stop != Stop::Stuck;
  for (const Loop& loop : ending.loops) records_[loop.message - 1].loop = loop.cause;
  cut_off_ = ending.stop == Stop::Interrupted && ending.loops.empty() ? ending.time : kNever;
  if (cut_off_ == kNever) return;
  MessageRecord& busiest = *std::ranges::max_element(records_, {}, &MessageRecord::executions);
  busiest.loop = Reason::None;
  // Messages that take turns to loop have come about as far.
  for (MessageRecord& record : records_) {
    if (record.fate == Fate::Unfinished && 2 * record.executions > busiest.executions)
      record.loop = Reason::None;
  }
}

bool MessageLog::only_repeats(const MessageLog& baseline) const {
  if (records_.size() < baseline.records_.size()) return false;
  std::uint32_t looping = 0;
  std::uint32_t finished = kMostExecutions;
  for (std::uint32_t message = 1; message <= records_.size(); ++message) {
    const MessageRecord& record = records_[message - 1];
    const MessageRecord before = baseline.record_of(record.job, message);
    const bool loops = before.loop.has_value();
    if (!loops && record.fate == Fate::Unfinished && before.fate != Fate::Unfinished) return false;
    std::uint32_t& most = loops ? looping : finished;
    most = std::max(most, record.executions);
  }
  return looping > finished;
}

std::vector<Finding> MessageLog::findings(const Trial& trial, const Scenario& scenario,
                                          const MessageLog& baseline, const CheckOptions& options) const {
  const bool has_fault = !trial.injections.empty();
  // A message that only waits behind a loop is part of the finding about that loop.
  const bool has_reported_loop = std::ranges::any_of(records_, [&](const MessageRecord& record) {
    return record.loop && options.watches(scenario.tasks[record.task]);
  });
  std::vector<Finding> found;
  bool has_tolerated_loss = false;
  const auto compare = [&](std::uint32_t message, const MessageRecord& before) {
    const MessageRecord& record = records_[message - 1];
    if (before.loop || record.task == kNone) return;
    const Task& task = scenario.tasks[record.task];
    const auto add = [&](Flaw flaw) {
      flaw.needs_fault = has_fault;
      has_tolerated_loss = has_tolerated_loss || is_tolerated(flaw, options);
      if (is_reported(flaw, task, options)) found.push_back({flaw, message, record.task});
    };
    // Among messages with the same key, a fault can change which one comes second.
    const auto has_more = [&](std::uint32_t MessageRecord::* count) {
      return record.*count > before.*count &&
             (!has_fault || !task.key || total(record.task, count) > baseline.total(record.task, count));
    };
    if (has_more(&MessageRecord::duplicates)) add({Harm::Duplicate});
    if (has_more(&MessageRecord::external_duplicates)) add({Harm::ExternalDuplicate});
    if (record.broke_workflow && !before.broke_workflow &&
        (record.fate == Fate::Succeeded || has_succeeded(record.job)))
      add(flaw_of_broken_workflow(*record.broke_workflow, scenario));
    if (record.loop) {
      add(flaw_of_loop(*record.loop, task));
    } else if (record.fate == Fate::Unfinished) {
      if (before.fate != Fate::Unfinished && !has_reported_loop) add({Harm::Stranded});
    } else if (is_lost_unnoticed(record, task)) {
      if (!has_succeeded(record.job)) add({Harm::Lost, record.skipped_for});
    } else if ((before.fate == Fate::Succeeded || before.has_given_way) && record.fate != Fate::Succeeded &&
               !record.has_given_way && !has_succeeded(record.job)) {
      Flaw flaw = flaw_of_unsuccessful(record, message, scenario);
      // It succeeds in the baseline, so the fault is to blame: it used up a retry, say.
      if (has_fault && flaw.harm == Harm::StatedFailure)
        flaw.harm = record.dead_lettered ? Harm::DeadLettered : Harm::Lost;
      if (has_fault ? flaw.harm != Harm::Poison : is_independent_of_load(flaw, record, task)) add(flaw);
    }
  };
  if (!trial.arrivals.empty()) {
    // Only the added message is judged. The baseline lacks it, so the first message stands in.
    compare(static_cast<std::uint32_t>(records_.size()), baseline.records_.front());
    return found;
  }
  for (std::uint32_t message = 1; message <= records_.size(); ++message)
    compare(message, has_fault ? baseline.record_of(records_[message - 1].job, message)
                               : MessageRecord{.fate = Fate::Succeeded});
  if (has_tolerated_loss)
    std::erase_if(found, [](const Finding& finding) { return can_follow_from_loss(finding.flaw); });
  return found;
}

}  // namespace acksim::check
