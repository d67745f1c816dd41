#pragma once

#include <vector>

#include "models/protocol/fact.hpp"
#include "models/settings/scenario.hpp"
#include "study/metrics/findings.hpp"

namespace acksim {

/// Counts the losses, duplicates, drops and failures of a run by cause, and the exits of its workers.
class Incidents {
 public:
  explicit Incidents(const Scenario& scenario);

  void reset();

  [[gnu::always_inline]] void note(const Fact& fact) {
    using enum FactKind;
    const auto count_as = [&](HarmKind kind) { count(kind, *fact.message_notes, fact.task, fact.message); };
    switch (fact.kind) {
      case Ended:
        if (fact.reason != Reason::None) on_ended(*fact.message_notes, fact.reason, fact.worker, fact.time);
        return;
      case Forgotten: return on_ended(*fact.message_notes, fact.reason, fact.worker, fact.time);
      case Enqueued:
        if (fact.reason == Reason::RolledBack || fact.reason == Reason::PublishedAgain)
          on_taken(*fact.message_notes, fact.reason);
        return;
      case Due:
        if (fact.reason == Reason::TimersPiledUp && late_tokens_.count++ == 0)
          late_tokens_ = {1, fact.task, fact.message, fact.time};
        return;
      case Requeued:
      case Dropped: return on_taken(*fact.message_notes, fact.reason);
      case Committed:
        if (!fact.first) count_as(HarmKind::DuplicateEffect);
        return;
      case ExternalEffect:
        if (!fact.first) count_as(HarmKind::DuplicateExternalEffect);
        return;
      case Settled:
        if (fact.fate == Fate::Lost) count_as(HarmKind::Lost);
        if (fact.fate == Fate::Dropped) count_as(HarmKind::Dropped);
        if (fact.fate == Fate::Failed) count_as(HarmKind::Failed);
        return;
      case Signalled:
      case WorkerExited: return on_worker(Fact{fact});
      default: return;
    }
  }

  void finish(Findings& findings) const;

 private:
  struct Worker {
    Mishap last_signal;  // That could end a process, without its `reason`.
    Time signalled = -kNever;
    Time exited = -kNever;
  };

  void on_ended(MessageNotes& notes, Reason reason, WorkerId id, Time now);
  void on_taken(MessageNotes& notes, Reason reason);
  void on_worker(const Fact& fact);
  void count(HarmKind kind, const MessageNotes& notes, TaskId task, std::uint32_t message);

  const Scenario& scenario_;
  std::vector<Worker> workers_;
  std::vector<std::vector<Harm>> harms_;  // By task.
  std::vector<WorkerExits> exits_;
  LateTokens late_tokens_;
};

}  // namespace acksim
