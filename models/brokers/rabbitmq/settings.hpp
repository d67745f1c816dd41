#pragma once

#include <cstdint>
#include <optional>

#include "models/brokers/rabbitmq/kind.hpp"
#include "models/settings/form.hpp"
#include "sim/time.hpp"

namespace acksim::rabbitmq {

enum class QueueType : std::uint8_t { Classic, Quorum };
enum class ExchangeType : std::uint8_t { Direct, Topic };

struct Settings {
  Version version{4, 2};
  Time consumer_timeout = 30min;
  Time channel_tick_interval = 60s;
  std::optional<bool> permit_transient_nonexcl_queues;

  static void declare(auto& key) {
    using S = Settings;
    key("version", &S::version, form::Release{3, 8}, "The release of RabbitMQ, whose rules then apply.");
    key("consumer_timeout", &S::consumer_timeout, form::Span{.least = 1ms, .or_never = true},
        "How long a delivery may stay unacked before the broker takes it back.")
        .only(kind());
    key("channel_tick_interval", &S::channel_tick_interval, form::Span{.least = 1ms},
        "How often RabbitMQ checks each channel for `consumer_timeout`.")
        .only(kind());
    key("permit_transient_nonexcl_queues", &S::permit_transient_nonexcl_queues, form::Flag{},
        "`deprecated_features.permit.transient_nonexcl_queues`, which Celery's control queues need before "
        "5.7.")
        .unset("true before 4.3")
        .only(kind());
  }
};

struct QueueArguments {
  Time message_ttl = kNever;
  std::int64_t max_length = kUnlimited;
  Overflow overflow = Overflow::DropHead;
  std::int64_t max_priority = 0;
  std::optional<std::int64_t> delivery_limit;  // Unset is the release's default; negative is no limit.
  bool single_active_consumer = false;
  std::optional<Time> consumer_timeout;

  static void declare(auto& key) {
    using S = QueueArguments;
    key("x-message-ttl", &S::message_ttl, form::Span{.or_never = true, .bare = 1ms},
        "How long a message may stay ready.");
    key("x-max-length", &S::max_length, form::Whole{.most = kUnlimited - 1, .or_none = true},
        "How many messages may be ready.");
    key("x-overflow", &S::overflow, form::Choice{{"drop-head", "reject-publish", "reject-publish-dlx"}},
        "What a full queue discards: the oldest message or the new one.");
    key("x-max-priority", &S::max_priority, form::Whole{.most = 255},
        "The highest priority of a classic queue. With 0 it ignores priorities.");
    key("x-delivery-limit", &S::delivery_limit, form::Whole{.least = -1},
        "A quorum queue drops a message that returns more often than this. -1 is no limit.")
        .unset("20 from RabbitMQ 4.0, none before");
    key("x-single-active-consumer", &S::single_active_consumer, form::Flag{},
        "One consumer at a time gets every message.");
    key("x-consumer-timeout", &S::consumer_timeout, form::Span{.least = 1ms, .bare = 1ms},
        "This queue's own `consumer_timeout`.")
        .unset("the broker's");
  }
};

struct QueueOptions {
  QueueType type = QueueType::Classic;
  QueueArguments arguments;
  ExchangeType exchange_type = ExchangeType::Direct;
};

}  // namespace acksim::rabbitmq
