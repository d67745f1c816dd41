#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "models/protocol/records.hpp"
#include "models/rabbitmq/release.hpp"
#include "models/rabbitmq/settings.hpp"

namespace acksim::rabbitmq {

/// The broker's copy of a message. It is linked into its queue while ready, and into a channel while unacked.
struct Message : Link {
  Envelope envelope;
  Time expires = kNever;
  Time delivered{};
  std::uint64_t order = 0;  // Its place among returned messages.
  Stamp ticket = 0;         // Of its delivery, while it is unacked.
  std::uint32_t returns = 0;
  std::uint32_t consumer = 0;
  QueueId circle_start = kNone;  // The first queue that dead-lettered it.
  std::uint8_t level = 0;
  bool redelivered = false;
  bool was_rejected = false;
  bool was_dead_lettered = false;
  bool flagged_on_quorum = false;  // Its headers make any quorum queue call it redelivered.
};

/// The ready messages of one queue, in the order in which it serves them.
class ReadyMessages {
 public:
  ReadyMessages(const QueueSettings& queue, const Release& release)
      : is_quorum_(queue.type == QueueType::Quorum),
        priorities_(is_quorum_ ? release.quorum_priorities : QuorumPriorities::Strict),
        levels_(level_count(queue)) {}

  void reset() {
    for (List<Message>& level : levels_) level.clear();
    returned_.clear();
    size_ = top_ = highs_in_a_row_ = 0;
    order_ = 0;
  }

  [[nodiscard]] std::uint32_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }

  void push_back(Message& message) {
    message.order = ++order_;
    if (levels_.size() > 1) {
      message.level = level_of(message.envelope.job->priority);
      top_ = std::max<std::uint32_t>(top_, message.level);
    } else {
      message.level = 0;
    }
    levels_[message.level].push_back(message);
    ++size_;
  }

  /// A classic queue puts it back in its old place. A quorum queue serves returns first, as they came back.
  void put_back(Message& message) {
    if (is_quorum_) {
      message.order = ++order_;
      message.level = UINT8_MAX;
    }
    returned_.push_back(&message);
    std::ranges::push_heap(returned_, is_behind);
    ++size_;
  }

  Message& front() { return serves_returned() ? *returned_.front() : levels_[next_level()].front(); }

  Message& pop() {
    --size_;
    if (levels_.size() == 1 && returned_.empty()) [[likely]] {
      return take_front(levels_[0]);
    }
    if (serves_returned()) return pop_returned();
    const std::uint32_t level = next_level();
    highs_in_a_row_ = level > 0 && !levels_[0].empty() ? highs_in_a_row_ + 1 : 0;
    Message& message = take_front(levels_[level]);
    while (top_ > 0 && levels_[top_].empty()) --top_;
    return message;
  }

 private:
  static constexpr int kLowestHighPriority = 5;
  static constexpr int kUnsetQuorumPriority = 4;
  static constexpr std::size_t kQuorumLevels = 32;

  static bool is_behind(const Message* left, const Message* right) {
    return left->level != right->level ? left->level < right->level : left->order > right->order;
  }

  [[nodiscard]] std::size_t level_count(const QueueSettings& queue) const {
    if (!is_quorum_) return static_cast<std::size_t>(queue.arguments.max_priority) + 1;
    if (priorities_ == QuorumPriorities::Strict) return kQuorumLevels;
    return priorities_ == QuorumPriorities::Ignored ? 1 : 2;
  }

  [[nodiscard]] std::uint8_t level_of(int priority) const {
    if (priorities_ == QuorumPriorities::TwoHighForOneNormal) return priority >= kLowestHighPriority ? 1 : 0;
    if (priority < 0) return is_quorum_ ? kUnsetQuorumPriority : 0;
    return static_cast<std::uint8_t>(std::min(priority, static_cast<int>(levels_.size()) - 1));
  }

  [[nodiscard]] bool serves_returned() const {
    return !returned_.empty() && returned_.front()->level >= top_;
  }

  [[nodiscard]] std::uint32_t next_level() const {
    const bool is_normals_turn =
        priorities_ == QuorumPriorities::TwoHighForOneNormal && highs_in_a_row_ >= 2 && !levels_[0].empty();
    return is_normals_turn ? 0 : top_;
  }

  Message& pop_returned() {
    std::ranges::pop_heap(returned_, is_behind);
    Message& message = *returned_.back();
    returned_.pop_back();
    return message;
  }

  bool is_quorum_;
  QuorumPriorities priorities_;
  std::uint32_t size_ = 0;
  std::uint32_t top_ = 0;  // The highest level that is not empty.
  std::uint32_t highs_in_a_row_ = 0;
  std::uint64_t order_ = 0;
  std::vector<List<Message>> levels_;
  std::vector<Message*> returned_;  // A heap.
};

}  // namespace acksim::rabbitmq
