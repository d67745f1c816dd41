#pragma once

#include <cstdint>

#include "models/contract/events.hpp"

namespace acksim {

enum class WorldTimer : std::uint8_t {
  Ready,      // who: the worker; stamp: its process
  GraceOver,  // who: the worker; stamp: its process
  Fault,      // who: the fault; stamp: the worker that reached its point
  Deploy,     // who: the deploy
  Poll,       // who: the autoscaled group
};

inline Event world_timer(WorldTimer code, std::uint32_t who, Stamp stamp = 0) {
  return Event{EventKind::WorldTimer, who, code, stamp};
}

}  // namespace acksim
