#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "models/contract/knobs.hpp"
#include "study/check/check.hpp"
#include "study/topology/routes.hpp"

namespace acksim::check {

inline constexpr std::int64_t kMostWorkersOfGroup = 2;
inline constexpr std::int64_t kMostConcurrency = 2;
inline constexpr std::size_t kMostTasksTogether = 32;
inline constexpr std::size_t kMostTasksTogetherInDepth = 3;  // More are tried with one fault only.

/// A scenario small enough for every fault to be tried on it. Nothing in it is random, it has no faults of
/// its own, its workers always come back, and it runs until nothing is left to do.
struct ReducedScenario {
  Scenario scenario;
  std::int64_t faults = 0;           // The most in one run.
  Time least_grace{};                // A KILL comes no sooner after a TERM.
  std::int64_t most_executions = 0;  // A message with more executions than this counts as endless.
  bool is_family = false;            // Of one message or run of a workflow, with all that it leads to.
};

/// Whether it has a probability below 1, or strikes only during a span of time.
bool strikes_by_chance(const workload::Failure& failure);

/// The scenario without its faults, deploys and crashing tasks, which a check replaces with its own.
Scenario without_faults(Scenario scenario);

/// How many messages the task publishes; kUnlimited if time decides that.
std::int64_t size_of(const workload::Schedule& task);

/// The scenario without faults or random timing, whose workers come back after any exit. It keeps its size.
ReducedScenario healthy_copy(const Scenario& scenario, std::int64_t faults);

/// The groups that can meet these tasks.
std::vector<std::uint32_t> groups_around(const Description& description, const topology::Routes& routes,
                                         std::span<const TaskId> tasks);

/// One for each watched task alone and, with several tasks, one for a message of each. Each has only the
/// workers that can meet its tasks, so the work grows with the number of tasks and not with its square.
/// A task that publishes others, and a workflow, come with all that they lead to.
std::vector<ReducedScenario> reduce_scenario(const Scenario& scenario, const CheckOptions& options);

/// The same for two sets of reduced scenarios only if their searches are the same.
std::string key_of(std::span<const ReducedScenario> reductions);

}  // namespace acksim::check
