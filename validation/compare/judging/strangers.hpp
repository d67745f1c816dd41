#pragma once

#include <span>
#include <string>
#include <vector>

#include "validation/compare/judging/envelope.hpp"
#include "validation/compare/judging/gauges.hpp"

// A stranger is a message, or a sample of a queue's depth, that is like its match in no simulation. Each
// simulation has some too, against the others, and so tells how many chance alone makes.
namespace acksim::validation {

struct Strangers {
  std::string name;  // "histories", "fates", "final_states", "order", "starts", "depths"
  Topic topic{};
  Column simulated;
  std::size_t compared = 0;
  std::vector<std::uint32_t> real;  // Message numbers, or indices of probes.
  std::string first;                // In words.
};

/// Histories, fates and final states.
std::vector<Strangers> strange_endings(const ObservedRun& real, std::span<const ObservedRun> simulated);

/// The order of starts on each worker, and their times. They mean something only on the run's own workload.
std::vector<Strangers> strange_starts(const RealRun& real, std::span<const ObservedRun> simulated,
                                      Tolerance grain);

Strangers strange_depths(const Scenario& scenario, std::span<const Probe> probes, const ObservedRun& real,
                         std::span<const ObservedRun> simulated);

}  // namespace acksim::validation
