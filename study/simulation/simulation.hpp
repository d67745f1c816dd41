#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "models/settings/scenario.hpp"
#include "study/metrics/run_result.hpp"
#include "study/trace/observer.hpp"

namespace acksim {

/// Runs replications of one scenario, reusing its memory from each to the next. One thread uses it at a time.
class Simulation {
 public:
  /// The scenario must outlive the simulation. Between runs nothing of it may change but those of its faults
  /// that strike once and give no notice. Raising `interrupt` ends a run within milliseconds.
  explicit Simulation(const Scenario& scenario, const std::atomic<bool>* interrupt = nullptr);
  Simulation(const Simulation&) = delete;
  Simulation(Simulation&&) noexcept;
  Simulation& operator=(const Simulation&) = delete;
  Simulation& operator=(Simulation&&) = delete;
  ~Simulation();

  /// Replications count from 1. The result is valid until the next run.
  const RunResult& run(std::int64_t replication);

  /// The same run with the same result, with the facts that the observer needs told to it.
  const RunResult& run(std::int64_t replication, Observer& observer);

  /// The same facts, without the work of the metrics. Their `message_notes` and `delivery_notes` say nothing.
  const Ending& watch(std::int64_t replication, Observer& observer);

  /// As the function of this name, from the description that the runs use.
  bool is_random();

 private:
  struct Engines;
  std::unique_ptr<Engines> engines_;
};

/// Whether two replications can differ.
bool is_random(const Scenario& scenario);

}  // namespace acksim
