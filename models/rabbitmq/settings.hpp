#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "models/protocol/names.hpp"
#include "sim/time.hpp"

namespace acksim::rabbitmq {

enum class QueueType : std::uint8_t { Classic, Quorum };
enum class ExchangeType : std::uint8_t { Direct, Topic };
enum class Overflow : std::uint8_t { DropHead, RejectPublish, RejectPublishDlx };

struct BrokerSettings {
  Version version{4, 2};
  Time consumer_timeout = 30min;
  Time channel_tick_interval = 60s;
};

struct QueueArguments {
  QueueId dead_letter_queue = kNone;
  Time message_ttl = kNever;
  std::int64_t max_length = kUnlimited;
  Overflow overflow = Overflow::DropHead;
  std::int64_t max_priority = 0;
  std::optional<std::int64_t> delivery_limit;  // Unset is the release's default; negative is no limit.
  bool single_active_consumer = false;
  std::optional<Time> consumer_timeout;
};

struct QueueSettings {
  std::string name;
  QueueType type = QueueType::Classic;
  QueueArguments arguments;
  ExchangeType exchange_type = ExchangeType::Direct;
};

}  // namespace acksim::rabbitmq
