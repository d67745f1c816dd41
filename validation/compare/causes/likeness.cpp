#include "validation/compare/causes/likeness.hpp"

#include <algorithm>
#include <cmath>

namespace acksim::validation {
namespace {

/// From 0 for equal values to 1 where one is a tiny part of the other.
double contrast(double one, double other, double floor) {
  if (std::isnan(one) || std::isnan(other)) return std::isnan(one) == std::isnan(other) ? 0 : 1;
  return std::abs(one - other) / (std::max(std::abs(one), std::abs(other)) + floor);
}

double unlike_messages(const ObservedRun& real, const ObservedRun& simulated) {
  double messages = 0;
  double histories = 0;
  double orders = 0;
  double starts = 0;
  for (std::size_t task = 0; task < real.by_task.size(); ++task) {
    for (std::size_t place = 0; place < real.by_task[task].size(); ++place) {
      const ObservedMessage* one = real.in_place(task, place);
      const ObservedMessage* other = simulated.in_place(task, place);
      if (one == nullptr || other == nullptr) continue;
      ++messages;
      const bool same_history =
          other->loops ? one->opening == other->opening : one->history == other->history;
      histories += !same_history || (one->state && one->state != other->state) ? 1 : 0;
      orders += one->order != 0 && other->order != 0 && one->order != other->order ? 1 : 0;
      if (one->started != kNever && other->started != kNever)
        starts += std::abs(seconds(one->started - other->started));
    }
  }
  messages = std::max(messages, 1.0);
  return std::sqrt(histories / messages) + orders / messages / 4 +
         starts / messages / (real.last_finish + 0.01);
}

double unlike_depths(const ObservedRun& real, const ObservedRun& simulated) {
  double samples = 1;
  double total = 0;
  for (std::size_t probe = 0; probe < std::min(real.depths.size(), simulated.depths.size()); ++probe) {
    const double count = real.depths[probe].value;
    if (std::isnan(count)) continue;
    const double nearest = std::clamp(count, simulated.depths[probe].low, simulated.depths[probe].high);
    ++samples;
    total += std::sqrt(contrast(count, nearest, 1));
  }
  return total / samples;
}

}  // namespace

double unlikeness(const ObservedRun& real, const ObservedRun& simulated, const Coverage& coverage) {
  double total = unlike_depths(real, simulated);
  if (real.attempts.empty()) return total;
  if (coverage.numbered) total += unlike_messages(real, simulated);
  for (const Metric metric : {Metric::Executions, Metric::Throughput, Metric::LatencyP50, Metric::LatencyP95})
    total += contrast(real.result[metric], simulated.result[metric], 1e-3);
  const auto tasks = static_cast<TaskId>(real.by_task.size());
  for (TaskId task = 0; tasks > 1 && task < tasks; ++task)
    total +=
        contrast(real.result.of(task, Metric::WaitMean), simulated.result.of(task, Metric::WaitMean), 0.1) /
        tasks;
  if (real.ready_at_end && simulated.ready_at_end)
    total += contrast(*real.ready_at_end, *simulated.ready_at_end, 1);
  if (real.subscribers && real.subscribers != simulated.subscribers) total += 0.5;
  total += contrast(real.overtaking, simulated.overtaking, 2) / 2;
  total += contrast(real.gaps.median(), simulated.gaps.median(), 1e-4) / 10;
  if (!coverage.worker) return total;
  return total + contrast(real.parked, simulated.parked, 0.1) / 2 +
         contrast(real.slots, simulated.slots, 1e-9) +
         contrast(static_cast<double>(real.split.size()), static_cast<double>(simulated.split.size()), 1e-9);
}

}  // namespace acksim::validation
