#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "models/contract/worker_spec.hpp"
#include "models/frameworks/celery/app.hpp"
#include "models/settings/scenario.hpp"
#include "sim/random.hpp"

namespace acksim {

/// The root of every draw in one replication, counted from 1.
inline Random draws_of_run(const Scenario& scenario, std::int64_t replication) {
  return Random{static_cast<std::uint64_t>(scenario.seed)}.keyed(static_cast<std::uint64_t>(replication));
}

/// The gap before a repeating fault strikes for the time with this index, counted from 0.
Time gap_before_fault(const Scenario& scenario, const Random& run, std::size_t fault, std::uint64_t index);

CostProfile cost_profile(const Scenario& scenario, const WorkerGroup& group);

/// Whose app publishes to a queue: the first group that consumes it, or else the first of Celery's, if any.
const WorkerGroup* publishing_group(const Scenario& scenario, QueueId queue);

CostProfile cost_profile(const Scenario& scenario, QueueId queue);

/// Whether the broker, not the worker, holds the whole seconds of a countdown for this queue. One quorum
/// queue anywhere in the app turns that on for every topic exchange.
bool delays_in_broker(const Scenario& scenario, QueueId queue);

celery::App celery_app(const Scenario& scenario, const WorkerGroup& group);

/// What follows from a scenario and stays the same in every run. Its parts point at one another.
class Layout {
 public:
  struct Route {
    Charge to_queue;
    const Costs* costs;
    bool delays_in_broker;
  };

  explicit Layout(const Scenario& scenario);
  Layout(const Layout&) = delete;
  Layout(Layout&&) = delete;
  Layout& operator=(const Layout&) = delete;
  Layout& operator=(Layout&&) = delete;
  ~Layout() = default;

  [[nodiscard]] const std::vector<WorkerSpec>& workers() const { return workers_; }
  [[nodiscard]] const Route& route(QueueId queue) const { return routes_[queue]; }
  [[nodiscard]] const celery::App& app(std::uint32_t group) const { return apps_[group]; }

  /// A group's workers follow one another, from this one up to the next group's first.
  [[nodiscard]] WorkerId first_worker(std::uint32_t group) const { return first_workers_[group]; }

 private:
  const Costs& costs_for(const Scenario& scenario, CostProfile profile);

  std::array<std::optional<Costs>, kCostProfileCount> costs_;
  std::vector<WorkerSpec> workers_;
  std::vector<Route> routes_;
  std::vector<celery::App> apps_;
  std::vector<WorkerId> first_workers_;
};

}  // namespace acksim
