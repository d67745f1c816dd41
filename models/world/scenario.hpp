#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "models/celery/settings.hpp"
#include "models/consumer/settings.hpp"
#include "models/protocol/costs.hpp"
#include "models/rabbitmq/settings.hpp"
#include "models/redis/settings.hpp"
#include "models/workload/settings.hpp"
#include "models/world/operations.hpp"

namespace acksim {

enum class BrokerKind : std::uint8_t { RabbitMq, Redis };
enum class WorkerKind : std::uint8_t { Amqp, Celery };

struct BrokerSettings {
  BrokerKind kind = BrokerKind::RabbitMq;
  Time network_delay{};
  rabbitmq::BrokerSettings rabbitmq;
};

struct Task : workload::TaskSettings {
  celery::TaskOptions options;
};

/// One `[workers.NAME]` table.
struct WorkerGroup {
  std::string name;
  WorkerKind kind = WorkerKind::Amqp;
  std::optional<std::int64_t> count;  // With an autoscaler, how many there are at first.
  std::vector<QueueId> queues;        // Never empty.
  std::int64_t concurrency = 1;
  double slowdown = 1;
  std::optional<Time> start;  // Unset: consuming by time zero.
  Time restart_after = kNever;
  std::int64_t restarts = kUnlimited;
  std::optional<Autoscaler> autoscale;
  consumer::Settings consumer;
  celery::Launch launch;
  celery::Settings celery;
  redis::TransportOptions transport;
};

struct WorkerName {
  std::string name;
  std::uint32_t group = 0;
};

/// One cell of a scenario file, read and checked: all that a run needs.
/// Queues, tasks, resources and groups are sorted by name.
struct Scenario {
  std::string title;
  std::int64_t seed = 1;
  std::int64_t replications = 1;
  Time until = kNever;
  Time warmup{};  // Messages published before it stay out of the distributions and the throughput.
  BrokerSettings broker;
  TimingSettings timing;
  std::vector<rabbitmq::QueueSettings> queues;
  std::vector<Task> tasks;
  std::vector<workload::ResourceSettings> resources;
  std::vector<WorkerGroup> groups;
  std::vector<WorkerName> workers;  // Group by group, w1 to wN; an autoscaled group has its `max`.
  std::vector<Fault> faults;
  std::vector<Deploy> deploys;
};

}  // namespace acksim
