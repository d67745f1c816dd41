#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "models/contract/description.hpp"

// What queueing theory says of a scenario. Times are in seconds, and NaN is a figure that it does not give.
namespace acksim::theory {

inline constexpr double kUnknown = std::numeric_limits<double>::quiet_NaN();

enum class WaitMethod : std::uint8_t { None, OneLine, Chain, BlindTurns, MeanField, Batch };

/// "Erlang C", "Markov chain"
std::string_view name_of(WaitMethod method);

/// From the first publish to the first start.
struct Wait {
  WaitMethod method = WaitMethod::None;
  bool exact = false;  // Every assumption of the method holds.
  double mean = kUnknown;
  double work = kUnknown;      // The mean length of an execution.
  double overflow = kUnknown;  // The share of messages that a full queue drops.
};

struct QueueTheory {
  double entries = 0;      // A second, or in the whole batch. With retries, requeues and dead letters.
  double load = kUnknown;  // The share of its tightest limit that is used; in a batch, the seconds it needs.
  std::string limited_by;  // "workers.w"
};

struct TaskTheory {
  double messages = 0;           // A second, or in the batch.
  double executions = kUnknown;  // For each message published; infinite in an endless loop.
  double succeeded = kUnknown;   // The share of its messages.
  Wait wait;
  double latency = kUnknown;  // Only where every execution succeeds.
};

struct GroupTheory {
  double utilization = kUnknown;
  double most_utilization = kUnknown;  // On a standing backlog, with its prefetch as it is.
  double buffer_wait = kUnknown;       // Likewise: how long a message lies in the worker.
  double least_prefetch = kUnknown;    // That hides the round trip; in the unit of `WorkerRules::prefetch`.
};

struct Analysis {
  bool steady = false;  // Messages come at a rate. Otherwise they are one batch, all there at time zero.
  double messages = 0;  // A second, or in the batch.
  double top_rate = kUnknown;    // The stability limit: messages a second, in the same mix of tasks.
  double throughput = kUnknown;  // Successes a second; in a batch, at best.
  std::string bottleneck;
  bool only_runs_tell_limit = false;  // There is a stability limit, but no formula for it.
  std::vector<QueueTheory> queues;
  std::vector<TaskTheory> tasks;
  std::vector<GroupTheory> groups;
  std::vector<std::string> assumptions;  // Whole sentences.
  std::vector<std::string> gaps;         // Where theory does not apply, and why. Whole sentences.
};

Analysis analyse(const Description& description);
inline Analysis analyse(const Scenario& scenario) { return analyse(Description{scenario}); }

}  // namespace acksim::theory
