#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <vector>

#include "models/protocol/fact.hpp"
#include "models/world/ending.hpp"
#include "study/check/trial.hpp"

namespace acksim::checker {

/// What can come to a message.
enum class Harm : std::uint8_t {
  Lost,
  Duplicate,
  ExternalDuplicate,
  Endless,
  Stranded,  // Unfinished when nothing more will happen.

  // These break no property, and are reported apart.
  DeadLettered,
  FailedByException,        // By the one that was injected.
  QuarantinedBesidePoison,  // It ran beside a task that kills its whole Celery worker, and died as often.
};

std::optional<Property> property_of(Harm harm);

/// A harm, and the rule that did it.
struct Flaw {
  Harm harm{};
  Reason cause = Reason::None;
  bool needs_fault = true;
  friend auto operator<=>(const Flaw&, const Flaw&) = default;
};

struct Finding {
  Flaw flaw;
  std::uint32_t message = 0;
};

/// What became of each message of a small run.
class Ledger {
 public:
  struct Entry {
    Time published{};
    Fate fate = Fate::Unfinished;
    std::uint32_t executions = 0;
    std::uint32_t effects = 0;
    std::uint32_t external_effects = 0;
    Reason ending = Reason::None;      // Of the last execution that gave up; an earlier one may end later.
    Reason letting_go = Reason::None;  // Why its last copy left the broker.
    bool dead_lettered = false;
    std::optional<Reason> loop;  // What brings it back for ever.
  };

  void begin() { entries_.clear(); }
  void note(const Fact& fact);
  void end(const Ending& ending);

  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
  [[nodiscard]] bool is_endless() const { return is_endless_; }
  /// When the check's patience ended a run that the engine would have let go on; otherwise never.
  [[nodiscard]] Time cut_off() const { return cut_off_; }

  /// What is worse in this run, which is the trial's, than in the run of its bench without faults. For a
  /// trial without faults, what is wrong in it anyway.
  [[nodiscard]] std::vector<Finding> findings(const Trial& trial, const Ledger& baseline) const;

 private:
  void compare(std::uint32_t message, const Entry& before, const Trial& trial,
               std::vector<Finding>& found) const;

  std::vector<Entry> entries_;  // By message number, less 1.
  bool is_endless_ = false;
  Time cut_off_ = kNever;
};

}  // namespace acksim::checker
