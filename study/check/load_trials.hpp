#pragma once

#include <vector>

#include "study/check/check.hpp"
#include "study/check/trial.hpp"
#include "study/trace/observer.hpp"

namespace acksim::check {

/// Watches a run without faults, and picks the moments at which a fault would hurt most: where the most work
/// would pile up while a worker is down, the longest execution, the first and the last, and others spread
/// evenly.
class LoadTrials final : public Observer {
 public:
  /// The scenario must outlive this.
  explicit LoadTrials(const ReducedScenario& reduced)
      : reduced_(&reduced), description_(reduced.scenario), groups_(reduced.scenario.groups.size()) {}

  void note(const Fact& fact) override;

  /// The trials in rounds, the most promising first. A round has the same moment of every group of workers.
  [[nodiscard]] std::vector<std::vector<Trial>> rounds(const CheckOptions& options) const;

 private:
  struct Start {
    Time time{};
    Time published{};
    WorkerId worker = kNone;
    std::uint32_t message = 0;
  };
  struct GroupStarts {
    std::vector<Start> starts;  // In order of time.
    Time longest{};             // Of its executions,
    Time longest_started{};     // and when that began.
  };

  static std::vector<std::size_t> moments_of(const GroupStarts& group, Time outage);
  /// The broker fails for all groups at once, so it does so at the moments of this one.
  [[nodiscard]] const GroupStarts& busiest() const;
  void add_trials(const GroupStarts& group, std::size_t moment, const CheckOptions& options,
                  std::vector<Trial>& outages, std::vector<Trial>& others) const;

  const ReducedScenario* reduced_;
  Description description_;
  std::vector<GroupStarts> groups_;
};

}  // namespace acksim::check
