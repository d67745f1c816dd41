#include "study/explain/steps.hpp"

#include <algorithm>
#include <span>

#include <fmt/format.h>

#include "study/explain/resource_steps.hpp"
#include "study/text/words.hpp"

namespace acksim::explain {
namespace {

/// Shorter waits are overheads, and are not told.
constexpr Time kNoticeable = 20ms;

class StepWriter {
 public:
  StepWriter(const Record& record, const Wording& wording) : facts_(record.facts()), wording_(wording) {}

  std::vector<Step> write() && {
    for (index_ = 0; index_ < facts_.size(); ++index_) {
      const FactKind kind = fact().kind;
      if (recorded().skipped > 0) skipped_rounds();
      if (recorded().children > 0) {
        children();
      } else if (kind == FactKind::LockHeld || kind == FactKind::LockTaken) {
        about_lock();
      } else if (kind == FactKind::Blocked || kind == FactKind::Unblocked || kind == FactKind::TurnedAway ||
                 kind == FactKind::Slowed) {
        auto [text, setting] = tell_of_resource(fact(), wording_.scenario());
        say(std::move(text), std::move(setting));
      } else if (kind <= FactKind::Settled) {
        about_message();
      } else if (kind <= FactKind::Forgotten) {
        about_delivery();
      } else if (kind <= FactKind::Ended) {
        about_execution();
      } else {
        about_worker();
      }
    }
    return std::move(steps_);
  }

 private:
  [[nodiscard]] const RecordedFact& recorded() const { return facts_[index_]; }
  [[nodiscard]] const Fact& fact() const { return recorded().fact; }
  [[nodiscard]] const std::string& worker() const { return wording_.worker(fact().worker); }
  [[nodiscard]] const Task& task() const { return wording_.scenario().tasks[fact().task]; }
  [[nodiscard]] std::string queue() const { return wording_.queue(fact().queue); }
  [[nodiscard]] std::string_view broker() const { return wording_.broker().subject; }
  [[nodiscard]] const BrokerRules& broker_rules() const { return wording_.description().broker; }
  [[nodiscard]] const WorkerRules& worker_rules() const { return wording_.rules_of(fact().worker); }
  [[nodiscard]] std::string_view because() const { return text_of(fact().reason).clause; }

  /// Whether the fact just before this one, stored states aside, is of this kind.
  [[nodiscard]] bool follows(FactKind kind) const {
    std::size_t before = index_;
    while (before > 0 && facts_[before - 1].fact.kind == FactKind::Stored) --before;
    return before > 0 && facts_[before - 1].fact.kind == kind;
  }

  [[nodiscard]] const RecordedFact* of_delivery(FactKind kind) const {
    const auto found = std::ranges::find_if(facts_, [&](const RecordedFact& other) {
      // A retry in the process is another execution of the same delivery.
      const bool is_other_run =
          other.fact.execution != fact().execution && other.fact.execution != 0 && fact().execution != 0;
      return other.fact.kind == kind && other.fact.delivery == fact().delivery && !is_other_run;
    });
    return found == facts_.end() ? nullptr : &*found;
  }

  void say(std::string text, std::string setting) {
    steps_.push_back({fact().time, std::move(text), std::move(setting), recorded().views});
  }
  void say(std::string text) { say(std::move(text), wording_.setting(fact().reason, fact())); }

  /// The fact is part of the last step.
  void absorb(std::string_view more = {}) {
    if (steps_.empty()) return;
    steps_.back().views = recorded().views;
    if (!more.empty()) steps_.back().text += fmt::format(" {}", more);
  }

  void skipped_rounds() {
    steps_.push_back(
        {fact().time,
         fmt::format("({} of the same {} left out.)", text::counted(recorded().skipped, "more round"),
                     recorded().skipped == 1 ? "is" : "are"),
         "", steps_.back().views});
  }

  void about_message() {
    using enum FactKind;
    switch (fact().kind) {
      case Published: return published();
      case Enqueued: return enqueued();
      case Delayed:
        return say(fmt::format("The broker holds it back until {}, for its countdown.",
                               text::instant(fact().until)));
      case Acked:
        if (follows(AckSent) || follows(Delivered)) return absorb();
        return say(fmt::format("{} gets the ack and forgets the message.", broker()));
      case Popped: return popped();
      case Requeued: return requeued();
      case Dropped: return dropped();
      case Stored: return absorb();
      default: return settled();
    }
  }

  void published() {
    if (fact().reason == Reason::None) return say(fmt::format("It is published to {}.", queue()));
    say(fmt::format(
            "{} to {}, because {}.{}",
            fact().parent == 0 ? "It is published" : fmt::format("Message {} publishes it", fact().parent),
            queue(), because(), fact().first ? "" : " Its job has been published before."),
        "");
  }

  void children() {
    const std::string& task = wording_.scenario().tasks[fact().task].name;
    say(fmt::format("It publishes {}{}.",
                    recorded().children == 1
                        ? fmt::format("message {} ({})", fact().message, task)
                        : fmt::format("{} of {}, from message {} on",
                                      text::counted(recorded().children, "message"), task, fact().message),
                    fact().first ? "" : ", as a repeat"),
        std::string{text_of(fact().reason).setting});
  }

  void about_lock() {
    if (fact().kind == FactKind::LockTaken) return say("It gets the lock.", "");
    say(fmt::format("Its lock is held by {}{}, and {}.",
                    fact().other_message == fact().message ? "an earlier execution of it"
                                                           : fmt::format("message {}", fact().other_message),
                    fact().fate == Fate::Lost ? ", which ended without releasing it" : "", because()),
        "lock.when_held");
  }

  void enqueued() {
    const std::uint32_t ready = recorded().views.queue_ready;
    const std::string behind = ready > 1 ? text::counted(ready - 1, "other message") : "";
    if (fact().reason == Reason::PublishHeld)
      return say(fmt::format("It reaches {} only now, because {}.", queue(), because()), "");
    if (fact().reason == Reason::PublishedAgain)
      return say(fmt::format("It is published to {} a second time, because {}.", queue(), because()));
    if (fact().reason == Reason::RolledBack)
      return say(fmt::format("It is ready in {} again, because {}.", queue(), because()));
    const bool fresh =
        follows(FactKind::Published) || follows(FactKind::RetryPublished) || follows(FactKind::Dropped);
    if (fact().reason == Reason::MovedToErrorQueue)
      return say(fmt::format("A copy that the consumer has published comes to rest in {}.", queue()));
    if (fresh) return absorb(behind.empty() ? "" : fmt::format("It waits there with {}.", behind));
    const std::string what = fact().reason == Reason::RetryPublish ? "The retry" : "It";
    say(fmt::format("{} becomes ready in {}{}.", what, queue(), behind.empty() ? "" : ", with " + behind),
        "");
  }

  void popped() {
    const auto is_read = [&](const RecordedFact& next) {
      return next.fact.kind == FactKind::Delivered && next.fact.time - fact().time < kNoticeable;
    };
    if (std::ranges::any_of(facts_.subspan(index_), is_read)) return;
    if (broker_rules().fetches_batches)
      return say(
          fmt::format("A long poll that {} has left open takes it, which hides it from all.", worker()));
    say(
        fmt::format("A pop that {} has under way takes it off the list. Until {} reads the answer, it is not "
                    "entered as unacked.",
                    worker(), worker()));
  }

  void requeued() {
    if (broker_rules().fetches_batches) {
      return say(fmt::format("It becomes visible in {} again, because {}.", queue(),
                             fact().reason == Reason::ChannelClosed ? worker() + " gave it back as it stopped"
                                                                    : std::string{because()}));
    }
    if (follows(FactKind::RejectSent)) return absorb();
    if (fact().reason == Reason::VisibilityTimeout) {
      return say(
          fmt::format("A sweep by {} finds it unacked past the visibility timeout, and puts it back in {}.",
                      worker(), queue()));
    }
    if (broker_rules().is_pulled) return say(fmt::format("{} puts it back in {}.", worker(), queue()));
    const bool explained = std::ranges::any_of(facts_.first(index_), [&](const RecordedFact& other) {
      return other.fact.kind == FactKind::Disconnected && other.fact.reason == fact().reason &&
             other.fact.time == fact().time;
    });
    if (explained || fact().reason == Reason::SocketClosed)
      return say(fmt::format("It was not acked, so the broker puts it back in {}.", queue()), "");
    say(fmt::format("The broker puts it back in {}, because {}.", queue(), because()));
  }

  void dropped() {
    if (fact().reason == Reason::LockDropsPublish) return;
    if (fact().reason == Reason::PublishFailed)
      return say(fmt::format("The publish ends in an error, because {}.", because()));
    if (is_lost_by_broker(fact().reason))
      return say(fmt::format("This copy is gone, because {}.", because()));
    const std::string what = fact().target_queue == kNone
                                 ? "discards it"
                                 : "dead-letters it to " + wording_.queue(fact().target_queue);
    if (follows(FactKind::RejectSent) && fact().reason == Reason::Rejected)
      return absorb(fmt::format("{} {}.", broker(), what));
    say(fmt::format("{} {}, because {}.", broker(), what, because()));
  }

  void settled() {
    if (fact().fate == Fate::Unfinished) say("Observation ends.");
  }

  void about_delivery() {
    using enum FactKind;
    switch (fact().kind) {
      case Delivered:
        if (of_delivery(Received) != nullptr) return;
        return say(fmt::format("The broker sends it to {}, which does not read it.", worker()));
      case Received: return received();
      case Deferred: return deferred();
      case Due:
        if (of_delivery(Deferred) == nullptr) return;  // It was due on arrival.
        if (const std::string wait = place_in_line(); !wait.empty()) say("It is due." + wait, "");
        return;
      case AckSent: return ack_sent();
      case RejectSent: return reject_sent();
      case AckLost: return absorb("The ack never reaches the broker.");
      default:
        if (fact().reason == Reason::StalePop)
          return absorb("The unread answer, the only copy, goes with it.");
        if (fact().reason == Reason::CutPop) return say(fmt::format("This copy is gone: {}.", because()));
        if (fact().reason == Reason::WorkerKilled && follows(Signalled))
          return absorb(fmt::format("Message {} had not started.", fact().message));
        return say(fmt::format("{} lets go of it without running it, because {}.", worker(), because()));
    }
  }

  /// Empty if it does not have to wait.
  [[nodiscard]] std::string place_in_line() const {
    const RecordedFact* start = of_delivery(FactKind::Started);
    if (start != nullptr && start->waited < kNoticeable) return {};
    if (recorded().ahead == 0) return {};
    return fmt::format(" It waits in the worker, behind message {}{}.", recorded().behind,
                       recorded().ahead == 1 ? "" : " and " + text::counted(recorded().ahead - 1, "other"));
  }

  void received() {
    if (fact().reason == Reason::RetryInProcess) return;
    std::string text = fmt::format("{} {} it{}", worker(), broker_rules().is_pulled ? "fetches" : "receives",
                                   fact().redelivered ? ", marked redelivered" : "");
    const bool queued = recorded().waited >= kNoticeable;
    if (queued) text += fmt::format(", after {} in the queue", text::duration(recorded().waited));
    const std::string wait = of_delivery(FactKind::Deferred) == nullptr ? place_in_line() : "";
    const bool auto_ack = !worker_rules().acks;
    say(text + '.' + wait, auto_ack || !wait.empty() ? wording_.window_setting(fact()) : "");
  }

  void deferred() {
    const std::string until = fact().until == kNever ? "" : " until " + text::instant(fact().until);
    say(fmt::format("{} holds it, unacked,{} for {}.", worker(), until,
                    fact().reason == Reason::RateLimit ? "the task's rate limit" : "its countdown"));
  }

  /// With the reason, unless the execution's end has just given it.
  void answer(std::string_view what) {
    const RecordedFact* end = of_delivery(FactKind::Ended);
    if (fact().reason == Reason::None || (end != nullptr && end->fact.reason == fact().reason)) {
      return say(fmt::format("{} {}.", worker(), what),
                 fact().reason == Reason::Raised ? wording_.setting(Reason::Raised, fact()) : "");
    }
    say(fmt::format("{} {}, because {}.", worker(), what, because()));
  }

  void reject_sent() { answer(fact().requeue ? "rejects it with requeue" : "rejects it without requeue"); }

  /// Whether the ack was owed for a while, because nothing woke the worker's loop.
  [[nodiscard]] bool has_waited_for_loop() const {
    const RecordedFact* cause =
        of_delivery(fact().reason == Reason::EarlyAck ? FactKind::Started : FactKind::Ended);
    return !worker_rules().has_children && worker_rules().has_own_loop && cause != nullptr &&
           fact().time - cause->fact.time >= kNoticeable;
  }

  void ack_sent() {
    if (has_waited_for_loop()) {
      return say(fmt::format("{} acks it only now: the ack had to wait for the worker's loop.", worker()),
                 fmt::format("pool = {}", worker_rules().pool));
    }
    switch (fact().reason) {
      case Reason::EarlyAck: return say(fmt::format("{} acks it as the work starts.", worker()));
      case Reason::LateAck: return say(fmt::format("{} acks it, now that the work is over.", worker()));
      case Reason::BatchAck: return say(fmt::format("{} acks it, in a batch with others.", worker()));
      default: return answer("acks it");
    }
  }

  void about_execution() {
    using enum FactKind;
    switch (fact().kind) {
      case Started: return started();
      case Committed:
        if (fact().first) return say(execution() + " commits its effect.");
        return say(execution() + " commits the effect again.",
                   task().unique_key ? "no key" : "unique_key = false");
      case CommitRefused: return say("The store refuses a second effect.", "unique_key = true");
      case ExternalEffect:
        if (fact().first) return say(execution() + " applies its external effect.");
        return say(execution() + " applies the external effect again.",
                   task().external.value_or(workload::ExternalEffect{}).idempotent
                       ? "no key"
                       : "external.idempotent = false");
      case RetryPublished:
        if (task().polls_chords) say("A result of its chord's header is still missing.", "");
        return say(
            fmt::format(
                "{} publishes a retry: a new message with retries = {}{}.", execution(), fact().retries + 1,
                fact().until - fact().time < kNoticeable ? "" : ", due at " + text::instant(fact().until)),
            wording_.setting(Reason::RetryPublish, fact()));
      default: return ended();
    }
  }

  [[nodiscard]] std::string execution() const {
    return facts_.back().views.executions > 1 ? fmt::format("Execution {}", fact().execution) : "The task";
  }

  void started() {
    std::string text = facts_.back().views.executions > 1
                           ? fmt::format("{} starts execution {}", worker(), fact().execution)
                           : worker() + " starts it";
    const RecordedFact* due = of_delivery(FactKind::Due);
    const RecordedFact* arrival = due != nullptr ? due : of_delivery(FactKind::Received);
    const bool queued_up = arrival == nullptr || arrival->ahead > 0;
    if (recorded().waited >= kNoticeable) {
      text += ", after holding it for " + text::duration(recorded().waited);
      if (!queued_up && worker_rules().has_own_loop) {
        text += due != nullptr ? " until its loop next woke" : " until its pool was ready";
      }
    }
    if (follows(FactKind::ShuttingDown) && !worker_rules().runs_all_it_holds)
      return say(text + ": a child had it already.");
    if (!queued_up || recorded().peer.idle < kNoticeable) return say(text + '.');
    say(fmt::format(
            "{}. For {} of that, {} had nothing to do: the broker takes nothing back for an idle worker.",
            text, recorded().peer.idle == recorded().waited ? "all" : text::duration(recorded().peer.idle),
            wording_.worker(recorded().peer.worker)),
        wording_.window_setting(fact()));
  }

  void ended() {
    const std::string length = text::duration(fact().time - fact().started);
    const bool committed =
        of_delivery(FactKind::Committed) != nullptr || of_delivery(FactKind::CommitRefused) != nullptr;
    const std::string_view commit = committed ? "after its commit" : "before its commit";
    switch (fact().outcome) {
      case Outcome::Ok: return say(fmt::format("{} succeeds, after {}.", execution(), length));
      case Outcome::Retry:
        if (!follows(FactKind::RetryPublished) && worker_rules().task(fact().task).retry.in_process > 0) {
          return say(fmt::format("{} {}, and {} tries it again in the same slot.", execution(),
                                 fact().reason == Reason::SoftTimeLimit ? "passes its time limit"
                                                                        : "raises an exception",
                                 worker()),
                     wording_.setting(Reason::RetryInProcess, fact()));
        }
        if (fact().reason == Reason::SoftTimeLimit && !worker_rules().tracks_states)
          return absorb("It had passed its time limit.");
        return absorb(fact().reason == Reason::SoftTimeLimit
                          ? "It had passed its soft time limit, which autoretry_for catches."
                          : "");
      case Outcome::Running: return;
      case Outcome::Killed:
        if (recorded().last_signal.reason == Reason::Crash && fact().reason == Reason::ChildKilled) {
          return say(fmt::format("{} crashes its child process, {}.", execution(), commit));
        }
        if (follows(FactKind::Signalled) && fact().reason != Reason::ColdShutdown) {
          return absorb(fmt::format("{} dies too, {}.", execution(), commit));
        }
        return say(fmt::format("{} is killed {}, because {}.", execution(), commit, because()));
      default:
        if (fact().reason == Reason::Quarantined)
          return say(execution() + " does no work: the message is quarantined.");
        return say(fmt::format("{} fails after {}{}: {}.", execution(), length,
                               committed ? ", with its effect committed" : "", because()));
    }
  }

  void about_worker() {
    using enum FactKind;
    switch (fact().kind) {
      case Signalled:
        return say(signalled(),
                   fact().reason == Reason::OutOfMemory ? wording_.setting(fact().reason, fact()) : "");
      case ShuttingDown: return shutting_down();
      case WorkerExited:
        if (recorded().last_signal.signal == Signal::Kill && recorded().last_signal.time == fact().time)
          return;
        return say(worker() + " exits.", "");
      default: return disconnected();
    }
  }

  [[nodiscard]] std::string signalled() const {
    const bool child = fact().target == Target::Child;
    if (fact().reason == Reason::Crash) {
      if (wording_.group_of(fact().worker).concurrency > 1)
        return fmt::format("A task crashes {}.", worker());
      return fmt::format("Message {} crashes {}.", recorded().behind, worker());
    }
    const std::string who = child ? fmt::format("The child of {} that runs it", worker()) : worker();
    std::string cause;
    if (fact().reason == Reason::GraceOver) cause = ": its grace period is over";
    if (fact().reason == Reason::OutOfMemory || fact().reason == Reason::ExitAtTimeLimit)
      cause = fmt::format(": {}", because());
    if (fact().reason == Reason::Deploy) cause = " from a deploy";
    if (fact().reason == Reason::Eviction)
      cause = fact().signal == Signal::Kill ? ": its node is gone" : ": its node is to go";
    if (fact().reason == Reason::Autoscaler) cause = " from the autoscaler";
    switch (fact().signal) {
      case Signal::Kill: return fmt::format("{} is killed{}.", who, cause);
      case Signal::Stop: return who + " is frozen by STOP.";
      case Signal::Cont: return who + " resumes.";
      default:
        return fmt::format(
            "{} gets {}{}{}.", who, name_of(fact().signal), cause,
            fact().target == Target::Group && worker_rules().has_children ? ", and so do its children" : "");
    }
  }

  void shutting_down() {
    switch (fact().reason) {
      case Reason::WarmShutdown:
        return say(fmt::format("{} begins a warm shutdown: {}{}.", worker(),
                               worker_rules().runs_all_it_holds
                                   ? "it runs all that it has been sent"
                                   : "it finishes what is running, starts nothing new",
                               worker_rules().has_own_loop ? ", and sends no ack until the very end" : ""));
      case Reason::SoftShutdown:
        return say(worker() + " begins a soft shutdown: it waits, then ends what is still running.");
      case Reason::ColdShutdown: return say(worker() + " begins a cold shutdown.");
      default: return say(fmt::format("{} begins to shut down, because {}.", worker(), because()), "");
    }
  }

  void disconnected() {
    if (fact().reason == Reason::BrokerDown)
      return say(fmt::format("{} goes down, and {} loses its connection.", broker(), worker()), "");
    if (!broker_rules().notices_deaths && fact().reason != Reason::ConnectionCut) return;
    switch (fact().reason) {
      case Reason::SocketClosed: return;
      case Reason::ChannelClosed: return say(worker() + " closes its channel.");
      case Reason::ConnectionCut: return say(fmt::format("The connection of {} is cut.", worker()));
      default: return say(fmt::format("The broker cuts {} off, because {}.", worker(), because()));
    }
  }

  std::span<const RecordedFact> facts_;
  const Wording& wording_;
  std::size_t index_ = 0;
  std::vector<Step> steps_;
};

}  // namespace

std::vector<Step> steps_of(const Record& record, const Wording& wording) {
  return StepWriter{record, wording}.write();
}

}  // namespace acksim::explain
