#include "study/explain/harm_causes.hpp"

#include <fmt/format.h>

#include "study/explain/recorded_facts.hpp"
#include "study/text/words.hpp"

namespace acksim::explain {
namespace {

std::string in_brackets(const std::string& setting) { return setting.empty() ? "" : " (" + setting + ")"; }

std::string reason_clause(Reason reason) { return std::string{text_of(reason).clause}; }

/// Finds the causes in one message's facts. Each answer is a clause in the past tense.
class Diagnosis {
 public:
  Diagnosis(const Record& record, const Wording& wording)
      : record_(record), facts_(record.facts()), wording_(wording) {}

  [[nodiscard]] std::string loss() const {
    const RecordedFact* end = last_of(facts_, FactKind::Ended, FactKind::Forgotten);
    const RecordedFact* answer = last_of(facts_, FactKind::AckSent, FactKind::RejectSent);
    const RecordedFact* delivery = last_of(facts_, FactKind::Delivered);
    const RecordedFact* death =
        end != nullptr ? end : last_of(facts_, FactKind::WorkerExited, FactKind::Disconnected);
    const RecordedFact* last = last_of(facts_, FactKind::Dropped, FactKind::Delivered, FactKind::Popped);
    if (last != nullptr && is_lost_by_broker(last->fact.reason))
      return reason_clause(last->fact.reason) + setting_of(*last);
    if (end != nullptr && end->fact.reason == Reason::CutPop) return reason_clause(Reason::CutPop);
    if (end != nullptr && end->fact.reason == Reason::StalePop) {
      return fmt::format(
          "a pop took it off the list, and {}, before it had read the answer and entered the message as "
          "unacked",
          worker_death(*end));
    }
    if (death == nullptr || delivery == nullptr) return "no copy of it was left";
    const std::string death_clause = end_clause(*death);
    if (!wording_.rules_of(delivery->fact.worker).acks) {
      return "with auto ack the broker forgot it on sending it, and " + death_clause;
    }
    if (answer == nullptr || answer < delivery) return death_clause + ", and the broker had no copy left";
    if (answer->fact.reason == Reason::EarlyAck) return "it was acked when it started, and " + death_clause;
    const bool rejected = answer->fact.kind == FactKind::RejectSent;
    return fmt::format("{}, and {}{}", death_clause,
                       rejected ? "it was rejected without requeue" : reason_clause(answer->fact.reason),
                       setting_of(*answer));
  }

  [[nodiscard]] std::string duplicate(FactKind effect) const {
    const RecordedFact* first = last_such(facts_, [&](const Fact& f) { return f.kind == effect && f.first; });
    const auto again = std::ranges::find_if(
        facts_, [&](const RecordedFact& e) { return e.fact.kind == effect && !e.fact.first; });
    if (first == nullptr && again != facts_.end()) return cause_of_repeat(record_);
    if (again == facts_.end()) return "it ran more than once";
    const std::string applied =
        fmt::format("it {} at {}", effect == FactKind::Committed ? "committed" : "was applied",
                    text::instant(first->fact.time));
    const RecordedFacts earlier = before(facts_, *again);
    const RecordedFact* requeue = last_of(earlier, FactKind::Requeued);
    const RecordedFact* extra = last_such(earlier, [](const Fact& f) {
      return f.reason == Reason::RolledBack || f.reason == Reason::PublishedAgain;
    });
    if (extra != nullptr && (requeue == nullptr || requeue < extra))
      return fmt::format("{}, and ran again, because {}{}", applied, reason_clause(extra->fact.reason),
                         setting_of(*extra));
    // Only a snapshot can have a message as unacked once its ack has arrived.
    if (const RecordedFact* ack =
            requeue == nullptr ? nullptr
                               : last_of(before(facts_, *requeue), FactKind::Acked, FactKind::Delivered);
        ack != nullptr && ack->fact.kind == FactKind::Acked && wording_.scenario().has_broker_fault())
      return fmt::format("{}, and ran again, because {}", applied, reason_clause(Reason::RolledBack));
    const RecordedFact* detour = last_of(earlier, FactKind::RetryPublished, FactKind::Dropped);
    if (detour != nullptr && detour > first && (requeue == nullptr || requeue < first)) {
      return fmt::format("{}, then failed, and {} ran it again", applied,
                         detour->fact.kind == FactKind::Dropped ? "the dead-letter route" : "its retry");
    }
    if (requeue == nullptr) return applied + ", and ran again";
    if (requeue < first)
      return fmt::format("it was unacked when {}, so it was delivered again, and every copy ran",
                         taken_back(*requeue));
    return fmt::format("{} but was not yet acked when {}, so it ran again", applied, taken_back(*requeue));
  }

  [[nodiscard]] std::string drop() const {
    if (const RecordedFact* lock = last_such(facts_, [](const Fact& f) {
          return f.kind == FactKind::LockHeld && f.reason == Reason::LockDropsPublish;
        }))
      return lock_clause(*lock) + ", so it was never sent";
    const RecordedFact* drop = last_of(facts_, FactKind::Dropped);
    if (drop == nullptr) {
      const RecordedFact* answer = last_of(facts_, FactKind::AckSent, FactKind::Forgotten);
      return answer == nullptr ? "it expired" : reason_clause(answer->fact.reason) + setting_of(*answer);
    }
    if (drop->fact.reason == Reason::PublishFailed)
      return reason_clause(drop->fact.reason) + setting_of(*drop) + ", so the caller got an error";
    if (is_lost_by_broker(drop->fact.reason)) return reason_clause(drop->fact.reason) + setting_of(*drop);
    std::string cause = reason_clause(drop->fact.reason) + setting_of(*drop);
    if (const RecordedFact* end = last_of(facts_, FactKind::Ended);
        end != nullptr && drop->fact.reason == Reason::Rejected) {
      cause = end_clause(*end) + ", and " + cause;
    }
    if (drop->fact.reason == Reason::DeliveryLimit && record_.views().executions == 0) {
      return fmt::format(
          "{} without ever starting, so {}. The limit counts every return, also of a message that was only "
          "prefetched",
          cause, disposal(*drop));
    }
    return fmt::format("{}, so {}", cause, disposal(*drop));
  }

  [[nodiscard]] std::string failure() const {
    const RecordedFact* end = last_such(
        facts_, [](const Fact& f) { return f.outcome == Outcome::Failed || f.outcome == Outcome::Timeout; });
    if (end == nullptr) return "it gave up";
    std::string cause = end->fact.reason == Reason::Quarantined
                            ? fmt::format("it had been started {} already, so the quarantine rejected it",
                                          text::times(end->fact.execution - 1))
                            : reason_clause(end->fact.reason);
    cause += fmt::format(" at {}{}", text::instant(end->fact.time), setting_of(*end));
    if (end->fact.reason == Reason::RequeueRequested) cause += ", in vain: it had been acked already";
    const RecordedFact* drop = last_of(facts_, FactKind::Dropped);
    if (drop != nullptr && is_lost_by_broker(drop->fact.reason)) return cause;
    return drop != nullptr && drop > end ? cause + ", and " + disposal(*drop) : cause;
  }

 private:
  [[nodiscard]] std::string setting_of(const RecordedFact& recorded) const {
    return in_brackets(wording_.setting(recorded.fact.reason, recorded.fact));
  }

  [[nodiscard]] std::string disposal(const RecordedFact& drop) const {
    if (drop.fact.target_queue == kNone) return "the broker discarded it";
    return "the broker dead-lettered it to " + wording_.queue(drop.fact.target_queue);
  }

  /// Empty unless the last signal came for that.
  [[nodiscard]] std::string for_memory(const RecordedFact& recorded) const {
    if (recorded.last_signal.reason != Reason::OutOfMemory) return {};
    return ", for lack of memory" + in_brackets(wording_.setting(Reason::OutOfMemory, recorded.fact));
  }

  [[nodiscard]] std::string worker_death(const RecordedFact& recorded) const {
    const std::string& worker = wording_.worker(recorded.fact.worker);
    const std::string when = text::instant(std::min(recorded.last_signal.time, recorded.fact.time));
    if (recorded.last_signal.reason == Reason::Crash)
      return fmt::format("a task crashed {} at {}", worker, when);
    if (recorded.last_signal.reason == Reason::OutOfMemory)
      return fmt::format("{} was killed at {}{}", worker, when, for_memory(recorded));
    return fmt::format(
        "{} was killed at {}{}", worker, when,
        recorded.last_signal.reason == Reason::GraceOver ? ", at the end of its grace period" : "");
  }

  /// What ended an execution, or made a worker give up a message that it held.
  [[nodiscard]] std::string end_clause(const RecordedFact& recorded) const {
    const std::string& worker = wording_.worker(recorded.fact.worker);
    const std::string when = text::instant(recorded.fact.time);
    switch (recorded.fact.reason) {
      case Reason::None:
      case Reason::WorkerKilled:
      case Reason::SocketClosed: return worker_death(recorded);
      case Reason::ChildKilled:
        if (recorded.last_signal.reason == Reason::Crash) return "it crashed its child process at " + when;
        if (recorded.last_signal.target == Target::Group) {
          return fmt::format("{} went to the children of {} too, at {}", name_of(recorded.last_signal.signal),
                             worker, when);
        }
        return fmt::format("the child of {} that ran it was killed at {}{}", worker, when,
                           for_memory(recorded));
      case Reason::ColdShutdown: return fmt::format("a cold shutdown of {} ended it at {}", worker, when);
      case Reason::WarmShutdown:
      case Reason::ChannelClosed: return fmt::format("{} shut down at {}", worker, when);
      case Reason::ConnectionCut: return fmt::format("the connection of {} was cut at {}", worker, when);
      case Reason::ConsumerTimeout:
        return fmt::format("the broker timed {} out at {}{}", worker, when, setting_of(recorded));
      case Reason::MissedHeartbeats:
        return fmt::format("the broker dropped {} at {} for missing its heartbeats{}", worker, when,
                           setting_of(recorded));

      default: return fmt::format("{} at {}", reason_clause(recorded.fact.reason), when);
    }
  }

  /// Why an unacked message was ready again.
  [[nodiscard]] std::string taken_back(const RecordedFact& requeue) const {
    if (requeue.fact.reason == Reason::VisibilityTimeout) {
      const RecordedFact* exit =
          last_of(before(facts_, requeue), FactKind::WorkerExited, FactKind::Delivered);
      std::string came_back = fmt::format("{} at {}{}", wording_.broker().pull.came_back,
                                          text::instant(requeue.fact.time), setting_of(requeue));
      const RecordedFact* cut = last_of(before(facts_, requeue), FactKind::Disconnected, FactKind::Delivered);
      if (cut != nullptr &&
          (cut->fact.reason == Reason::ConnectionCut || cut->fact.reason == Reason::BrokerDown))
        return end_clause(*cut) + " and " + came_back;
      if (exit == nullptr || exit->fact.kind != FactKind::WorkerExited) return came_back;
      return worker_death(*exit) + " and " + came_back;
    }
    const RecordedFacts earlier = before(facts_, requeue);
    const RecordedFact* reject =
        last_of(earlier, FactKind::RejectSent, FactKind::Delivered, FactKind::AckLost);
    const RecordedFact* end = last_of(earlier, FactKind::Ended);
    if (reject == nullptr || reject->fact.kind != FactKind::RejectSent || end == nullptr)
      return end_clause(requeue);
    if (reject->fact.reason == Reason::RequeueRequested) return end_clause(*end);
    return fmt::format("{} and {} requeued it", end_clause(*end),
                       wording_.group_of(reject->fact.worker).kind->phrases().subject);
  }

  const Record& record_;
  RecordedFacts facts_;
  const Wording& wording_;
};

}  // namespace

std::string cause_of(HarmKind harm, const Record& record, const Wording& wording) {
  const Diagnosis diagnosis{record, wording};
  switch (harm) {
    case HarmKind::Lost: return diagnosis.loss();
    case HarmKind::DuplicateEffect: return diagnosis.duplicate(FactKind::Committed);
    case HarmKind::DuplicateExternalEffect: return diagnosis.duplicate(FactKind::ExternalEffect);
    case HarmKind::Dropped: return diagnosis.drop();
    case HarmKind::Failed: return diagnosis.failure();
  }
  return {};
}

std::string cause_of_repeat(const Record& record) {
  const Fact& published = record.facts().front().fact;
  if (published.reason != Reason::None && !published.first) {
    return published.parent == 0
               ? "another scheduler had published the same job, and both messages ran"
               : fmt::format("message {} published its job a second time, and both messages ran",
                             published.parent);
  }
  return "another message that carried the same job had applied it already";
}

std::string lock_clause(const RecordedFact& held) {
  const Fact& fact = held.fact;
  return fmt::format("{} held its lock{}",
                     fact.other_message == fact.message ? "an earlier execution of it"
                                                        : fmt::format("message {}", fact.other_message),
                     fact.fate == Fate::Lost ? ", and had ended without releasing it" : "");
}

}  // namespace acksim::explain
