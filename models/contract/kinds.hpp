#pragma once

#include <span>
#include <string>
#include <string_view>

#include "models/contract/description.hpp"

// What a broker or a framework provides outside a run: its keys, its checks and its description. Every
// function is pure virtual, so that a new kind which misses one does not compile. For what they provide
// during a run, see broker.hpp and framework.hpp.
namespace acksim {

class Value;

namespace reading {
struct Context;
class Input;
class PastedTable;
template <class Struct>
class Declarer;
}  // namespace reading

class BrokerKnobs;
class BrokerWords;
class FrameworkKnobs;
class FrameworkWords;
struct BrokerPhrases;
struct FrameworkPhrases;

class ModelKind {
 public:
  /// The value of `kind` that picks it: "rabbitmq".
  [[nodiscard]] virtual std::string_view key() const = 0;

  /// As it stands in "it applies only to ...": "RabbitMQ", "Celery workers".
  [[nodiscard]] virtual std::string_view name() const = 0;

  /// Turns off each of its settings that would delay a message, or drop it or take it back for having waited.
  virtual void let_messages_wait(Scenario& scenario) const = 0;

 protected:
  ~ModelKind() = default;
};

class BrokerKind : public ModelKind {
 public:
  /// Words that the scheme of its address may hold, parted by blanks: "redis sentinel".
  [[nodiscard]] virtual std::string_view address_schemes() const = 0;

  // Its keys under `[broker]`, under `[queues.NAME]`, and among the options of a framework's client for it.
  virtual void declare(reading::Declarer<BrokerSettings>& key) const = 0;
  virtual void declare(reading::Declarer<QueueSettings>& key) const = 0;
  virtual void declare_client_options(reading::Declarer<WorkerGroup>& key) const = 0;

  /// Once the scenario is read, refuses what the real broker refuses and what is not modelled.
  virtual void check(const reading::Input& root) const = 0;

  /// Fills in `broker` and `queues`.
  virtual void describe(Description& description) const = 0;

  [[nodiscard]] virtual const BrokerPhrases& phrases() const = 0;
  [[nodiscard]] virtual const BrokerWords& words() const = 0;
  [[nodiscard]] virtual const BrokerKnobs& knobs() const = 0;

 protected:
  ~BrokerKind() = default;
};

class FrameworkKind : public ModelKind {
 public:
  /// One worker, in running text: "Celery worker".
  [[nodiscard]] virtual std::string_view noun() const = 0;

  // Its keys under `[tasks.NAME]` and `[workers.NAME]`.
  virtual void declare(reading::Declarer<Task>& key) const = 0;
  virtual void declare(reading::Declarer<WorkerGroup>& key,
                       std::span<const BrokerKind* const> brokers) const = 0;

  /// What it calls a key of another framework, if it has the like: "settings.task_acks_late" for "ack".
  [[nodiscard]] virtual std::string_view own_key_for(std::string_view foreign_key) const = 0;

  /// Before the scenario is read, puts what is written in its own terms, such as a command line, into the
  /// declared keys.
  virtual void translate(Value& root, reading::Context& context) const = 0;

  /// Before an override sets `path`, takes away what would outrank or contradict it.
  virtual void make_way(Value& root, std::span<const std::string> path, const Value& value) const = 0;

  /// Once a group's table is read, settles what depends on several of its keys, and refuses what contradicts.
  virtual void finish(const reading::Input& input, WorkerGroup& group) const = 0;

  /// Once the scenario is read, adds the tasks that the framework itself publishes for its workflows.
  virtual void add_own_tasks(const reading::Input& root, Scenario& scenario) const = 0;

  /// Once the scenario is read, refuses what the real framework refuses and what is not modelled.
  virtual void check(const reading::Input& root, const Description& description) const = 0;

  /// The broker and its queues are described already.
  [[nodiscard]] virtual WorkerRules describe(const Description& description,
                                             const WorkerGroup& group) const = 0;

  /// Amends the rules of a queue whose `publisher` is a group of this framework.
  virtual void describe_publishing(const Description& description, QueueRules& queue) const = 0;

  [[nodiscard]] virtual const FrameworkPhrases& phrases() const = 0;
  [[nodiscard]] virtual const FrameworkWords& words() const = 0;
  [[nodiscard]] virtual const FrameworkKnobs& knobs() const = 0;

  /// Changes the setting that `WorkerRules::prefetch` reports.
  virtual void set_prefetch(WorkerGroup& group, std::int64_t prefetch) const = 0;

  /// Makes a worker that would stay disconnected for good connect again after `delay`.
  virtual void make_reconnect(WorkerGroup& group, Time delay) const = 0;

 protected:
  ~FrameworkKind() = default;
};

}  // namespace acksim
