#pragma once

#include <string>

#include "models/contract/kinds.hpp"
#include "models/protocol/fact.hpp"
#include "models/settings/scenario.hpp"

namespace acksim::explain {

/// The names and settings of one scenario, as its author wrote them.
class Wording {
 public:
  explicit Wording(const Scenario& scenario) : scenario_(&scenario) {}

  [[nodiscard]] const Scenario& scenario() const { return *scenario_; }
  [[nodiscard]] const std::string& worker(WorkerId id) const { return scenario_->workers[id].name; }
  [[nodiscard]] const WorkerGroup& group_of(WorkerId id) const {
    return scenario_->groups[scenario_->workers[id].group];
  }
  [[nodiscard]] bool is_celery(WorkerId id) const { return group_of(id).kind->key() == "celery"; }
  [[nodiscard]] bool on_redis() const { return scenario_->broker.kind->key() == "redis"; }

  /// "queue jobs"
  [[nodiscard]] std::string queue(QueueId id) const { return "queue " + scenario_->queues[id].name; }
  /// "message 2", or with several tasks "message 2 (send_mail)".
  [[nodiscard]] std::string message(std::uint32_t number, TaskId task) const;

  /// The setting behind a reason, with its value for the fact's task, queue and worker. May be empty.
  [[nodiscard]] std::string setting(Reason reason, const Fact& fact) const;
  /// What lets the worker of this delivery hold more than it runs: "prefetch = 10".
  [[nodiscard]] std::string window_setting(const Fact& delivery) const;

 private:
  [[nodiscard]] std::string task_setting(Reason reason, const Fact& fact) const;
  [[nodiscard]] std::string queue_setting(Reason reason, QueueId id) const;
  [[nodiscard]] std::string worker_setting(Reason reason, WorkerId id) const;

  const Scenario* scenario_;
};

}  // namespace acksim::explain
