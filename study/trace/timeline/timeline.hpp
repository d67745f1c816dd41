#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "models/protocol/reason.hpp"
#include "study/trace/highlights.hpp"
#include "study/trace/timeline/curve.hpp"

namespace acksim::report {

/// What a timeline draws. Where an item lies follows from its kind.
enum class ItemKind : std::uint8_t {
  // Spans in a slot: an execution by its outcome, and its wait for a lock.
  Ok,
  Retry,
  Failed,
  Timeout,
  Killed,
  Running,
  Blocked,

  // Spans in the worker's buffer.
  Held,
  Deferred,

  // Spans across a whole worker.
  Down,
  Frozen,
  Draining,
  Disconnected,

  // Instants in a slot, or in the buffer if they have none.
  Redelivery,
  Commit,
  DuplicateCommit,
  RefusedCommit,
  External,
  DuplicateExternal,
  Ack,
  Reject,
  AckLost,

  // Instants across a whole worker, or in the slot of the child that was signalled.
  Kill,
  Term,
  Quit,
  Stop,
  Cont,

  // Instants in a queue.
  Requeued,
  Dropped,
};

std::string_view name_of(ItemKind kind);

/// A signal or a state. These few are kept all through a long run.
bool is_about_worker(ItemKind kind);

struct Item {
  ItemKind kind{};
  Reason reason = Reason::None;
  std::uint32_t owner = 0;  // The worker, or the queue.
  std::uint32_t slot = kNone;
  std::uint32_t message = 0;
  std::uint32_t execution = 0;
  Time from{};
  Time to{};
  std::uint32_t parent = 0;  // The message that published it.
};

/// Ready and Unacked from this time on.
struct Depth {
  QueueId queue = 0;
  std::uint32_t ready = 0;
  std::uint32_t unacked = 0;
  Time time{};
};

/// A stretch of the run of which every item is kept.
struct Window {
  std::string label;
  std::uint32_t message = 0;  // The one that it is about, if any.
  Time from{};
  Time to{};
};

struct WorkerLanes {
  std::string name;
  std::int64_t concurrency = 1;
  std::uint32_t slots = 1;   // How many of them are drawn.
  std::vector<double> busy;  // The overview: the mean number of executions in each bin.
  std::vector<double> held;
  bool crowded = false;  // It held too many to draw one by one.
};

struct QueueLane {
  std::string name;
  std::vector<double> ready;  // The overview: the peak in each bin.
  std::vector<double> unacked;
};

/// One replication, drawn. Its size is bounded: of a long run it keeps the beginning and the moments that
/// deserve attention, and an overview of the whole in equal bins.
struct Timeline {
  Time end{};
  Time focus{};                      // How much to show at first: all, but of a loop only a few rounds.
  std::vector<WorkerLanes> workers;  // See `choose_lanes`. Items and depths count by lane.
  std::vector<QueueLane> queues;
  std::size_t workers_left_out = 0;
  std::size_t queues_left_out = 0;
  std::vector<Item> items;  // By `from`.
  std::vector<Depth> depths;
  std::vector<Window> windows;         // Empty if everything is kept.
  std::vector<std::uint32_t> notable;  // The first message lost, duplicated, ..., and the slowest.
  std::vector<HarmedMessage> harmed;   // In order of time, up to a limit. One can be both doubled and lost.
  bool has_more_harmed = false;
  bool lacks_signals = false;  // Between the windows there were too many to keep them all.
  std::vector<CurvePoint> latency;
  std::vector<CurvePoint> wait;
};

/// The workers and queues that a timeline draws, each in the scenario's order.
struct Lanes {
  std::vector<WorkerId> workers;
  std::vector<QueueId> queues;
  std::size_t workers_left_out = 0;
};

}  // namespace acksim::report
