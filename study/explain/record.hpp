#pragma once

#include <cstdint>
#include <vector>

#include "models/protocol/fact.hpp"
#include "study/explain/story.hpp"
#include "study/explain/surroundings.hpp"

namespace acksim::explain {

/// A fact about a message or about a worker that has it, with what was going on at the time.
struct RecordedFact {
  Fact fact;
  Views views;                // After it.
  LastSignal last_signal;     // The last one that the fact's worker got.
  Time waited{};              // Delivered, Received: in the queue. Started: in the worker's line.
  IdlePeer peer;              // Started
  std::uint32_t behind = 0;   // If its worker has no free slot: the first of the messages there,
  std::uint32_t ahead = 0;    // and how many they are.
  std::uint32_t skipped = 0;  // Delivered: how many rounds just before this one were left out.
  std::uint32_t children =
      0;  // If any, `fact` is the publish of the first of so many that this message sent.
};

/// The life of one message. A round runs from one delivery to the next; once there are many, a round that
/// repeats an earlier one is only counted.
class Record {
 public:
  /// A copy that a worker has, or that the broker thinks it has.
  struct HeldCopy {
    std::uint64_t delivery = 0;  // 0: popped, and not yet read.
    WorkerId worker = kNone;
    bool unacked = false;
    bool held = true;  // It has yet to start, or to be forgotten.
    bool running = false;
    bool answered = false;  // An ack or a reject is on its way.
    std::uint32_t slot = kNone;
    Time queued{};
  };

  explicit Record(const Description& description) : description_(&description) {}

  /// A fact about the message, before the surroundings have noted it.
  void note(const Fact& fact, const Surroundings& surroundings);
  /// The publish of another message by this one.
  void note_child(const Fact& published);
  /// A fact about a worker. It is kept if it touches the message.
  void note_worker(const Fact& fact, const Surroundings& surroundings);
  /// The totals of a queue follow the fact that changed them.
  void note_depth(const Fact& depth);

  [[nodiscard]] const std::vector<RecordedFact>& facts() const { return facts_; }
  [[nodiscard]] const std::vector<HeldCopy>& copies() const { return copies_; }
  [[nodiscard]] const Views& views() const { return views_; }
  [[nodiscard]] QueueId queue() const { return queue_; }
  [[nodiscard]] std::uint32_t deliveries() const { return deliveries_; }
  [[nodiscard]] bool is_settled() const {
    return !facts_.empty() && facts_.back().fact.kind == FactKind::Settled;
  }

 private:
  void track_broker(const Fact& fact);
  void track_worker(const Fact& fact);
  void take(const Fact& fact);
  void release(WorkerId worker);
  [[nodiscard]] std::uint32_t close_round();
  [[nodiscard]] RecordedFact describe(const Fact& fact, const Surroundings& surroundings) const;
  void keep(const RecordedFact& recorded);

  const Description* description_;
  std::vector<RecordedFact> facts_;
  std::vector<HeldCopy> copies_;
  std::vector<std::size_t> shapes_;  // A hash of each round that was kept.
  std::size_t round_begin_ = 0;
  std::uint32_t deliveries_ = 0;
  Views views_;
  QueueId queue_ = kNone;
  Time ready_since_{};
};

}  // namespace acksim::explain
