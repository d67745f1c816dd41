#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "models/protocol/fact.hpp"
#include "models/world/scenario.hpp"

namespace acksim::why {

/// The last signal that ended a worker's process or one of its children, or set it shutting down.
struct Blow {
  Time time = kNever;
  Signal signal = Signal::Kill;
  Target target = Target::Group;
  Reason reason = Reason::None;
};

/// A worker that had nothing to do while another held a message back.
struct IdlePeer {
  WorkerId worker = kNone;
  Time idle{};  // For how much of the hold.
};

/// What the workers and queues are doing, which a fact about one message does not say.
class Surroundings {
 public:
  struct Waiting {
    std::uint64_t delivery = 0;
    std::uint32_t message = 0;
    Time since{};
  };

  struct Worker {
    std::deque<Waiting> line;            // Held, and free to run.
    std::vector<std::uint32_t> running;  // Messages, in the order in which they started.
    Blow blow;
    Time idle_since = kNever;
    bool serving = false;
  };

  struct Depth {
    std::uint32_t ready = 0;
    std::uint32_t unacked = 0;
  };

  explicit Surroundings(const Scenario& scenario);

  void note(const Fact& fact);

  [[nodiscard]] const Worker& worker(WorkerId id) const { return workers_[id]; }
  [[nodiscard]] Depth depth(QueueId queue) const { return depths_[queue]; }

  /// These two are for a `Started` fact that has not been noted yet.
  [[nodiscard]] Time time_held(const Fact& start) const;
  [[nodiscard]] IdlePeer idle_peer(const Fact& start) const;

 private:
  void note_worker(Worker& worker, const Fact& fact);

  const Scenario* scenario_;
  std::vector<Worker> workers_;
  std::vector<Depth> depths_;
  std::size_t idle_workers_ = 0;
};

bool consumes(const WorkerGroup& group, QueueId queue);

}  // namespace acksim::why
