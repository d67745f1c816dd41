#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "models/scenario/document.hpp"
#include "models/settings/scenario.hpp"
#include "study/check/vocabulary.hpp"
#include "study/explain/story.hpp"
#include "study/topology/hazards.hpp"

namespace acksim {

struct CheckOptions {
  static constexpr std::int64_t kMostFaults = 4;
  static constexpr std::int64_t kMostMessagesOfTask = 12;

  std::int64_t faults = 2;    // The most in one run.
  std::int64_t messages = 3;  // The most of each task.
  bool remedies = true;       // Search for settings that remove each violation: most of the time goes here.

  std::optional<std::string> case_name;  // Of a document. Unset: every case.
  std::size_t jobs = 1;
  std::vector<FaultKind> kinds;      // Those to try. Empty: all.
  std::vector<Property> properties;  // Those that decide the verdict. Empty: all.
  std::vector<std::string> tasks;    // Those whose harms count. Empty: all.
  bool allow_failures = false;       // A task may fail in the ways that its `failures` state.
  bool allow_unavoidable = false;  // A loss that no setting prevents on this broker does not fail the check.
  // What a publisher or a killed broker loses fails the check too, and the broker's faults are combined with
  // others. It is implied by a fault of the broker among `kinds`, or among the scenario's own.
  bool strict = false;
  bool full_workload = true;  // Off, only the reduced scenarios are searched, which can miss harms.
  const std::atomic<bool>* interrupt = nullptr;
  std::function<void(double done, double total)> progress;  // Through one stage of one search.

  [[nodiscard]] bool tries(FaultKind kind) const {
    return kinds.empty() || std::ranges::count(kinds, kind) > 0;
  }
  [[nodiscard]] bool checks(Property property) const {
    return properties.empty() || std::ranges::count(properties, property) > 0;
  }
  [[nodiscard]] bool watches(const Task& task) const {
    return tasks.empty() || std::ranges::count(tasks, task.name) > 0;
  }
};

/// One row of the table of verdicts.
struct Verdicts {
  std::optional<FaultKind> kind;  // Unset: no fault at all.
  // By `Property`: the fewest faults that break it with this kind needed among them; unset if it holds.
  std::array<std::optional<std::int64_t>, kProperties.size()> broken_by;
  std::string_view no_loss_but;  // What keeps "nothing lost" from a plain "holds": "publisher can lose".

  [[nodiscard]] std::optional<std::int64_t> fewest_faults(Property property) const {
    return broken_by.at(static_cast<std::size_t>(property));
  }
  /// Empty if the property plainly holds, or fails.
  [[nodiscard]] std::string_view exception_to(Property property) const {
    return property == Property::NoLoss && !fewest_faults(property) ? no_loss_but : "";
  }
  [[nodiscard]] std::string_view name() const { return kind ? name_of(*kind) : "none"; }
  [[nodiscard]] std::string_view label() const { return kind ? label_of(*kind) : "none"; }
};

/// A change of settings that was checked in its turn.
struct Remedy {
  std::vector<std::string> settings;  // As `--set` takes them: "workers.w.settings.task_acks_late=true".
  std::vector<std::string> costs;     // Whole sentences.
};

/// A run in which something goes wrong, with as few faults as can bring it about.
struct Counterexample {
  std::string name;    // Unique in its report, and fit for a file: "lost-early-ack".
  std::string faults;  // A clause: "w1 is killed just before message 1 commits".
  Story story;
  Scenario scenario;       // Its last replication is this run.
  bool is_reduced = true;  // False if it has the full workload and fleet.
};

/// One way in which a property is broken.
struct Violation {
  Property property{};
  std::string title;                      // "an external effect can be applied twice"
  std::vector<Combination> combinations;  // The smallest that bring it about; {} is no fault.
  std::vector<std::string> tasks;         // Those that it can happen to.
  std::string extent;  // A sentence on how many messages of the full workload it hit. May be empty.
  Counterexample counterexample;
  std::optional<Remedy> remedy;
  std::string why_no_remedy;       // Why no setting removes it, in whole sentences. May be empty.
  bool is_stated_failure = false;  // The task fails in a way that its `failures` state.
};

/// A way to lose a task that does not fail the check.
struct ToleratedLoss {
  LostBy by{};
  Violation violation;
};

struct CheckReport {
  std::string title;
  std::vector<Property> properties;  // Those that were checked.
  std::vector<std::string> tasks;    // Those that were watched; empty for all.
  std::vector<topology::Hazard> hazards;
  std::vector<Verdicts> verdicts;  // No fault, then each kind that applies.
  std::vector<Violation> violations;
  std::vector<std::string> set_apart;  // Tasks that did not succeed, yet are not lost. Whole sentences.
  std::optional<Remedy> cure;          // Settings that remove every violation but the stated failures.
  std::vector<ToleratedLoss> tolerated;
  std::optional<Remedy> outage_cure;  // Settings that remove those of them that have no `why_no_remedy`.
  std::string
      unknown;  // A clause on what the model cannot tell about loss. With one, the check does not pass.
  std::vector<std::string> bounds;  // What was tried and what was not. Whole sentences.
  std::int64_t faults = 0;          // Every combination of this many was tried.
  std::int64_t runs = 0;
  bool complete = true;  // False if it was interrupted or ran out of its budget: then "holds" means "so far".

  [[nodiscard]] bool breaks(Property property) const;
  [[nodiscard]] bool holds(Property property) const {
    return complete && std::ranges::count(properties, property) > 0 && !breaks(property) &&
           (property != Property::NoLoss || unknown.empty());
  }
  [[nodiscard]] bool passed() const {
    return complete && unknown.empty() && violations.empty() && hazards.empty();
  }
};

/// Tries every kind of fault at every distinct moment of reduced copies of the scenario. Then runs the full
/// workload: without faults, with its own, and with faults at its busiest moments.
CheckReport check_safety(const Scenario& scenario, const CheckOptions& options = {});

/// One report for each case.
std::vector<CheckReport> check_safety(const Document& document, const CheckOptions& options = {});

/// A Graphviz graph for the case, or else for each.
std::string draw_topology(const Document& document, const std::optional<std::string>& case_name);

}  // namespace acksim
