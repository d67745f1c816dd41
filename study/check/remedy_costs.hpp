#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <vector>

#include "study/check/full_search.hpp"
#include "study/metrics/run_result.hpp"

namespace acksim::check {

/// A sentence for each harm that a change brings in, or opens to further kinds of fault.
std::vector<std::string> new_dangers(const Risks& before, const Risks& after, const CheckOptions& options);

/// A short run without faults.
RunResult run_for_speed(const Scenario& whole, const std::atomic<bool>* interrupt);

bool is_much_slower(const RunResult& run, const RunResult& than);

/// A sentence on throughput and latency, if both runs have them.
std::optional<std::string> change_of_speed(const RunResult& before, const RunResult& after);

}  // namespace acksim::check
