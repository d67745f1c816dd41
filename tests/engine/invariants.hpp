#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "models/settings/scenario.hpp"
#include "study/trace/observer.hpp"

namespace acksim::testing {

/// Watches a run from outside, and keeps the first rule that it sees broken.
class Invariants final : public Observer {
 public:
  explicit Invariants(const Scenario& scenario) : scenario_(scenario), workers_(scenario.workers.size()) {}

  void note(const Fact& fact) override;

  /// Watching a long loop adds time and no insight.
  [[nodiscard]] bool has_seen_enough() const override { return facts_ > 10'000; }

  /// Empty if all held, and nothing is left open.
  [[nodiscard]] std::string verdict() const;

  [[nodiscard]] bool has_open_workflow() const { return !open_runs_.empty(); }

 private:
  struct Worker {
    std::set<std::uint64_t> unacked;  // Deliveries, as RabbitMQ sees them.
    std::size_t widest_window = 0;
    std::set<std::pair<std::uint32_t, std::uint32_t>> fetched;  // Message and retries, on Redis.
    std::set<std::uint32_t> busy_slots;
    std::uint32_t window = 0;
    std::uint32_t previous_window = 0;  // In force until the broker has heard of the last.
    bool is_up = false;
  };

  void require(bool holds, const char* rule, const Fact& fact);
  void watch_message(const Fact& fact);
  void watch_workflow(const Fact& fact);
  void watch_window(const Fact& fact);
  void watch_worker(const Fact& fact);
  [[nodiscard]] std::size_t room_of(WorkerId id) const;

  const Scenario& scenario_;
  std::vector<Worker> workers_;
  std::map<std::uint32_t, std::uint32_t> executions_;  // Of each message that is not settled.
  std::set<std::uint64_t> answered_;
  std::set<std::uint32_t> given_up_;
  std::set<std::uint32_t> committed_;
  std::set<std::uint32_t> open_runs_;
  std::size_t facts_ = 0;
  Time time_ = -kNever;
  std::string broken_;
};

}  // namespace acksim::testing
