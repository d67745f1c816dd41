#pragma once

#include <cstdint>

#include "models/brokers/rabbitmq/ready_messages.hpp"
#include "models/contract/connection.hpp"
#include "models/settings/costs.hpp"
#include "sim/alarm.hpp"

namespace acksim::rabbitmq {

inline constexpr std::uint32_t kNoLimit = UINT32_MAX;

/// One worker's connection, with its one channel.
struct Channel {
  enum class State : std::uint8_t {
    Closed,
    Open,
    Closing,  // The broker has closed it, and waits for the client to agree.
  };

  List<Message> unacked;  // In order of delivery.
  std::uint32_t held = 0;
  std::uint32_t shared_window = kNoLimit;
  Stamp connection = 0;
  State state = State::Closed;
  bool shares_among_several = false;
  bool auto_ack = false;
  Alarm watch;
  Time last_arrival = -kNever;  // Frames to one worker never overtake each other.
  Time watch_period{};          // No deadline comes sooner than this after the broker has looked.
  Time last_heard{};
  Time tick_origin{};
  Charge to_worker;
  Time opened{};
  Time sleeps_since = kNever;  // Its client polls, and found nothing then.
  std::uint32_t first_consumer = 0;
  std::uint32_t consumer_count = 0;
  std::uint32_t turn = 0;  // Which consumer goes first when the shared window opens.
};

struct Queue;

struct Consumer {
  Channel* channel = nullptr;
  Queue* source = nullptr;
  Consumer* next = nullptr;  // In its queue's rotation, while it is there.
  Consumer* previous = nullptr;
  WorkerId worker = 0;
  QueueId queue = 0;
  std::uint32_t rank = 0;  // Of its priority among those of its queue, from the highest.
  std::uint32_t held = 0;
  std::uint32_t window = kNoLimit;
  bool is_subscribed = false;
  bool is_asleep = false;  // It is among its queue's `sleepers`.
  bool is_active = false;  // Subscribed, and not kept waiting by a single active consumer.

  void hold(int change) {
    held += change;
    channel->held += change;
  }

  [[nodiscard]] bool is_in_rotation() const { return next != nullptr; }

  [[nodiscard]] bool has_room() const { return held < window && channel->held < channel->shared_window; }
};

}  // namespace acksim::rabbitmq
