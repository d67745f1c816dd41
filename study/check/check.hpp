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
#include "models/topology/hazards.hpp"
#include "models/world/scenario.hpp"
#include "study/check/vocabulary.hpp"
#include "study/explain/story.hpp"

namespace acksim {

struct CheckOptions {
  static constexpr std::int64_t kMostFaults = 4;
  static constexpr std::int64_t kMostMessagesOfTask = 12;

  std::int64_t faults = 2;    // The most in one run.
  std::int64_t messages = 3;  // The most of each task.
  bool remedies = true;       // Search for settings that remove each violation: most of the time goes here.

  std::optional<std::string> case_name;  // Of a document. Unset: every case.
  std::size_t jobs = 1;
  std::vector<FaultKind> kinds;  // Those to try. Empty: all.
  const std::atomic<bool>* interrupt = nullptr;
  std::function<void(double done, double total)> progress;  // Through one stage of one search.

  [[nodiscard]] bool tries(FaultKind kind) const {
    return kinds.empty() || std::ranges::count(kinds, kind) > 0;
  }
};

/// One row of the table of verdicts.
struct Verdicts {
  std::optional<FaultKind> kind;  // Unset: no fault at all.
  // By `Property`: the fewest faults that break it with this kind needed among them; unset if it holds.
  std::array<std::optional<std::int64_t>, kProperties.size()> broken_by;

  [[nodiscard]] std::optional<std::int64_t> fewest_faults(Property property) const {
    return broken_by.at(static_cast<std::size_t>(property));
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
  Scenario scenario;  // Its first replication is this run.
};

/// One way in which a property is broken.
struct Violation {
  Property property{};
  std::string title;                      // "an external effect can be applied twice"
  std::vector<Combination> combinations;  // The smallest that bring it about; {} is no fault.
  Counterexample counterexample;
  std::optional<Remedy> remedy;
};

struct CheckReport {
  std::string title;
  std::vector<topology::Hazard> hazards;
  std::vector<Verdicts> verdicts;  // No fault, then each kind that applies.
  std::vector<Violation> violations;
  std::vector<std::string> set_apart;  // Tasks that did not succeed, yet are not lost. Whole sentences.
  std::optional<Remedy> cure;          // Settings with which all three properties hold.
  std::vector<std::string> bounds;     // What was tried and what was not. Whole sentences.
  std::int64_t faults = 0;             // Every combination of this many was tried.
  std::int64_t runs = 0;
  bool sought_remedies = false;
  bool complete = true;  // False if it was interrupted or ran out of its budget: then "holds" means "so far".

  [[nodiscard]] bool breaks(Property property) const;
  [[nodiscard]] bool holds(Property property) const { return complete && !breaks(property); }
  [[nodiscard]] bool passed() const { return complete && violations.empty() && hazards.empty(); }
};

/// Tries every kind of fault at every distinct moment of a cut-down copy of the scenario.
CheckReport check(const Scenario& scenario, const CheckOptions& options = {});

/// One report for each case.
std::vector<CheckReport> check(const Document& document, const CheckOptions& options = {});

/// A Graphviz graph for the case, or else for each.
std::string draw_topology(const Document& document, const std::optional<std::string>& case_name);

}  // namespace acksim
