#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "models/contract/description.hpp"

namespace acksim::topology {

enum class HazardKind : std::uint8_t {
  UnconsumedQueue,
  RefusedConsumer,
  UnboundedCycle,
  BatchAckOverPrefetch,
  ConsumerTimeout,
  Heartbeat,
  VisibilityTimeout,
};

/// "unconsumed_queue"
std::string_view name_of(HazardKind kind);

/// A flaw that the settings show without a run.
struct Hazard {
  HazardKind kind{};
  std::string problem;  // Lower case, no full stop: "nobody consumes queue mail, so task send never runs".
  std::string remedy;   // Likewise: "add it to the queues of a worker".

  // Where it lies, as far as each applies.
  QueueId queue = kNone;
  TaskId task = kNone;
  std::uint32_t group = kNone;
};

/// Every hazard, in a fixed order; none for a healthy scenario.
std::vector<Hazard> find_hazards(const Description& description);
inline std::vector<Hazard> find_hazards(const Scenario& scenario) {
  return find_hazards(Description{scenario});
}

/// The problem and the remedy on one line.
std::string describe(const Hazard& hazard);

}  // namespace acksim::topology
