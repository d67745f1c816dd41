#include "study/explain/headline.hpp"

#include <algorithm>
#include <span>

#include <fmt/format.h>

#include "study/text/words.hpp"
#include "study/topology/handling.hpp"
#include "study/topology/hazards.hpp"

namespace acksim::explain {
namespace {

using RecordedFacts = std::span<const RecordedFact>;

template <class Matches>
const RecordedFact* last_such(RecordedFacts facts, Matches matches) {
  const auto found =
      std::find_if(facts.rbegin(), facts.rend(), [&](const RecordedFact& e) { return matches(e.fact); });
  return found == facts.rend() ? nullptr : &*found;
}

template <class... Kinds>
const RecordedFact* last_of(RecordedFacts facts, Kinds... kinds) {
  return last_such(facts, [&](const Fact& fact) { return ((fact.kind == kinds) || ...); });
}

RecordedFacts before(RecordedFacts facts, const RecordedFact& recorded) { return {facts.data(), &recorded}; }

std::string in_brackets(const std::string& setting) { return setting.empty() ? "" : " (" + setting + ")"; }

std::string reason_clause(Reason reason) { return std::string{text_of(reason).clause}; }

/// What brings a looping message back each time.
std::string loop_clause(const Loop& loop, const Wording& wording) {
  const FrameworkKind* framework = wording.framework_of(loop.task);
  const std::string_view ending = loop.ending == Reason::ChildKilled     ? "the child that runs it dies"
                                  : loop.ending == Reason::WorkerKilled  ? "the worker that runs it dies"
                                  : loop.ending == Reason::HardTimeLimit ? "it passes its hard time limit"
                                                                         : "";
  const std::string then = ending.empty() ? "" : fmt::format("{}, and ", ending);
  switch (loop.cause) {
    case Reason::RetryPublish:
      return fmt::format("it asks for a retry, and {} sets no limit", text_of(loop.cause).setting);
    case Reason::DeadLettered: return "it is rejected, and the dead-letter route brings it back";
    case Reason::ConsumerTimeout: return "the broker takes it back before it is acked (consumer_timeout)";
    case Reason::MissedHeartbeats: return "its worker misses its heartbeats, and the broker takes it back";
    case Reason::VisibilityTimeout:
      return then + (wording.description().broker.pops_singly()
                         ? "a sweep puts it back before it is acked (visibility_timeout)"
                         : "it becomes visible again, since it is not deleted within the visibility timeout");
    case Reason::Rejected:
      if (const std::string_view settings =
              framework != nullptr ? framework->words().requeue_settings(loop.ending) : "";
          !settings.empty())
        return fmt::format("{}{} requeues it ({})", then, framework->phrases().subject, settings);
      return "it is rejected with requeue";
    default:
      return ending.empty() ? "its worker goes away before the ack, and the broker requeues it"
                            : then + "the broker requeues it";
  }
}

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
    if (first == nullptr && again != facts_.end()) return repeat();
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

  /// Another message applied the effect first.
  [[nodiscard]] std::string repeat() const {
    const Fact& published = facts_.front().fact;
    if (published.reason != Reason::None && !published.first) {
      return published.parent == 0
                 ? "another scheduler had published the same job, and both messages ran"
                 : fmt::format("message {} published its job a second time, and both messages ran",
                               published.parent);
    }
    return "another message that carried the same job had applied it already";
  }

  /// Empty unless it counts as a success without one execution that did its work.
  [[nodiscard]] std::string idle_success() const {
    const RecordedFact* lock = last_such(facts_, [](const Fact& f) { return f.reason == Reason::LockSkips; });
    if (lock != nullptr && last_of(facts_, FactKind::Committed, FactKind::CommitRefused) == nullptr)
      return "succeeded without doing its work: " + lock_clause(*lock);
    if (last_such(facts_, [](const Fact& f) { return f.kind == FactKind::Ended && f.first; }) != nullptr)
      return {};
    return "was skipped as a duplicate: a success was stored under its id, though no execution of it had "
           "ended well";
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

  [[nodiscard]] std::string unfinished(const Ending& ending, const Surroundings& surroundings) const {
    const Views& views = facts_.back().views;
    const std::string queue = wording_.queue(record_.queue());
    if (views.ready > 0 && !topology::is_consumed(wording_.scenario(), record_.queue()))
      return "nobody consumes " + queue;
    const std::vector<WorkerId> consumers = workers_of_queue(surroundings, &Surroundings::Worker::serving);
    if (views.ready > 0) {
      std::string cause = deadlock(consumers, ending, surroundings);
      if (consumers.empty()) {
        cause = deadlock(workers_of_queue(surroundings, &Surroundings::Worker::timed_out_idle), ending,
                         surroundings);
        cause +=
            cause.empty() ? refusal(ending) : ". In the end the broker closed its channel (consumer_timeout)";
      }
      if (!cause.empty()) return cause;
    }
    if (const RecordedFact* lock =
            last_of(facts_, FactKind::LockHeld, FactKind::LockTaken, FactKind::Delivered);
        lock != nullptr && lock->fact.reason == Reason::LockWaits && ending.stop == Stop::Stuck)
      return lock_clause(*lock) + ", and it waits for that lock for ever";
    if (ending.stop == Stop::Stuck) return stuck_clause(!consumers.empty());
    if (const std::optional<Loop> loop = unconfirmed_loop()) {
      return fmt::format("it was still going round when observation ended at {}, after {}. Each time {}",
                         text::instant(ending.time), text::counted(views.executions, "execution"),
                         loop_clause(*loop, wording_));
    }
    std::string where = views.delayed > 0 ? "waiting out its countdown in the broker" : "ready in " + queue;
    if (views.delayed == 0 && consumers.empty()) where += ", which no worker was consuming,";
    if (views.ready + views.delayed == 0) where = "on its way to the broker";
    for (const Record::HeldCopy& copy : record_.copies()) {
      if (copy.worker == kNone) {
        where = wording_.description().broker.pops_singly() ? "unacked and waiting for a sweep" : "hidden";
      } else {
        where = (copy.running ? "running on " : "held by ") + wording_.worker(copy.worker);
      }
    }
    if (!ending.loops.empty()) {
      return fmt::format("it was still {} while message {} went round without end", where,
                         ending.loops.front().message);
    }
    return fmt::format("it was still {} when observation ended at {}", where, text::instant(ending.time));
  }

  /// " after 18 s: 16 s held by w3 and 2 s running"
  [[nodiscard]] std::string success() const {
    const RecordedFact* end =
        last_such(facts_, [](const Fact& f) { return f.kind == FactKind::Ended && f.first; });
    if (end == nullptr) return {};
    const Fact& ok = end->fact;
    const RecordedFact* start = last_such(
        facts_, [&](const Fact& f) { return f.kind == FactKind::Started && f.delivery == ok.delivery; });
    const RecordedFact* delivery = last_such(
        facts_, [&](const Fact& f) { return f.kind == FactKind::Delivered && f.delivery == ok.delivery; });
    const Time latency = ok.time - ok.published;
    std::vector<std::string> parts;
    const auto add = [&](Time part, const std::string& how) {
      if (part > 0ns && part >= latency / 50) parts.push_back(text::duration(part) + ' ' + how);
    };
    if (start != nullptr && delivery != nullptr) {
      const Time ready = delivery->fact.time - delivery->waited;
      add(ready - ok.published,
          record_.deliveries() > 1 ? "on earlier deliveries" : "on its way to the queue");
      add(delivery->waited, "in " + wording_.queue(ok.queue));
      const auto ran_before = [&](const Fact& f) {
        return f.kind == FactKind::Ended && f.delivery == ok.delivery && f.execution < ok.execution;
      };
      add(ok.started - start->waited - delivery->fact.time,
          last_such(facts_, ran_before) != nullptr         ? "in the worker before its last retry"
          : last_of(facts_, FactKind::Deferred) != nullptr ? "until it was due"
                                                           : "on its way to the worker");
      add(start->waited, "held by " + wording_.worker(ok.worker));
    }
    std::string outline =
        fmt::format("{} after {}", ok.execution > 1 ? fmt::format(" at execution {},", ok.execution) : "",
                    text::duration(latency));
    if (parts.empty()) return outline;
    add(ok.time - ok.started, "running");
    return outline + ": " + text::listed(parts);
  }

 private:
  [[nodiscard]] std::string setting_of(const RecordedFact& recorded) const {
    return in_brackets(wording_.setting(recorded.fact.reason, recorded.fact));
  }

  [[nodiscard]] static std::string lock_clause(const RecordedFact& held) {
    const Fact& fact = held.fact;
    return fmt::format("{} held its lock{}",
                       fact.other_message == fact.message ? "an earlier execution of it"
                                                          : fmt::format("message {}", fact.other_message),
                       fact.fate == Fate::Lost ? ", and had ended without releasing it" : "");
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
      std::string sweep = fmt::format(
          "{} at {}{}",
          wording_.description().broker.pops_singly() ? "a sweep put it back" : "it became visible again",
          text::instant(requeue.fact.time), setting_of(requeue));
      const RecordedFact* cut = last_of(before(facts_, requeue), FactKind::Disconnected, FactKind::Delivered);
      if (cut != nullptr &&
          (cut->fact.reason == Reason::ConnectionCut || cut->fact.reason == Reason::BrokerDown))
        return end_clause(*cut) + " and " + sweep;
      if (exit == nullptr || exit->fact.kind != FactKind::WorkerExited) return sweep;
      return worker_death(*exit) + " and " + sweep;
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

  /// A run can end before the engine is sure of a loop.
  [[nodiscard]] std::optional<Loop> unconfirmed_loop() const {
    constexpr std::uint32_t kRounds = 4;
    const Views& views = record_.views();
    const RecordedFact* end = last_such(
        facts_, [](const Fact& f) { return f.kind == FactKind::Ended && f.outcome != Outcome::Running; });
    const RecordedFact* back = last_of(facts_, FactKind::Requeued, FactKind::Enqueued);
    if (views.executions < views.retries + kRounds || end == nullptr || back == nullptr ||
        back->fact.reason == Reason::RetryPublish)
      return std::nullopt;
    return Loop{.task = end->fact.task, .ending = end->fact.reason, .cause = back->fact.reason};
  }

  /// The workers of its queue that were in this state at the end.
  [[nodiscard]] std::vector<WorkerId> workers_of_queue(const Surroundings& surroundings,
                                                       bool Surroundings::Worker::* state) const {
    std::vector<WorkerId> consumers;
    for (WorkerId id = 0; id < wording_.scenario().workers.size(); ++id) {
      if (surroundings.worker(id).*state && topology::consumes(wording_.group_of(id), record_.queue()))
        consumers.push_back(id);
    }
    return consumers;
  }

  /// Empty unless the broker refuses a consumer of its queue.
  [[nodiscard]] std::string refusal(const Ending& ending) const {
    for (const WorkerId id : ending.refused) {
      if (!topology::consumes(wording_.group_of(id), record_.queue())) continue;
      return fmt::format("the broker refuses {}, a consumer of {}", wording_.worker(id),
                         wording_.queue(record_.queue()));
    }
    return {};
  }

  /// Empty unless all these consumers wait for a batch that their windows cannot complete. In a run that
  /// could have gone on, that is certain only if they are idle and no other queue can add to the batch.
  [[nodiscard]] std::string deadlock(std::span<const WorkerId> consumers, const Ending& ending,
                                     const Surroundings& surroundings) const {
    const std::vector<topology::Hazard> hazards = ending.stop == Stop::Stuck
                                                      ? std::vector<topology::Hazard>{}
                                                      : topology::find_hazards(wording_.description());
    const auto is_deadlocked = [&](WorkerId id) {
      const WorkerRules& rules = wording_.rules_of(id);
      if (rules.window == 0 || rules.ack_batch <= rules.window || rules.ack_flush_after != kNever)
        return false;
      const auto is_its_batch = [&](const topology::Hazard& hazard) {
        return hazard.kind == topology::HazardKind::BatchAckOverPrefetch &&
               hazard.group == wording_.scenario().workers[id].group;
      };
      return ending.stop == Stop::Stuck || surroundings.worker(id).timed_out_idle ||
             (surroundings.worker(id).idle_since < ending.time && std::ranges::any_of(hazards, is_its_batch));
    };
    if (consumers.empty() || !std::ranges::all_of(consumers, is_deadlocked)) return {};
    const WorkerRules& rules = wording_.rules_of(consumers.front());
    return fmt::format(
        "there is a deadlock. {} acks only after {} (ack_batch), and the broker sends no more than {} "
        "without an ack (prefetch)",
        wording_.worker(consumers.front()), text::counted(rules.ack_batch, "message"), rules.window);
  }

  /// Where the message is, in a run in which nothing more can happen.
  [[nodiscard]] std::string stuck_clause(bool has_consumer) const {
    if (record_.copies().empty()) {
      return fmt::format("it is ready in {}, and {}", wording_.queue(record_.queue()),
                         has_consumer ? "no worker will ever take it" : "no worker is left to take it");
    }
    const WorkerId holder = record_.copies().front().worker;
    if (holder == kNone && has_consumer) {
      const std::vector<WorkerRules>& groups = wording_.description().groups;
      if (const auto group = std::ranges::find_if(groups, &WorkerRules::is_cooperative);
          group != groups.end()) {
        return fmt::format(
            "it stays unacked, because no worker will sweep it back: one with pool = {} does not sweep while "
            "it is idle",
            group->pool);
      }
    }
    if (holder == kNone) return "it stays unacked, because no worker is left to sweep it back";
    return fmt::format("{} holds it, and will never go on", wording_.worker(holder));
  }

  const Record& record_;
  RecordedFacts facts_;
  const Wording& wording_;
};

}  // namespace

std::string loop_headline(const Loop& loop, const Wording& wording) {
  const std::string message = wording.message(loop.message, loop.task);
  if (loop.cause == Reason::PublishesItself) {
    return text::sentence(
        fmt::format("task {} goes round without end: {}, and message {} is in generation {}",
                    wording.scenario().tasks[loop.task].name, text_of(loop.cause).clause, loop.message,
                    loop.executions + 1));
  }
  if (wording.scenario().tasks[loop.task].polls_chords && loop.cause == Reason::RetryPublish)
    return text::sentence(
        message + " goes round without end: it polls for a result of its chord's header that does not come");
  const FrameworkKind* framework = wording.framework_of(loop.task);
  std::string headline = text::sentence(
      fmt::format("{} goes round without end: each time {}", message, loop_clause(loop, wording)));
  if (framework != nullptr && loop.cause != Reason::RetryPublish)
    headline += fmt::format(" A redelivery is not a retry, so {} does not stop it.",
                            framework->phrases().retry_limit);
  return headline;
}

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

std::string headline_of(const Story& story, const Record& record, const Surroundings& surroundings,
                        const Wording& wording, const Ending& ending) {
  const auto loop = std::ranges::find(ending.loops, story.message, &Loop::message);
  if (loop != ending.loops.end()) return loop_headline(*loop, wording);

  const Diagnosis diagnosis{record, wording};
  const std::string message = wording.message(story.message, record.facts().front().fact.task);
  std::string repeated;
  if (story.views.effects > 1) {
    repeated = fmt::format("took effect {}: {}", text::times(story.views.effects),
                           diagnosis.duplicate(FactKind::Committed));
  } else if (story.views.external_effects > 1) {
    repeated = fmt::format("had its external effect {}: {}", text::times(story.views.external_effects),
                           diagnosis.duplicate(FactKind::ExternalEffect));
  } else if (last_such(record.facts(), [](const Fact& f) {
               return (f.kind == FactKind::Committed || f.kind == FactKind::ExternalEffect) && !f.first;
             }) != nullptr) {
    repeated = "repeated an effect: " + diagnosis.repeat();
  }
  std::string fate;
  switch (story.fate) {
    case Fate::Succeeded:
      if (const std::string idle = diagnosis.idle_success(); !idle.empty() && repeated.empty())
        return text::sentence(message + ' ' + idle);
      return text::sentence(message + ' ' +
                            (repeated.empty() ? "succeeded" + diagnosis.success() : repeated));
    case Fate::Lost: fate = "was lost: " + diagnosis.loss(); break;
    case Fate::Dropped: fate = "was dropped: " + diagnosis.drop(); break;
    case Fate::Failed: fate = "failed: " + diagnosis.failure(); break;
    case Fate::Unfinished: fate = "is unfinished: " + diagnosis.unfinished(ending, surroundings); break;
  }
  return text::sentence(message + ' ' + fate) + (repeated.empty() ? "" : " It " + repeated + '.');
}

}  // namespace acksim::explain
