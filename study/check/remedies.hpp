#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "models/scenario/document.hpp"
#include "study/check/changes.hpp"
#include "study/check/full_search.hpp"
#include "study/metrics/run_result.hpp"

namespace acksim::check {

/// Looks for the fewest changes of settings after which a new check no longer finds a flaw.
class Remedies {
 public:
  Remedies(const Scenario& scenario, const SearchResult& reduced, const FullSearchResult& full,
           const CheckOptions& options, Searches& searches);

  /// It may break another property, which is then among its costs, but not this one in a new way.
  std::optional<Remedy> for_flaw(const Flaw& flaw);

  /// Changes that remove every violation but the stated failures and, if possible, the flaws of the topology.
  std::optional<Remedy> for_all();

  /// Changes after which neither the broker nor a publisher outside the tasks loses one in an outage.
  std::optional<Remedy> for_outages();

  /// Whether the budget or an interrupt has kept some changes from being tried.
  [[nodiscard]] bool is_cut_short() const { return is_cut_short_; }

 private:
  using Settings = std::vector<std::string>;
  using Unwanted = std::function<bool(const Flaw&)>;

  struct Aim {
    Unwanted unwanted;
    bool without_hazards = false;
  };
  /// Settings that meet an aim, and what can still go wrong with them.
  struct Verified {
    Settings settings;
    Risks risks;
  };

  [[nodiscard]] Needs needs_of(const Aim& aim) const;
  std::optional<Remedy> seek(const Aim& aim);
  std::optional<Remedy> smallest_of_changes(const std::vector<Change>& changes, const Aim& aim);
  Verified without_needless(Verified verified, const Aim& aim);
  Verified with_speed_kept(Verified verified, const Aim& aim);
  [[nodiscard]] std::optional<Scenario> changed_by(const Settings& settings) const;
  /// A few quick runs, which turn most changes down.
  [[nodiscard]] bool repeats_known_harm(std::span<const ReducedScenario> reductions, const Aim& aim) const;
  std::optional<Verified> verify(const Settings& settings, const Aim& aim);
  void remember_harmful(const SearchResult& result);
  [[nodiscard]] std::vector<std::string> costs_of(const Verified& verified,
                                                  const std::vector<Change>& changes) const;

  const Scenario* scenario_;
  CheckOptions options_;
  Searches* searches_;
  Risks risks_;                  // Of the scenario as it is.
  std::set<Flaw> needing_load_;  // Those that only the full workload shows, for some task.
  std::int64_t executions_;
  FullBudget budget_;
  std::int64_t facts_left_;  // For runs of the full workload, over all remedies.
  bool is_cut_short_ = false;
  Document document_;
  RunResult speed_;                                    // Of the scenario as it is.
  std::vector<std::pair<Flaw, Trial>> known_harmful_;  // Trials that have shown a flaw under some settings.
};

}  // namespace acksim::check
