#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "study/check/check.hpp"
#include "study/check/explorer.hpp"
#include "study/check/fault_kinds.hpp"

namespace acksim::check {

struct SearchResult {
  Witnesses witnesses;
  std::map<Flaw, std::map<std::string, Trial>> by_task;  // The first trial that showed it for each task.
  std::vector<MessageLog> baselines;                     // By reduced scenario.
  std::int64_t runs = 0;
  std::int64_t depth = 0;  // Every combination of this many faults was tried.
  bool complete = false;
};

/// Searches reduced scenarios, and remembers them. Those that differ only in their names need one search
/// between them, the cases of a file often differ only in their faults, and a remedy leaves most tasks alone.
class Searches {
 public:
  /// It gives up soon after a flaw that `gives_up_at` accepts. The result does not depend on `options.jobs`.
  SearchResult of(std::span<const ReducedScenario> reductions, const CheckOptions& options,
                  const std::function<bool(const Flaw&)>& gives_up_at = {});

 private:
  std::unordered_map<std::string, Explorer> explorers_;
};

/// The combinations that hold no other, the smallest first.
std::vector<Combination> smallest_of(const std::set<Combination>& combinations);

}  // namespace acksim::check
