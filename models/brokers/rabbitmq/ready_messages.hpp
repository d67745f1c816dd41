#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "models/brokers/rabbitmq/release.hpp"
#include "models/brokers/rabbitmq/settings.hpp"
#include "models/contract/shelf.hpp"
#include "sim/pool.hpp"

namespace acksim::rabbitmq {

struct Consumer;

/// What has happened to a message in the broker.
struct History {
  Stamp ticket = 0;  // Of its delivery, while it is unacked.
  std::uint32_t returns = 0;
  std::uint32_t write = 0;       // Of its queue, that takes it to disk; see `Unwritten`.
  QueueId circle_start = kNone;  // The first queue that dead-lettered it since a worker rejected it.
  bool redelivered = false;
  bool was_dead_lettered = false;
  bool flagged_on_quorum = false;  // Its headers make any quorum queue call it redelivered.
};

/// The broker's copy of a message. It is linked into its queue while ready, and into a channel while unacked.
struct Message : Link, History {
  Envelope envelope;
  Time expires = kNever;
  Time delivered{};
  Consumer* consumer = nullptr;
  std::uint32_t order = 0;  // Its place among returned messages.
  std::uint16_t level = 0;
};

/// The ready messages of one queue, in the order in which it serves them.
class ReadyMessages {
 public:
  ReadyMessages(QueueId id, const QueueOptions& queue, const Release& release, Pool<Message>& messages)
      : is_quorum_(queue.type == QueueType::Quorum),
        priorities_(is_quorum_ ? release.quorum_priorities : QuorumPriorities::Strict),
        unset_level_(is_quorum_ && priorities_ == QuorumPriorities::Strict ? kUnsetQuorumPriority : 0),
        levels_(level_count(queue)),
        id_(id),
        messages_(messages) {}

  void reset() {
    for (List<Message>& level : levels_) level.clear();
    returned_.clear();
    shelf_.reset();
    size_ = top_ = 0;
    order_ = 0;
    served_ = 0;
  }

  [[nodiscard]] std::uint32_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }

  /// Gives it its place in the order of arrival, for when it is put back.
  void number(Message& message) { message.order = ++order_; }

  /// A message went straight to a consumer.
  void count_served() { ++served_; }

  /// The message may give up its records.
  void push_back(auto port, Message& message) {
    message.level = level_of(message.envelope.job->priority);
    top_ = std::max<std::uint32_t>(top_, message.level);
    if (++size_ > Shelf<Shelved>::kFrom || shelf_.size() > 0) [[unlikely]] {
      return push_far_back(port, message);
    }
    levels_[message.level].push_back(message);
  }

  /// A classic queue puts it back in its old place. A quorum queue serves returns first, as they came back.
  void put_back(Message& message) {
    if (is_quorum_) number(message);
    message.level = is_quorum_ ? UINT16_MAX : level_of(message.envelope.job->priority);
    returned_.push_back(&message);
    std::ranges::push_heap(returned_, is_behind);
    ++size_;
  }

  Message& front() { return serves_returned() ? *returned_.front() : levels_[next_level()].front(); }

  Message& pop(auto port) {
    --size_;
    if (top_ == 0 && returned_.empty() && shelf_.size() == 0) [[likely]] {
      ++served_;
      return take_front(levels_[0]);
    }
    return serves_returned() ? pop_returned() : pop_by_priority(port);
  }

  /// Observation ends, and with it the packed messages. The others can still be popped.
  void finish(auto port) {
    size_ -= shelf_.size();
    shelf_.finish(port, [&](std::size_t level, const Shelved& shelved) {
      levels_[level].push_back(*shelved.whole);
      ++size_;
    });
  }

 private:
  struct Shelved {
    Message* whole = nullptr;
    Time expires = kNever;
    std::uint32_t order = 0;
  };

  static constexpr int kLowestHighPriority = 5;
  static constexpr int kUnsetQuorumPriority = 4;
  static constexpr std::size_t kQuorumLevels = 32;

  /// The count may wrap around.
  static bool is_older(const Message& left, const Message& right) {
    return static_cast<std::int32_t>(left.order - right.order) < 0;
  }

  static bool is_behind(const Message* left, const Message* right) {
    return left->level != right->level ? left->level < right->level : is_older(*right, *left);
  }

  [[nodiscard]] std::size_t level_count(const QueueOptions& queue) const {
    if (!is_quorum_) return static_cast<std::size_t>(queue.arguments.max_priority) + 1;
    if (priorities_ == QuorumPriorities::Strict) return kQuorumLevels;
    return priorities_ == QuorumPriorities::Ignored ? 1 : 2;
  }

  [[nodiscard]] std::uint16_t level_of(int priority) const {
    if (priority < 0) return unset_level_;
    if (priorities_ == QuorumPriorities::TwoHighForOneNormal) return priority >= kLowestHighPriority ? 1 : 0;

    return static_cast<std::uint16_t>(std::min(priority, static_cast<int>(levels_.size()) - 1));
  }

  [[nodiscard]] bool serves_returned() const {
    return !returned_.empty() && returned_.front()->level >= top_;
  }

  /// With two levels, every third message that a quorum queue serves is the oldest, high or not.
  [[nodiscard]] std::uint32_t next_level() const {
    const bool is_normals_turn = priorities_ == QuorumPriorities::TwoHighForOneNormal && served_ % 3 == 2 &&
                                 !levels_[0].empty() && is_older(levels_[0].front(), levels_[top_].front());
    return is_normals_turn ? 0 : top_;
  }

  /// A level that has anything on the shelf also has a message in its list.
  [[gnu::noinline, gnu::flatten]] void push_far_back(auto port, Message& message) {
    if (levels_[message.level].empty()) return levels_[message.level].push_back(message);
    if (!port.can_pack(message.envelope) || message.redelivered || message.was_dead_lettered)
      return shelf_.put(port, message.level, nullptr, {&message});
    shelf_.put(port, message.level, message.envelope.job, {nullptr, message.expires, message.order});
    messages_.give_back(message);
  }

  [[gnu::noinline, gnu::flatten]] Message& pop_by_priority(auto port) {
    const std::uint32_t level = next_level();
    ++served_;
    Message& message = take_front(levels_[level]);
    if (levels_[level].empty()) {
      shelf_.take_some(port, level, [&](Job* job, const Shelved& shelved) {
        levels_[level].push_back(job == nullptr ? *shelved.whole : remake(*job, level, shelved));
      });
    }
    while (top_ > 0 && levels_[top_].empty()) --top_;
    return message;
  }

  Message& remake(Job& job, std::uint32_t level, const Shelved& shelved) {
    Message& message = messages_.take();
    static_cast<History&>(message) = {};
    message.envelope = {.job = &job, .queue = id_};
    message.expires = shelved.expires;
    message.order = shelved.order;
    message.level = static_cast<std::uint16_t>(level);
    return message;
  }

  [[gnu::noinline]] Message& pop_returned() {
    std::ranges::pop_heap(returned_, is_behind);
    Message& message = *returned_.back();
    returned_.pop_back();
    return message;
  }

  bool is_quorum_;
  QuorumPriorities priorities_;
  std::uint16_t unset_level_;
  std::uint32_t size_ = 0;
  std::uint32_t top_ = 0;     // The highest level that is not empty.
  std::uint64_t served_ = 0;  // Returns aside.
  std::uint32_t order_ = 0;
  std::vector<List<Message>> levels_;
  std::vector<Message*> returned_;  // A heap.
  Shelf<Shelved> shelf_;
  QueueId id_;
  Pool<Message>& messages_;
};

}  // namespace acksim::rabbitmq
