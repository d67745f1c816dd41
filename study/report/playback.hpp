#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "study/report/timeline.hpp"

namespace acksim::report {

/// One thing that happens, for a viewer who steps through a run. Places are "queue 0", "delay", "buffer 1",
/// "slot 1 0", "store" and "fate lost".
struct Move {
  Time time{};
  std::string text;
  std::uint32_t message = 0;
  std::vector<std::string> from;  // The message leaves these places, if it is there.
  std::string to;
  std::vector<Depth> depths;                              // Of the queues that changed.
  std::optional<std::pair<WorkerId, std::string>> state;  // "down", "stopping", or empty for up.
};

struct Playback {
  std::vector<Move> moves;
  bool complete = true;
};

/// The first `most` moves of a replication.
Playback record_playback(const Scenario& scenario, std::int64_t replication, std::size_t most);

}  // namespace acksim::report
