#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "validation/import/import.hpp"
#include "validation/import/settings/system.hpp"

namespace acksim::validation {

/// One worker, as its settings, its command line and its statistics describe it together.
struct FleetWorker {
  Keys keys;                        // Its own in a scenario: concurrency, pool, flags.
  std::optional<Keys> settings;     // Unset if no file has the application's.
  Keys overridden;                  // The settings that its flags and statistics give, which outrank those.
  std::vector<std::string> queues;  // Empty if no file says.
  /// Flags whose value no file shows, by their key.
  std::map<std::string, InputError, std::less<>> open;

  // Of a plain consumer that the broker lists.
  std::string product;
  bool acks_by_hand = false;
};

/// By name. One without a name stands for workers that no file lists.
using Fleet = std::map<std::string, FleetWorker>;

/// The workers of the trace, which may be null; or else those that replied, or those of the Procfile.
Fleet fleet_of(SystemFacts& facts, const Measurements* trace, const Answers& answers, bool celery);

/// Whether a worker runs a scheduler of its own.
bool has_embedded_beat(const Fleet& fleet);

/// One for each channel that the broker lists with plain consumers.
Fleet consumers_of(SystemFacts& facts);
/// Of a plain consumer: from the broker's list, or from its library.
bool knows_when_it_acks(const FleetWorker& worker);

/// `replies` and `command` may be null.
FleetWorker describe_worker(const WorkerFacts* replies, const WorkerCommand* command, SystemFacts& facts);

}  // namespace acksim::validation
