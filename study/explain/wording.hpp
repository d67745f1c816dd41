#pragma once

#include <string>

#include "models/contract/kinds.hpp"
#include "models/contract/phrases.hpp"
#include "models/contract/words.hpp"
#include "models/protocol/fact.hpp"

namespace acksim::explain {

/// The names and settings of one scenario, as its author wrote them.
class Wording {
 public:
  explicit Wording(const Scenario& scenario) : description_(scenario) {}

  [[nodiscard]] const Description& description() const { return description_; }
  [[nodiscard]] const Scenario& scenario() const { return description_.scenario; }
  [[nodiscard]] const std::string& worker(WorkerId id) const { return scenario().workers[id].name; }
  [[nodiscard]] const WorkerGroup& group_of(WorkerId id) const {
    return scenario().groups[scenario().workers[id].group];
  }
  [[nodiscard]] const WorkerRules& rules_of(WorkerId id) const { return description_.worker(id); }
  [[nodiscard]] const BrokerPhrases& broker() const { return scenario().broker.kind->phrases(); }

  /// The framework that keeps this task's state and retries it. Null if no worker has such a framework.
  [[nodiscard]] const FrameworkKind* framework_of(TaskId task) const;

  /// "queue jobs"
  [[nodiscard]] std::string queue(QueueId id) const { return "queue " + scenario().queues[id].name; }
  /// "message 2", or with several tasks "message 2 (send_mail)".
  [[nodiscard]] std::string message(std::uint32_t number, TaskId task) const;

  /// The setting behind a reason, with its value for the fact's task, queue and worker. May be empty.
  [[nodiscard]] std::string setting(Reason reason, const Fact& fact) const;
  /// What lets the worker of this delivery hold more than it runs: "prefetch = 10".
  [[nodiscard]] std::string window_setting(const Fact& delivery) const;

 private:
  Description description_;
};

}  // namespace acksim::explain
