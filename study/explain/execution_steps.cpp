#include <fmt/format.h>

#include "study/explain/resource_steps.hpp"
#include "study/explain/step_writer.hpp"
#include "study/text/words.hpp"

namespace acksim::explain {
namespace {

class ExecutionSteps : StepWriter {
 public:
  explicit ExecutionSteps(const StepWriter& writer) : StepWriter(writer) {}

  void tell() {
    using enum FactKind;
    switch (fact().kind) {
      case Started: return started();
      case LockHeld:
      case LockTaken: return about_lock();
      case Blocked:
      case Unblocked:
      case TurnedAway:
      case Slowed: {
        auto [text, setting] = tell_of_resource(fact(), wording_.scenario());
        return say(std::move(text), std::move(setting));
      }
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

 private:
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

  void about_lock() {
    if (fact().kind == FactKind::LockTaken) return say("It gets the lock.", "");
    say(fmt::format("Its lock is held by {}{}, and {}.",
                    fact().other_message == fact().message ? "an earlier execution of it"
                                                           : fmt::format("message {}", fact().other_message),
                    fact().fate == Fate::Lost ? ", which ended without releasing it" : "", because()),
        "lock.when_held");
  }
};

}  // namespace

void tell_of_execution(const StepWriter& writer) { ExecutionSteps{writer}.tell(); }

}  // namespace acksim::explain
