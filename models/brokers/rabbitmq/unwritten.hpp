#pragma once

#include <algorithm>
#include <cstdint>

#include "models/brokers/rabbitmq/ready_messages.hpp"

namespace acksim::rabbitmq {

/// What a classic queue has not written to disk yet. It writes when it owes a confirm, when its buffer is
/// full, and when it has idled long enough to hibernate. This is followed only while a kill lies ahead.
struct Unwritten {
  static constexpr std::uint32_t kBuffer = 4096;

  /// A queue that is woken soon waits longer the next time.
  bool has_hibernated_by(auto port) {
    const Time gap = port.now() - std::exchange(last_active, port.now());
    if (gap < patience) return false;
    draw_patience(port, gap > 11s ? std::max<Time>(patience / 2, 1s) : patience);
    return true;
  }

  /// RabbitMQ draws it, from once to twice the least.
  void draw_patience(auto port, Time least) { patience = least + least / 100 * port.raced_choice(100, 50); }

  [[nodiscard]] bool has(const Message& message) const { return is_followed && message.write == write; }

  bool is_followed = false;
  std::uint32_t write = 1;    // The number of the next.
  std::uint32_t entries = 0;  // In the buffer.
  Time last_active{};
  Time patience{};
  List<Message> acked;  // Messages that are on disk, and whose acks are not.
};

}  // namespace acksim::rabbitmq
