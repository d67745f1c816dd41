#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "study/metrics/metric.hpp"
#include "study/trace/observer.hpp"

namespace acksim::tune {

/// A bound tolerates this much rounding error, so a ceiling does too.
inline constexpr double kForgiven = 1 + 1e-6;

/// A value that a metric must not pass.
struct Ceiling {
  std::size_t metric = 0;  // By `MetricLayout`.
  double most = 0;
};

/// Stops a run as soon as a metric is sure to end above its ceiling, whatever the rest of the run brings.
/// A count never falls, and a percentile is too high once too many of all the messages to come are late.
class EarlyStop final : public Observer {
 public:
  /// It passes over the ceilings that it cannot judge before the end, such as one on throughput.
  EarlyStop(const Scenario& scenario, std::span<const Ceiling> ceilings);

  [[nodiscard]] bool has_work() const { return !watches_.empty(); }

  /// Before each run. Only the ceilings that every earlier run broke are still watched.
  void next_run();

  /// Whether the mean of all runs is above a ceiling even if the others are all 0.
  [[nodiscard]] bool has_ruled_out(std::int64_t replications) const;

  /// The share of the messages that the run had published.
  [[nodiscard]] double progress() const { return published_ / most_messages_; }

  void note(const Fact& fact) override;
  [[nodiscard]] bool has_seen_enough() const override { return broken_; }

 private:
  enum class Measure : std::uint8_t { Count, PeakReady, PeakUnacked, Late, Sum };

  struct Pending {
    Time published;
    bool open = false;  // It has no sample yet, and is not counted.
  };

  struct Watch {
    Measure measure = Measure::Count;
    Metric metric{};
    std::uint32_t subject = kNone;  // The task or queue; kNone is all tasks.
    double allowed = 0;             // Broken once `seen` passes it.
    double seen = 0;
    bool is_wait = false;
    Time late_after{};
    std::deque<Pending> pending;  // From message `first_pending` on.
    std::uint32_t first_pending = 1;
    double open_messages = 0;
    double open_since = 0;  // The sum of their times of publishing.
    bool broken = false;
  };

  [[nodiscard]] std::optional<Watch> watch_for(const Scenario& scenario, const Ceiling& ceiling) const;
  void note_time(Watch& watch, const Fact& fact) const;

  Time warmup_;
  bool all_will_succeed_;
  std::vector<double> most_of_task_;
  double most_messages_ = 0;
  std::vector<Watch> watches_;
  double published_ = 0;
  bool broken_ = false;
};

}  // namespace acksim::tune
