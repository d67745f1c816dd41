#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <vector>

#include "models/protocol/ending.hpp"
#include "models/protocol/fact.hpp"
#include "study/check/check.hpp"
#include "study/check/trial.hpp"
#include "study/trace/observer.hpp"

namespace acksim::check {

/// What can go wrong for a message.
enum class Harm : std::uint8_t {
  Lost,
  LostInFetch,        // Between the broker and the worker, where no setting guards it.
  LostByBroker,       // It would not keep the message even through a clean restart.
  LostInBrokerCrash,  // It had yet to save the message.
  LostByPublisher,    // The broker went down before it had the message safe.
  Duplicate,
  ExternalDuplicate,
  Endless,
  Stranded,        // Unfinished when nothing more will happen.
  StatedFailure,   // It failed for good, in a way that its task's `failures` state.
  BrokenWorkflow,  // Its workflow never completes, though this message counts as a success.
  DeadLettered,    // This breaks a property only if it takes no fault.

  // These break no property, and are reported apart.
  FailedByException,        // By one that a fault raised.
  QuarantinedBesidePoison,  // It ran beside a task that kills its whole worker, and died as often.
  Poison,                   // It always kills its process, so it could never have succeeded.
};

/// A harm, and the rule that caused it.
struct Flaw {
  Harm harm{};
  Reason cause = Reason::None;
  bool needs_fault = true;
  friend auto operator<=>(const Flaw&, const Flaw&) = default;
};

constexpr bool is_loss(Harm harm) { return harm <= Harm::LostByPublisher; }

std::optional<Property> property_of(const Flaw& flaw);

/// Whether it is a loss that a failure of the broker brings with the usual settings, and that does not count.
bool is_outage_loss(const Flaw& flaw, const CheckOptions& options);

/// Whether it is a loss that is reported, and does not fail the check.
bool is_tolerated(const Flaw& flaw, const CheckOptions& options);

/// Whether a task lost what it published itself, as it gave up on the broker.
bool is_own_publish(const Flaw& flaw);

/// Whether the loss of another message can be all there is to it: a chord then waits for ever, say.
bool can_follow_from_loss(const Flaw& flaw);

/// Whether it fails the check.
bool is_violation(const Flaw& flaw, const CheckOptions& options);

/// Whether the options let this flaw of this task be reported.
bool is_reported(const Flaw& flaw, const Task& task, const CheckOptions& options);

struct Finding {
  Flaw flaw;
  std::uint32_t message = 0;
  TaskId task = kNone;
  friend bool operator==(const Finding&, const Finding&) = default;
};

/// What has become of one message so far.
struct MessageRecord {
  Time published{};
  TaskId task = kNone;
  Fate fate = Fate::Unfinished;
  std::uint32_t executions = 0;
  std::uint32_t effects = 0;
  std::uint32_t duplicates = 0;  // The effects that its job had had before, and the same outside the store.
  std::uint32_t external_duplicates = 0;
  std::uint64_t job = 0;
  bool was_turned_away = false;       // By a resource.
  bool has_done_work = false;         // It came as far as its commit.
  Reason skipped_for = Reason::None;  // By deduplication, or by a lock whose holder is itself or gone.
  bool has_given_way = false;         // To another message that held its lock, as it is meant to.
  std::optional<Reason> broke_workflow;
  Reason ending = Reason::None;   // Of the last execution that gave up; an earlier one may end later.
  Reason removal = Reason::None;  // Why its last copy left the broker.
  bool dead_lettered = false;
  std::optional<Reason> loop;  // What brings it back for ever.

  /// What `note` needs, in a run whose jobs are not compared with another's.
  static FactKinds needs();
  void note(const Fact& fact);
};

/// Why a message failed, was dropped or was lost in a run of the scenario.
Flaw flaw_of_unsuccessful(const MessageRecord& record, std::uint32_t message, const Scenario& scenario);

Flaw flaw_of_broken_workflow(Reason cause, const Scenario& scenario);

/// Whether it counts as a success although its work was never done.
bool is_lost_unnoticed(const MessageRecord& record, const Task& task);

/// The flaw of a message that `cause` brings back for ever.
Flaw flaw_of_loop(Reason cause, const Task& task);

/// What became of each message of a small run.
class MessageLog {
 public:
  void begin() { records_.clear(); }
  void note(const Fact& fact);
  void end(const Ending& ending);

  [[nodiscard]] const std::vector<MessageRecord>& records() const { return records_; }
  [[nodiscard]] bool is_endless() const { return is_endless_; }
  /// Whether all that is unfinished is so in the baseline too, and a loop of the baseline has shown itself.
  [[nodiscard]] bool only_repeats(const MessageLog& baseline) const;
  /// When the limit on executions ended a run that the engine would have continued; otherwise kNever.
  [[nodiscard]] Time cut_off() const { return cut_off_; }

  /// What is worse in this run of the trial than in the baseline, which has no faults. For a trial without
  /// faults, what is wrong in it anyway. `scenario` is the one that was run.
  [[nodiscard]] std::vector<Finding> findings(const Trial& trial, const Scenario& scenario,
                                              const MessageLog& baseline, const CheckOptions& options) const;

 private:
  /// The first message of a job, or a healthy one if there is none. It is likeliest to have this number.
  [[nodiscard]] MessageRecord record_of(std::uint64_t job, std::uint32_t message) const;
  [[nodiscard]] bool has_succeeded(std::uint64_t job) const;
  [[nodiscard]] std::uint32_t total(TaskId task, std::uint32_t MessageRecord::* count) const;

  std::vector<MessageRecord> records_;  // By message number, less 1.
  bool is_endless_ = false;
  Time cut_off_ = kNever;
};

}  // namespace acksim::check
