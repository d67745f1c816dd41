#pragma once

#include <deque>
#include <map>
#include <optional>
#include <utility>

#include "models/protocol/fact.hpp"
#include "study/trace/timeline/excerpt.hpp"
#include "study/trace/timeline/level.hpp"

namespace acksim::report {

/// An item that begins with this fact; an instant unless it is closed later.
Item item_at(const Fact& fact, ItemKind kind, std::uint32_t lane, std::uint32_t slot);

/// Turns the facts about one worker into items.
class WorkerRecorder {
 public:
  WorkerRecorder(std::uint32_t lane, WorkerLanes& lanes, Excerpt& excerpt, std::size_t buffer_room, Time end)
      : lane_(lane), lanes_(lanes), excerpt_(excerpt), buffer_room_(buffer_room), busy_(end), held_(end) {
    states_[ItemKind::Down] = {.kind = ItemKind::Down, .owner = lane};
  }

  void note(const Fact& fact);
  void finish(Time end);

 private:
  struct Holding {
    Item item;
    bool drawn = true;
    std::optional<Item> early_ack;
  };

  void close(Item item, Time now);
  template <class Key>
  void close(std::map<Key, Item>& open, Key key, Time now);
  void close_all(Time now);
  void enter(const Fact& fact, ItemKind state);
  void hold(const Fact& fact);
  void hold_as(const Fact& fact, ItemKind kind);
  void release(std::uint64_t delivery, std::uint32_t slot, Time now);
  void start(const Fact& fact);
  void end(const Fact& fact);
  void answer(const Fact& fact, ItemKind kind);
  void signal(const Fact& fact);
  void mark(const Fact& fact, ItemKind kind);
  void add_if_drawn(const Item& item);

  using Placed = std::pair<std::uint64_t, std::uint32_t>;  // A delivery and its slot.

  std::uint32_t lane_;
  WorkerLanes& lanes_;
  Excerpt& excerpt_;
  std::size_t buffer_room_;  // For further held spans at one time.
  std::map<std::uint64_t, Holding> holdings_;
  std::map<std::uint64_t, std::uint32_t> running_;  // These two place the acks that a window may show.
  std::deque<Placed> ended_;                        // The latest first.
  std::map<std::uint32_t, Item> blocked_;
  std::map<ItemKind, Item> states_;
  Level busy_;
  Level held_;
};

}  // namespace acksim::report
