#pragma once

#include <cstdint>
#include <vector>

#include "models/brokers/redis/kind.hpp"
#include "models/settings/form.hpp"
#include "sim/time.hpp"

namespace acksim::redis {

enum class QueueOrder : std::uint8_t { RoundRobin, Priority, Sorted };

enum class Persistence : std::uint8_t { Rdb, Aof, None };

struct Settings {
  Persistence persistence = Persistence::Rdb;
  Time snapshot_every = 5min;

  static void declare(auto& key) {
    using S = Settings;
    key("persistence", &S::persistence, form::Choice{{"rdb", "aof", "off"}},
        "What Redis keeps on disk: snapshots, every write (`appendonly yes`), or nothing.")
        .only(kind());
    key("snapshot_every", &S::snapshot_every, form::Span{.least = 1s},
        "How often Redis saves a snapshot. By its default `save`, that is 1m from 10,000 changes a minute, "
        "5m from 100 in five minutes, "
        "and 1h below.")
        .only(kind());
  }
};

/// Celery's `broker_transport_options`.
struct TransportOptions {
  Time visibility_timeout = 1h;
  QueueOrder queue_order_strategy = QueueOrder::RoundRobin;
  std::vector<std::int64_t> priority_steps{0, 3, 6, 9};  // Ascending from 0; the same for every worker.

  /// Whether the order in which a worker happens to name its queues lasts, and so biases the figures.
  [[nodiscard]] bool keeps_chance_order() const { return queue_order_strategy == QueueOrder::Priority; }

  static void declare(auto& key) {
    using S = TransportOptions;
    key("visibility_timeout", &S::visibility_timeout, form::Span{.least = 1ms, .bare = 1s},
        "On Redis, a message that has been unacked for longer than this is put back into its queue.");
    key("queue_order_strategy", &S::queue_order_strategy, form::Choice{{"round_robin", "priority", "sorted"}},
        "The order in which a worker tries its queues: in turn, in an order that chance fixes at its start, "
        "or by name.");
    key("priority_steps", &S::priority_steps, form::Wholes{{.most = 255}},
        "Where each level of priority begins. The lowest is served first.");
  }
};

}  // namespace acksim::redis
