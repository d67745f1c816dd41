#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "study/check/bench.hpp"
#include "study/check/vocabulary.hpp"

namespace acksim::checker {

/// One fault. A poison has only a message; the others have a point or else a time.
struct Strike {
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

/// One run: a bench, and its faults in the order in which they strike.
struct Trial {
  std::size_t bench = 0;
  std::vector<Strike> strikes;
  std::vector<Time> arrivals;  // If any, they replace the bench's, and the last is one message more.

  [[nodiscard]] Trial with(const Strike& strike) const;
  [[nodiscard]] Combination combination() const;
};

/// Makes `scenario`, a copy of the bench's that earlier trials may have used, into this trial.
void set_up(const Trial& trial, const Bench& bench, Scenario& scenario);

/// "w1 is killed just after message 1 commits"
std::string describe(const Trial& trial, const Scenario& scenario);

}  // namespace acksim::checker
