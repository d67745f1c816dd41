#pragma once

#include <atomic>
#include <cstdint>
#include <string>

#include "models/scenario/document.hpp"

namespace acksim::lab {

inline constexpr std::int64_t kMostMessagesInRun = 100'000;
inline constexpr std::int64_t kMostExecutionsInRun = 500'000;
inline constexpr std::int64_t kMostRuns = 1000;

struct PlanOptions {
  std::string only;       // A case, or a cell by name or number. Empty is every cell.
  std::int64_t runs = 3;  // Run N has the draws of replication N.
};

/// What the lab needs to run a scenario for real, as JSON text: for each cell its settings, and for each run
/// the messages and fault times that a simulation of it would draw. A load past the limits is an InputError.
std::string plan(const Document& document, const PlanOptions& options = {},
                 const std::atomic<bool>* interrupt = nullptr);

}  // namespace acksim::lab
