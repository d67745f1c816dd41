#pragma once

#include <cstdint>
#include <optional>

#include "models/protocol/names.hpp"
#include "models/protocol/vocabulary.hpp"
#include "sim/distribution.hpp"

namespace acksim {

/// A point in one execution of one message.
struct FaultPoint {
  std::int64_t message = 1;
  std::int64_t execution = 1;
  Point point = Point::AfterCommit;
};

/// It has one of `at`, `at_point` and `every`, and one of `signal`, `disconnect` and `raise`.
struct Fault {
  WorkerId worker = kNone;  // With a point or a `message`, kNone is whichever worker has the message.
  std::optional<Time> at;
  std::optional<FaultPoint> at_point;
  std::optional<Distribution> every;
  std::optional<Signal> signal;
  Target target = Target::Group;
  std::int64_t message = 0;  // Picks the child. 0: the point's own, or else the first busy one.
  Time grace = kNever;       // After TERM or QUIT: KILL the group if it is still there.
  std::optional<Time> disconnect;
  bool raise = false;  // The execution raises an exception; only before or after its commit.
};

/// A rolling deploy: TERM, KILL after the grace, a replacement, and then the next worker.
struct Deploy {
  std::uint32_t group = 0;  // `workers`
  Time at{};
  Time every = kNever;
  Time grace = 30s;
  Time startup = 5s;       // From the old worker's exit until the new one is ready.
  std::int64_t batch = 1;  // How many workers are away at once.
};

enum class ScaleMetric : std::uint8_t { Ready, ReadyAndUnacked };

/// Keeps one worker for every `target` messages in the group's queues. It removes the highest numbers first.
struct Autoscaler {
  std::int64_t min = 0;
  std::int64_t max = 1;
  ScaleMetric metric = ScaleMetric::Ready;
  double target = 5;
  Time poll = 30s;
  Time cooldown = 5min;  // It keeps as many workers as any poll this recent asked for.
  Time startup = 5s;
  Time grace = 30s;
};

}  // namespace acksim
