#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "study/report/timeline.hpp"

namespace acksim::report {

/// One thing that happens, for a viewer who steps through a run. Places are "queue 0", "delay", "buffer 1",
/// "slot 1 0", "store", "outside" (for external effects) and "fate lost".
struct Move {
  Time time{};
  std::string text;
  std::uint32_t message = 0;
  std::vector<std::string> from;  // The message leaves these places, if it is there.
  std::string to;
  std::vector<Depth> depths;                              // Of the queues that changed.
  std::optional<std::pair<WorkerId, std::string>> state;  // "down", "stopping", or empty for up.
  /// The first place after it at which a fault can strike, if there is one in the same instant.
  std::optional<FaultPoint> pause;
};

/// Where everything is after some moves.
struct Scene {
  std::map<std::string, std::deque<std::uint32_t>> places;
  std::map<QueueId, Depth> depths;
  std::map<WorkerId, std::string> states;

  void apply(const Move& move);
};

struct Playback {
  std::size_t skipped = 0;  // Moves before the first that is kept.
  Scene opening;            // What those have left.
  std::deque<Move> moves;
  bool complete = true;  // False if the run goes on after the last.
};

/// A moment of a run: the move with this index, or else the last one up to this time.
struct Moment {
  Time time{};
  std::optional<std::size_t> move;
};

/// At most `most` moves of a replication: its first, or those around a moment, most of them after it.
Playback record_playback(const Scenario& scenario, std::int64_t replication, std::size_t most,
                         const Moment& around = {.move = 0});

}  // namespace acksim::report
