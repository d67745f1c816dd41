#pragma once

#include <algorithm>
#include <vector>

#include "models/rabbitmq/channel.hpp"

namespace acksim::rabbitmq {

/// Whose turn it is among the consumers of one queue. Speed and load play no part.
class Rotation {
 public:
  Rotation(const QueueSettings& queue, const Release& release)
      : removes_full_at_once_(queue.type == QueueType::Quorum),
        has_single_active_(queue.arguments.single_active_consumer),
        priority_displaces_(removes_full_at_once_ && release.priority_displaces_active_consumer) {}

  void set_rank_count(std::size_t count) { ranks_.resize(count); }

  /// Whether any worker of the scenario consumes the queue, now or later.
  [[nodiscard]] bool has_takers() const { return !ranks_.empty(); }

  void reset() {
    for (List<Consumer>& rank : ranks_) rank.clear();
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
    if (has_single_active_) [[unlikely]] {
      elect();
    }
    if (consumer.is_active && !consumer.is_in_rotation) join(consumer);
  }

  /// Takes out the first consumer with room, if any. Full ones that it passes leave the rotation.
  Consumer* take_next() {
    for (List<Consumer>& rank : ranks_) {
      while (!rank.empty()) {
        Consumer& consumer = take_front(rank);
        consumer.is_in_rotation = false;
        if (consumer.has_room()) return &consumer;
      }
    }
    return nullptr;
  }

  /// After a delivery to it. A classic queue notices a full window only at the consumer's next turn.
  void send_to_back(Consumer& consumer) {
    if (!removes_full_at_once_ || consumer.has_room()) join(consumer);
  }

 private:
  void join(Consumer& consumer) {
    consumer.is_in_rotation = true;
    ranks_[consumer.rank].push_back(consumer);
  }

  void activate(Consumer& consumer) {
    consumer.is_active = true;
    if (!consumer.is_in_rotation) join(consumer);
  }

  static void deactivate(Consumer& consumer) {
    if (consumer.is_in_rotation) unlink(consumer);
    consumer.is_active = consumer.is_in_rotation = false;
  }

  /// The single active consumer is the first subscriber, or the first of the highest priority. A quorum
  /// queue lets the next one begin only once the last has answered for all that it holds.
  void elect() {
    Consumer* chosen = candidates_.empty() ? nullptr : candidates_.front();
    if (priority_displaces_ && chosen != nullptr)
      chosen = *std::ranges::min_element(candidates_, {}, &Consumer::rank);
    if (active_ != nullptr && active_ != chosen) {
      deactivate(*active_);
      if (priority_displaces_ && active_->held > 0) return;
    }
    active_ = chosen;
    if (chosen != nullptr && !chosen->is_active) activate(*chosen);
  }

  bool removes_full_at_once_;
  bool has_single_active_;
  bool priority_displaces_;
  std::vector<List<Consumer>> ranks_;
  std::vector<Consumer*> candidates_;
  Consumer* active_ = nullptr;
};

}  // namespace acksim::rabbitmq
