#pragma once

#include <cmath>
#include <string>
#include <string_view>
#include <vector>

#include "study/theory/network.hpp"
#include "study/theory/station.hpp"

namespace acksim::theory {

/// The traffic at queues that share their workers, and how well the formulas for a wait fit it.
class SharedQueues {
 public:
  SharedQueues(const Network& network, const topology::Subsystem& of, const Analysis& analysis);

  [[nodiscard]] bool has_traffic() const { return !queues.empty() && std::isfinite(flow.executions); }

  /// "queues a, b"
  [[nodiscard]] std::string name() const;
  [[nodiscard]] std::int64_t max_length() const;
  [[nodiscard]] bool is_poisson() const;
  /// The squared coefficient of variation.
  [[nodiscard]] double work_variation() const;
  [[nodiscard]] double slowdown() const;

  /// Why no formula applies, to read on from "because"; empty if one does.
  [[nodiscard]] std::string obstacle() const;

  /// The assumptions of the formulas that do not hold here.
  [[nodiscard]] std::vector<std::string_view> approximations(const Station& station,
                                                             const Service& service) const;

  const topology::Subsystem& subsystem;
  Flow flow;
  std::vector<QueueId> queues;  // Those with traffic.
  std::vector<TaskId> tasks;
  double load = 0;

 private:
  [[nodiscard]] bool is_exponential() const;
  /// Whether any execution follows from an earlier one, or comes by way of another queue.
  [[nodiscard]] bool repeats() const;
  [[nodiscard]] std::string_view task_obstacle(TaskId id) const;
  [[nodiscard]] std::string_view group_obstacle(std::uint32_t index) const;
  [[nodiscard]] std::string queue_obstacle(QueueId queue) const;

  const Network& network_;
  const Description& description_;
  const Scenario& scenario_;
};

}  // namespace acksim::theory
