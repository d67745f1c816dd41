#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "models/world/scenario.hpp"

namespace acksim::checker {

inline constexpr std::int64_t kMostWorkersOfGroup = 2;
inline constexpr std::int64_t kMostConcurrency = 2;
inline constexpr std::size_t kMostTasksTogether = 32;
inline constexpr std::size_t kMostTasksTogetherInDepth = 3;  // More are tried with one fault only.
inline constexpr Time kHealingDelay = 1s;

/// A scenario small enough for every fault to be tried on it. Nothing in it is random, it has no faults of
/// its own, its workers always come back, and it runs until nothing is left to do.
struct Bench {
  Scenario scenario;
  std::int64_t faults = 0;    // The most in one run.
  Time least_grace{};         // A KILL comes no sooner after a TERM.
  std::int64_t patience = 0;  // A message with more executions than this counts as endless.
};

/// By its probability, or by when an execution happens to start.
bool strikes_by_chance(const workload::Failure& failure);

/// The scenario without its faults, deploys and crashing tasks, which a check replaces with its own.
Scenario without_faults(Scenario scenario);

/// How many messages the task publishes; kUnlimited if time decides that.
std::int64_t size_of(const Task& task);

/// A bench for each task alone and, with several, one for a message of each. Each has only the workers that
/// can meet its tasks. So the work grows with the number of tasks, and not with its square.
std::vector<Bench> benches_for(const Scenario& scenario, std::int64_t messages, std::int64_t faults);

/// The same for two sets of benches only if their searches are the same.
std::string key_of(std::span<const Bench> benches);

}  // namespace acksim::checker
