#pragma once

#include <algorithm>
#include <vector>

#include "models/brokers/rabbitmq/channel.hpp"

namespace acksim::rabbitmq {

/// Whose turn it is among the consumers of one queue. Speed and load play no part. The consumers of each
/// priority stand in a circle, so going to the back is only a step forward.
class Rotation {
 public:
  Rotation(const QueueRules& rules, const QueueOptions& queue, const Release& release)
      : is_quorum_(queue.type == QueueType::Quorum),
        full_keep_their_place_(rules.full_consumers_keep_their_place),
        has_single_active_(rules.has_single_active_consumer),
        priority_displaces_(is_quorum_ && release.priority_displaces_active_consumer) {}

  void set_rank_count(std::size_t count) {
    rank_count_ = count;
    lower_.resize(count - 1);
  }

  /// Whether any worker of the scenario consumes the queue, now or later.
  [[nodiscard]] bool has_takers() const { return rank_count_ > 0; }

  void reset() {
    top_ = nullptr;
    std::ranges::fill(lower_, nullptr);
    candidates_.clear();
    active_ = nullptr;
  }

  void subscribe(Consumer& consumer) {
    consumer.is_subscribed = true;
    if (!has_single_active_) return activate(consumer);
    candidates_.push_back(&consumer);
    elect();
  }

  void cancel(Consumer& consumer) {
    consumer.is_subscribed = false;
    deactivate(consumer);
    if (!has_single_active_) return;
    std::erase(candidates_, &consumer);
    elect();
  }

  /// After its window has gained room. One that has kept its place stays there.
  void readmit(Consumer& consumer) {
    if (consumer.is_in_rotation()) [[likely]] {
      return;
    }
    if (consumer.is_active) return join(consumer);
    if (has_single_active_) elect();
  }

  /// Gives the turn to the first consumer with room, if any, and counts the delivery to come. Full ones that
  /// it passes leave. So does the one that it fills, on a quorum queue; a classic queue notices later.
  Consumer* take_turn() {
    if (top_ != nullptr && top_->has_room()) [[likely]] {
      return &give_turn(top_);
    }
    for (std::uint32_t rank = 0; rank < rank_count_; ++rank) {
      for (Consumer*& front = front_of(rank); front != nullptr; leave(*front)) {
        if (front->has_room()) return &give_turn(front);
      }
    }
    return nullptr;
  }

 private:
  Consumer*& front_of(std::uint32_t rank) { return rank == 0 ? top_ : lower_[rank - 1]; }

  Consumer& give_turn(Consumer*& front) {
    Consumer& consumer = *front;
    consumer.hold(1);
    front = consumer.next;
    if (consumer.held == consumer.window && !full_keep_their_place_) [[unlikely]] {
      leave(consumer);
    }
    return consumer;
  }

  void join(Consumer& consumer) {
    Consumer*& front = front_of(consumer.rank);
    if (front == nullptr) {
      front = consumer.next = consumer.previous = &consumer;
      return;
    }
    Consumer& first = *front;
    Consumer& last = *first.previous;
    consumer.next = &first;
    consumer.previous = &last;
    last.next = first.previous = &consumer;
  }

  void leave(Consumer& consumer) {
    Consumer*& front = front_of(consumer.rank);
    if (front == &consumer) front = consumer.next == &consumer ? nullptr : consumer.next;
    consumer.previous->next = consumer.next;
    consumer.next->previous = consumer.previous;
    consumer.next = nullptr;
  }

  void activate(Consumer& consumer) {
    consumer.is_active = true;
    join(consumer);
  }

  void deactivate(Consumer& consumer) {
    if (consumer.is_in_rotation()) leave(consumer);
    consumer.is_active = false;
  }

  /// The first subscriber is the single active consumer. Priority picks its successor on a classic queue.
  /// Where it displaces too, the next one begins only once the last has answered for all that it holds.
  [[gnu::noinline]] void elect() {
    if (!priority_displaces_ && active_ != nullptr && active_->is_subscribed) return;
    Consumer* chosen = candidates_.empty() ? nullptr : candidates_.front();
    if (chosen != nullptr && (priority_displaces_ || !is_quorum_))
      chosen = *std::ranges::min_element(candidates_, {}, &Consumer::rank);
    if (active_ != nullptr && active_ != chosen) {
      deactivate(*active_);
      if (priority_displaces_ && active_->held > 0) return;
    }
    active_ = chosen;
    if (chosen != nullptr && !chosen->is_active) activate(*chosen);
  }

  Consumer* top_ = nullptr;       // The front of the highest rank.
  std::vector<Consumer*> lower_;  // Those of the others.
  std::size_t rank_count_ = 0;
  bool is_quorum_;
  bool full_keep_their_place_;
  bool has_single_active_;
  bool priority_displaces_;
  std::vector<Consumer*> candidates_;
  Consumer* active_ = nullptr;
};

}  // namespace acksim::rabbitmq
