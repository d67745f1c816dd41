#pragma once

#include <cstdint>
#include <vector>

#include "models/protocol/fact.hpp"
#include "sim/samples.hpp"
#include "study/metrics/run_result.hpp"
#include "study/metrics/stretches.hpp"

namespace acksim {

/// Works out the metrics of a run's workflows and locks.
class WorkflowTally {
 public:
  /// `stretches`, if there are any, get every sample too.
  WorkflowTally(const Scenario& scenario, Stretches* stretches);

  void reset();

  [[gnu::always_inline]] void note(const Fact& fact) {
    using enum FactKind;
    if (fact.kind == WorkflowStarted || fact.kind == WorkflowCompleted || fact.kind == WorkflowBroken)
      on_workflow(Fact{fact});
    if (fact.kind == LockHeld) ++contended_[fact.task];
  }

  /// Writes the counts so far.
  void write_counts(double* values) const;

  /// Adds to a result that has its other metrics.
  void finish(RunResult& result) const;

 private:
  struct Counts {
    std::int64_t started = 0;
    std::int64_t completed = 0;
    std::int64_t broken = 0;
    Samples latencies;
  };

  void on_workflow(const Fact& fact);

  const Scenario& scenario_;
  Stretches* stretches_;
  MetricLayout layout_;
  std::vector<Counts> workflows_;
  std::vector<std::int64_t> contended_;  // By task; empty if none has a lock.
  std::vector<BrokenWorkflows> broken_;
};

}  // namespace acksim
