#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "models/contract/description.hpp"
#include "models/formats/value.hpp"
#include "models/protocol/fact.hpp"

// A model's settings with their values in a scenario, for the sentences and the code that the analyses print.
// Each model implements its part in words.cpp.
namespace acksim {

/// The rules that stood in for one piece of software.
struct RuleSet {
  std::string product;     // "RabbitMQ", "Celery" or "Celery on Redis".
  Version version;         // As the scenario asks for it.
  std::string_view rules;  // The release whose rules ran.
  bool measured = false;   // That very version was recorded; otherwise the rules come from its source.

  std::string_view stand_in;  // What it was measured on, if that was not the real broker.

  friend bool operator==(const RuleSet&, const RuleSet&) = default;
};

/// "prefetch = 10"
std::string assignment(std::string_view key, const Value& value);

/// The same for a window, where 0 needs a word more.
std::string window_assignment(std::string_view key, std::int64_t size);

class BrokerWords {
 public:
  /// Its setting behind a reason other than the ack timeout, with the value for the queue. Empty if it has
  /// none.
  [[nodiscard]] virtual std::string setting(Reason reason, const Description& description,
                                            QueueId queue) const = 0;

  /// Adds its own rule set to those of the workers, or amends theirs if it was measured only with them.
  virtual void add_rule_set(const Scenario& scenario, std::vector<RuleSet>& sets) const = 0;

  /// Lines that put these keys of the queue's table in force. Empty if none of them is its own.
  [[nodiscard]] virtual std::string code(const QueueSettings& queue, const Value::Table& keys) const = 0;

 protected:
  ~BrokerWords() = default;
};

class FrameworkWords {
 public:
  /// Its setting behind a reason, with the value for the fact's worker and task. The task may be kNone. Empty
  /// if it has none.
  [[nodiscard]] virtual std::string setting(Reason reason, const Description& description,
                                            const Fact& fact) const = 0;

  /// What lets the worker of this delivery hold more than it runs: "prefetch = 10".
  [[nodiscard]] virtual std::string window_setting(const Description& description,
                                                   const Fact& delivery) const = 0;

  /// The setting behind the delay of a retry that states none, and behind its backoff. Empty if there is
  /// none.
  [[nodiscard]] virtual std::string retry_delay_setting(const Task& task) const = 0;
  [[nodiscard]] virtual std::string backoff_setting(const Task& task) const = 0;

  /// The settings that make it requeue a task whose execution ended so. Empty if none do.
  [[nodiscard]] virtual std::string_view requeue_settings(Reason ending) const = 0;

  /// Why the broker refuses the group's workers. Reads on from "The broker refuses w1: ".
  [[nodiscard]] virtual std::string refusal(const Description& description, std::uint32_t group) const = 0;

  /// Unset if its rules do not depend on a release.
  [[nodiscard]] virtual std::optional<RuleSet> rule_set(const WorkerGroup& group) const = 0;

  /// Lines that put these keys of the group's table in force, and its concurrency.
  [[nodiscard]] virtual std::string code(const Scenario& scenario, const WorkerGroup& group,
                                         const Value::Table& keys) const = 0;

  /// The same for keys of a task's table. Empty if none of them is its own.
  [[nodiscard]] virtual std::string task_code(const Value::Table& keys) const = 0;

 protected:
  ~FrameworkWords() = default;
};

/// The entries whose keys begin with the prefix, without it.
Value::Table keys_below(const Value::Table& keys, std::string_view prefix);

bool has_key(const Value::Table& keys, std::string_view key);

}  // namespace acksim
