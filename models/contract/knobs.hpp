#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include "models/contract/description.hpp"
#include "models/formats/value.hpp"

// The settings that are worth varying. `check` takes its remedies from them, `validate` its nearby scenarios,
// `tune` the settings of its code, and the playground its controls. Each model lists its own in knobs.cpp.
namespace acksim {

/// What a knob decides. The playground shows its controls in this order.
enum class Purpose : std::uint8_t {
  Count,
  Concurrency,
  Window,
  AckTiming,
  LostChild,   // Whether a task comes back when its child process dies.
  FailedTask,  // Whether a failure is acked.
  AckBatch,
  Restart,  // Whether a worker comes back after an exit or a lost connection.
  FewestWorkers,
  Blocking,
  SoftTimeLimit,
  HardTimeLimit,
  RateLimit,
  Retries,
  Quarantine,
  UniqueKey,
  IdempotentCall,
  BusinessKey,
  Deduplication,  // Whether a redelivery is skipped for a stored success.
  LockExpiry,
  LockWait,  // Whether a task that finds its lock held still does its work.
  Expiry,
  QueueLength,
  QueueType,
  DeliveryLimit,
  AckTimeout,
  Broker,
  Pool,        // Where its tasks run.
  Durability,  // Whether a message outlives the broker.
  PublishRetries,
};

/// A table of the scenario.
struct KnobOwner {
  enum class Table : std::uint8_t { Broker, Queue, Task, Group };

  Table table = Table::Broker;
  std::uint32_t index = 0;  // Among the scenario's queues, tasks or groups.

  friend bool operator==(const KnobOwner&, const KnobOwner&) = default;
};

struct Knob {
  static constexpr const char* kUnset = "unset";

  Purpose purpose{};
  std::string key;  // In its owner's table: "settings.task_acks_late".
  Value value;      // kUnset where it follows another setting.

  /// The value that guards best against harm. Unset for a limit, which `check` works out from the workload.
  std::optional<Value> safe;
  std::string price;  // What the safe value asks of its user, beyond what a run can show. May be empty.

  Value::List candidates;     // What people commonly choose. With these, a group's knob is a control.
  std::string label;          // In running text: "prefetch multiplier". By default, the key's last part.
  std::string overrides;      // Of a task's knob: the key of the workers' knob that it goes before.
  Time unit{};                // Of a time that is written as a bare number.
  Time longest = kNever;      // That the setting takes.
  bool concerns_all = false;  // It helps only if it is changed wherever it stands.

  // These two are filled in by `KnobList`.
  KnobOwner owner;
  std::string path;  // "workers.w.settings.task_acks_late"

  [[nodiscard]] bool is_set() const { return value != Value{kUnset}; }
  [[nodiscard]] bool is_unsafe() const { return is_set() && safe && value != *safe; }
};

/// The knobs of one scenario: the broker's, then those that all models share, then the frameworks'.
class KnobList {
 public:
  explicit KnobList(const Description& described);

  const Description& description;

  /// In the order of the list. Without an owner, those of all tables.
  [[nodiscard]] std::vector<const Knob*> of(Purpose purpose, std::optional<KnobOwner> owner = {}) const;

  /// Those of one group that have candidates, by purpose.
  [[nodiscard]] std::vector<const Knob*> controls(std::uint32_t group) const;

  void add(KnobOwner owner, Knob knob);

 private:
  std::vector<Knob> knobs_;
};

class BrokerKnobs {
 public:
  virtual void add_to(KnobList& list) const = 0;

 protected:
  ~BrokerKnobs() = default;
};

class FrameworkKnobs {
 public:
  /// Those of these groups, which are all that it has, and its options of every task.
  virtual void add_to(KnobList& list, const std::vector<std::uint32_t>& groups) const = 0;

 protected:
  ~FrameworkKnobs() = default;
};

/// The indices of the groups, in one list for each framework that has any.
std::vector<std::vector<std::uint32_t>> groups_by_framework(const Scenario& scenario);

/// From 1 to `most`, and then the others.
Value::List whole_numbers(std::int64_t most, std::initializer_list<std::int64_t> others = {});

/// The number, or "none" for kUnlimited.
Value limit_value(std::int64_t limit);

template <class Setting>
Value optional_value(const std::optional<Setting>& setting) {
  return setting ? Value{*setting} : Value{Knob::kUnset};
}

/// How soon a worker is taken to come back where the scenario does not say.
inline constexpr Time kDefaultRestartDelay = 1s;

}  // namespace acksim
