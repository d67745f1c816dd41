#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "models/contract/description.hpp"
#include "models/protocol/fact.hpp"

namespace acksim::explain {

/// The last signal that ended a worker's process or one of its children, or set it shutting down.
struct LastSignal {
  Time time = kNever;
  Signal signal = Signal::Kill;
  Target target = Target::Group;
  Reason reason = Reason::None;
};

/// A worker that had nothing to do while another held a message back.
struct IdlePeer {
  WorkerId worker = kNone;
  Time idle{};  // For how much of the time that the message was held.
};

/// What the workers and queues are doing, which a fact about one message does not say.
class Surroundings {
 public:
  struct Waiting {
    std::uint32_t message = 0;
    Time since{};
  };

  /// Its messages are keyed by delivery number, so the oldest comes first.
  struct Worker {
    std::map<std::uint64_t, Waiting> line;  // Held, and free to run.
    std::map<std::uint64_t, std::uint32_t> running;
    LastSignal last_signal;
    Time idle_since = kNever;
    bool is_connected = false;
    bool timed_out_idle = false;  // The ack timeout closed its channel while it had nothing to do.
    bool is_stopped = false;
    bool is_leaving = false;
    bool serving = false;  // Connected, and neither stopped nor leaving.
  };

  struct Depth {
    std::uint32_t ready = 0;
    std::uint32_t unacked = 0;
  };

  explicit Surroundings(const Description& description);

  void note(const Fact& fact);

  /// Before a time in which it hears only the facts about workers. It then takes them for idle.
  void forget_messages(Time now);

  [[nodiscard]] const Worker& worker(WorkerId id) const { return workers_[id]; }
  [[nodiscard]] Depth depth(QueueId queue) const { return depths_[queue]; }

  /// These two are for a `Started` fact that has not been noted yet.
  [[nodiscard]] Time time_held(const Fact& start) const;
  [[nodiscard]] IdlePeer idle_peer(const Fact& start) const;

 private:
  void note_worker(Worker& worker, const Fact& fact);
  void update_idleness(Worker& worker, Time now);

  const Description* description_;
  std::vector<Worker> workers_;
  std::vector<Depth> depths_;
  std::size_t idle_workers_ = 0;
};

}  // namespace acksim::explain
