#pragma once

#include <memory>

#include "study/metrics/collector.hpp"
#include "study/metrics/fleet_tally.hpp"
#include "study/metrics/incidents.hpp"
#include "study/metrics/resource_tally.hpp"
#include "study/metrics/wait_accounts.hpp"
#include "study/metrics/workflow_tally.hpp"

namespace acksim {

/// All that turns the facts of a simulated run into its result.
class Tallies {
 public:
  explicit Tallies(const Scenario& scenario);

  void reset();

  [[gnu::always_inline]] void note(const Fact& fact) {
    collector_.note(fact);
    incidents_.note(fact);  // It reads where the message was before this fact.
    waits_.note(fact);
    workflows_.note(fact);
    fleet_.note(fact, collector_.first_published());
    resources_.note(fact);
    highlights_.note(fact);
  }

  void count_ready(TaskId task) { collector_.count_ready(task); }

  /// Whether the run has to pause at the end of each stretch.
  [[nodiscard]] bool has_stretches() const { return stretches_ != nullptr; }

  /// Nothing more happens before `next`. Returns the last moment of the stretch that it lies in. `last`, the
  /// end of observation, belongs to the stretch before it.
  Time enter_stretch(Time next, Time last);

  /// Fills in a result that has its ending. `now` is later where a stuck run had timers left.
  void finish_work(RunResult& result, Time now);

  /// Adds what counts until observation ends, whether or not there is work: the fleet and the stretches.
  void finish_fleet(RunResult& result, Time end);

 private:
  void end_stretch(Time end);

  std::unique_ptr<Stretches> stretches_;
  Collector collector_;
  WaitAccounts waits_;
  Incidents incidents_;
  WorkflowTally workflows_;
  FleetTally fleet_;
  ResourceTally resources_;
  HighlightTally highlights_;
};

}  // namespace acksim
