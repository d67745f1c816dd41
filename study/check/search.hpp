#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "study/check/check.hpp"
#include "study/check/judge.hpp"

namespace acksim::check {

/// The budget of one search: about a minute's work.
inline constexpr std::int64_t kMostFacts = 1'000'000'000;

/// A trial in which a message comes to harm.
struct Witness {
  Trial trial;
  std::uint32_t message = 0;
  std::uint32_t complexity = 0;  // The lower it is, the easier the story is to follow.
};

/// For each flaw, the plainest witness of each combination of faults that shows it.
using Witnesses = std::map<Flaw, std::map<Combination, Witness>>;

/// For each flaw and each task that it can happen to, the first trial that showed it.
using TrialsByTask = std::map<Flaw, std::map<std::string, Trial>>;

struct SearchResult {
  Witnesses witnesses;
  TrialsByTask by_task;
  std::vector<MessageLog> baselines;  // By reduced scenario.
  std::int64_t runs = 0;
  std::int64_t facts = 0;
  std::int64_t depth = 0;  // Every combination of this many faults was tried.
  bool complete = false;
};

bool applies(FaultKind kind, const Description& description, WorkerId worker);

/// Breadth first: every trial with one fault, then each of those with every later fault, and so on. It gives
/// up at the first flaw that `gives_up_at` accepts. The result does not depend on `options.jobs`.
SearchResult search(std::span<const ReducedScenario> reductions, const CheckOptions& options,
                    const std::function<bool(const Flaw&)>& gives_up_at = {});

/// The combinations that hold no other, the smallest first.
std::vector<Combination> smallest_of(const std::set<Combination>& combinations);

}  // namespace acksim::check
