#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "models/settings/form.hpp"
#include "sim/time.hpp"

namespace acksim::sqs {

inline constexpr Time kLongestVisibilityTimeout = 12h;

/// One entry of `predefined_queues`, without its address and keys.
struct PredefinedQueue {
  std::map<std::int64_t, Time> backoff_policy;  // By the number of receives.
  std::vector<std::string> backoff_tasks;
};

using PredefinedQueues = std::map<std::string, PredefinedQueue, std::less<>>;

/// Celery's `broker_transport_options`.
struct TransportOptions {
  Time visibility_timeout = 30min;
  Time wait_time = 10s;
  Time polling_interval = 1s;
  PredefinedQueues predefined_queues;
};

struct QueueOptions {
  std::optional<Time> visibility_timeout;
  Time retention = 96h;
  std::int64_t max_receive_count = kUnlimited;
  std::int64_t message_groups = 1;
};

inline bool is_fifo(std::string_view queue) { return queue.ends_with(".fifo"); }

}  // namespace acksim::sqs
