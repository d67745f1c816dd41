#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>

#include "study/check/full_run.hpp"
#include "study/check/search.hpp"

namespace acksim::check {

/// What a million messages come to in a run of the full workload.
inline constexpr std::int64_t kQuickFacts = 7'000'000;

/// A run of the full workload in which a flaw does harm.
struct FullWitness {
  std::shared_ptr<const Scenario> scenario;  // With its faults.
  std::int64_t replication = 1;
  std::string faults;  // A clause: "w1 is killed at 60 s".
  Combination combination;
  Ending ending;
  std::uint32_t message = 0;  // The first that it harmed.
  std::int64_t harmed = 0;
  std::int64_t published = 0;
};

/// The ways to bring a flaw about, and the tasks that it can happen to.
struct Risk {
  std::set<Combination> combinations;
  std::set<std::string> tasks;
};
using Risks = std::map<Flaw, Risk>;

/// How much work, in facts, the runs of the full workload may take.
struct FullBudget {
  std::int64_t as_written = kUnlimited;  // For the runs without faults, and again for those with its own.
  std::int64_t as_written_once_decided = kQuickFacts;  // The same, once a violation is known.
  std::int64_t injected = kQuickFacts;
};

struct FullSearchResult {
  Risks risks;
  std::map<Flaw, FullWitness> witnesses;
  std::int64_t replications = 0;      // That were run to their end, as written.
  std::int64_t facts_as_written = 0;  // The greater of the two kinds of run.
  std::int64_t facts = 0;
  std::int64_t injected_runs = 0;
  std::int64_t injected_runs_planned = 0;
  bool ran_own_faults = false;
  bool covers_run = true;                 // Every run that `acksim run` would make was followed to its end.
  Stop cut_short_by = Stop::Interrupted;  // If not.
  bool is_shortened = false;  // Faults were injected only into the busiest stretch of the workload.
};

/// Finds the harms that need the whole workload and fleet. It runs the scenario without faults and with its
/// own, and then injects faults at the busiest moments. With `gives_up_at`, it ends at the first flaw that
/// this accepts. The result does not depend on `options.jobs`.
FullSearchResult search_in_full(const Scenario& scenario, const CheckOptions& options,
                                const FullBudget& budget,
                                const std::function<bool(const Flaw&)>& gives_up_at = {});

/// What both searches found.
Risks risks_of(const SearchResult& reduced, const FullSearchResult& full);

}  // namespace acksim::check
