#pragma once

#include <cstdint>
#include <optional>

#include "study/check/judge.hpp"
#include "study/check/situations.hpp"
#include "study/check/work_meter.hpp"
#include "study/simulation/simulation.hpp"

namespace acksim::check {

/// Runs trials of one reduced scenario on the ordinary engine, and keeps what it saw of the last.
class Runner final : private Observer {
 public:
  /// Each finds those before it too.
  enum class Seek : std::uint8_t { Outcome, Fingerprint, NextMoments };

  /// The scenario must outlive this.
  explicit Runner(const ReducedScenario& reduced)
      : reduced_(reduced),
        description_(reduced.scenario),
        scenario_(reduced.scenario),
        situations_(reduced, description_) {}
  Runner(const Runner&) = delete;
  Runner(Runner&&) = delete;
  Runner& operator=(const Runner&) = delete;
  Runner& operator=(Runner&&) = delete;
  ~Runner() override = default;

  /// A run then ends as soon as nothing goes on in it but what loops in this one too. It must outlive this.
  void pass_over_loops_of(const MessageLog& baseline) { baseline_ = &baseline; }

  void run(const Trial& trial, Seek seek = Seek::Outcome);

  /// Of the reduced scenario, without the trial's faults.
  [[nodiscard]] const Description& description() const { return description_; }
  /// With them.
  [[nodiscard]] const Scenario& scenario() const { return scenario_; }
  [[nodiscard]] const MessageLog& log() const { return log_; }
  [[nodiscard]] std::vector<Finding> findings(const Trial& trial, const MessageLog& baseline,
                                              const CheckOptions& options) const {
    return log_.findings(trial, scenario_, baseline, options);
  }
  // These two are of the last run that sought moments.
  [[nodiscard]] const MomentFinder& moments() const { return moments_; }
  [[nodiscard]] const Situations& situations() const { return situations_; }

  /// A measure of the work that the run took.
  [[nodiscard]] std::int64_t facts() const { return work_.facts(); }

  /// The same for two runs in which the same things happened in the same order, whatever their times.
  [[nodiscard]] std::uint64_t fingerprint() const { return fingerprint_; }

 private:
  void note(const Fact& fact) override;
  [[nodiscard]] Interest interest() const override;
  [[nodiscard]] bool has_seen_enough() const override;

  const ReducedScenario& reduced_;
  Description description_;
  Scenario scenario_;
  std::optional<Simulation> simulation_;
  std::uint64_t workload_ = 0;  // A hash of what the last trial changed in the tasks.
  Seek seek_ = Seek::Outcome;
  MessageLog log_;
  const MessageLog* baseline_ = nullptr;
  MomentFinder moments_;
  Situations situations_;
  std::uint64_t fingerprint_ = 0;
  WorkMeter work_;
  bool may_stop_at_loops_ = false;
  bool is_over_limit_ = false;
};

}  // namespace acksim::check
