#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "models/scenario/document.hpp"
#include "study/check/changes.hpp"
#include "study/check/search.hpp"

namespace acksim::checker {

/// Remembers complete searches by their benches. The cases of one file often differ only in their faults, or
/// one is the remedy for another.
class Searches {
 public:
  explicit Searches(const CheckOptions& options) : options_(&options) {}

  SearchResult of(std::span<const Bench> benches, const std::function<bool(const Flaw&)>& gives_up_at = {});

  [[nodiscard]] const CheckOptions& options() const { return *options_; }

 private:
  const CheckOptions* options_;
  std::map<std::string, SearchResult> known_;
};

/// Looks for the fewest changes of settings after which a whole new search finds a flaw no more.
class Remedies {
 public:
  Remedies(const Scenario& scenario, const SearchResult& original, Searches& searches);

  /// It may break another property, which is then among its costs, but not this one in a new way.
  std::optional<Remedy> for_flaw(const Flaw& flaw);

  /// Changes after which every property holds and, if that can be, the topology has no flaw.
  std::optional<Remedy> for_all();

 private:
  using Choice = std::uint32_t;  // One bit for each change.
  using Unwanted = std::function<bool(const Flaw&)>;

  std::optional<Remedy> smallest_without(const Unwanted& unwanted, bool without_hazards = false);
  [[nodiscard]] std::vector<std::string> settings_of(Choice choice) const;
  [[nodiscard]] std::optional<Scenario> changed_by(Choice choice) const;
  [[nodiscard]] bool is_refuted(std::span<const Bench> benches, const Unwanted& unwanted) const;
  void remember_suspects(const SearchResult& result);
  [[nodiscard]] std::vector<std::string> costs_of(Choice choice, const Scenario& changed,
                                                  const SearchResult& result) const;

  const Scenario* scenario_;
  const SearchResult* original_;
  Searches* searches_;
  Document document_;
  std::vector<Change> changes_;
  std::vector<std::pair<Flaw, Trial>> suspects_;  // Trials that have shown a flaw under some settings.
};

}  // namespace acksim::checker
