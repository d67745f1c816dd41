#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "models/frameworks/amqp/settings.hpp"

namespace acksim::amqp {

/// What one process of a client library does unless it is told otherwise.
struct Client {
  std::string_view key;
  std::string_view name;
  std::string_view version;  // Whose source these were read from.
  bool was_run = false;      // On a real broker, too.
  std::int64_t concurrency = 1;
  bool runs_all_at_once = false;       // With a window, that is its concurrency.
  std::int64_t prefetch_per_slot = 0;  // If its window follows from its concurrency.
  Settings settings;
};

std::span<const Client> clients();

}  // namespace acksim::amqp
