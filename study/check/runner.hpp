#pragma once

#include <cstdint>
#include <span>

#include "study/check/judge.hpp"
#include "study/check/moments.hpp"
#include "study/trace/observer.hpp"

namespace acksim::check {

/// Runs trials on the ordinary engine, and keeps what it saw of the last.
class Runner final : private Observer {
 public:
  enum class Seek : std::uint8_t { Outcome, NextMoments };

  explicit Runner(std::span<const ReducedScenario> reductions) : reductions_(reductions) {}

  void run(const Trial& trial, Seek seek = Seek::Outcome);

  [[nodiscard]] const Scenario& scenario() const { return scenario_; }
  [[nodiscard]] const MessageLog& log() const { return log_; }
  [[nodiscard]] std::vector<Finding> findings(const Trial& trial, const MessageLog& baseline,
                                              const CheckOptions& options) const {
    return log_.findings(trial, scenario_, baseline, options);
  }
  [[nodiscard]] const MomentFinder& moments() const { return moments_; }

  /// A measure of the work that the run took.
  [[nodiscard]] std::int64_t facts() const { return facts_; }

  /// The same for two runs in which the same things happened in the same order, whatever their times.
  [[nodiscard]] std::uint64_t fingerprint() const { return fingerprint_; }

 private:
  void note(const Fact& fact) override;
  [[nodiscard]] bool has_seen_enough() const override { return is_over_limit_; }

  std::span<const ReducedScenario> reductions_;
  std::size_t reduced_ = SIZE_MAX;
  Scenario scenario_;
  Seek seek_ = Seek::Outcome;
  MessageLog log_;
  MomentFinder moments_;
  std::uint64_t fingerprint_ = 0;
  std::int64_t facts_ = 0;
  bool is_over_limit_ = false;
};

}  // namespace acksim::check
