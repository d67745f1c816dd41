#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "study/check/reduced_scenario.hpp"
#include "study/check/vocabulary.hpp"

namespace acksim::check {

/// Of the broker. It is longer than publishers try by default, as any real restart is.
inline constexpr Time kOutage = 10s;

/// One fault. A poison has only a message; the others have a point or else a time.
struct Injection {
  FaultKind kind{};
  WorkerId worker = kNone;
  std::optional<FaultPoint> point;
  Time time{};
  std::uint32_t message = 0;  // The poison, or the one whose child is killed at a time.
  Time grace = kNever;

  [[nodiscard]] bool is_poison() const {
    return kind == FaultKind::Poison || kind == FaultKind::WorkerPoison;
  }
};

/// One run: a reduced scenario, and its faults in the order in which they strike.
struct Trial {
  std::size_t reduced = 0;
  std::vector<Injection> injections;
  // If any, they replace the reduced scenario's, and the last is one message more.
  std::vector<Time> arrivals;

  [[nodiscard]] Combination combination() const;
};

// These two make a copy of the reduced scenario, which earlier trials may have used, into this trial.
void set_up_tasks(const Trial& trial, const ReducedScenario& reduced, Scenario& scenario);
void set_up_faults(const Trial& trial, Scenario& scenario);

/// "w1 is killed just after message 1 commits"
std::string describe(const Trial& trial, const Scenario& scenario);

}  // namespace acksim::check
