#pragma once

#include <vector>

#include "models/protocol/fact.hpp"
#include "study/metrics/level.hpp"
#include "study/metrics/metric.hpp"

namespace acksim {

/// Works out how many workers there were, what they cost, and how much of their time they used.
class FleetTally {
 public:
  explicit FleetTally(const Scenario& scenario);

  void reset();

  /// A worker's use counts from the run's first publish.
  [[gnu::always_inline]] void note(const Fact& fact, const Time& first_published) {
    using enum FactKind;
    if (fact.kind == WorkerReady || fact.kind == WorkerExited || fact.kind == WorkerLaunched ||
        fact.kind == WorkerAbandoned)
      on_worker(fact.kind, fact.worker, fact.time, first_published);
  }

  /// The work lasted from `first_published` to `last_work`, which is the time that the use is a share of.
  void end_work(Time first_published, Time last_work);

  /// Adds to the row of a stretch that has the workers' `busy`.
  void end_stretch(Time from, Time to, double* row);

  /// Adds to values that have the workers' `busy`.
  void finish(Time end, double* values);

 private:
  struct Worker {
    Time up_since = kNever;  // kNever while it is down.
    Time up{};               // Between the first publish and its last exit.
    Time up_in_stretch{};    // Before its last exit.
    Time up_for_work{};      // Known once the work has ended.
    bool is_paid = false;
  };

  struct Group {
    Level replicas;
    double busy = 0;  // These two are sums over its workers, while its metrics are written.
    double offered = 0;
  };

  void on_worker(FactKind kind, WorkerId id, Time now, Time first_published);
  void write(Time length, auto read, auto time_up, double* values);

  const Scenario& scenario_;
  MetricLayout layout_;
  std::vector<Worker> workers_;
  std::vector<Group> groups_;
  Level replicas_;
  Time stretch_began_{};
};

}  // namespace acksim
