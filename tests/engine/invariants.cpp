#include "tests/engine/invariants.hpp"

#include <algorithm>
#include <utility>

#include "models/brokers/rabbitmq/settings.hpp"
#include "models/contract/kinds.hpp"
#include "models/frameworks/amqp/settings.hpp"
#include "models/frameworks/celery/settings.hpp"

namespace acksim::testing {
namespace {

/// Late acks with requeue keep a message on RabbitMQ through anything.
bool cannot_lose(const Scenario& scenario) {
  const auto is_safe = [](const WorkerGroup& group) {
    if (group.kind->key() == "amqp")
      return group.models.template get<amqp::Settings>().ack == amqp::AckMode::Late;
    return group.models.template get<celery::Settings>().task_acks_late &&
           group.models.template get<celery::Settings>().task_reject_on_worker_lost;
  };
  return scenario.broker.kind->key() == "rabbitmq" && !scenario.has_broker_fault() &&
         std::ranges::all_of(scenario.groups, is_safe) &&
         std::ranges::all_of(scenario.tasks, [](const Task& task) {
           return task.models.template get<celery::TaskOptions>().acks_late.value_or(true);
         });
}

}  // namespace

void Invariants::require(bool holds, const char* rule, const Fact& fact) {
  if (holds || !broken_.empty()) return;
  broken_ = std::string{rule} + ": message " + std::to_string(fact.message) + " at " +
            std::to_string(seconds(fact.time));
}

void Invariants::note(const Fact& fact) {
  ++facts_;
  require(std::exchange(time_, fact.time) <= fact.time, "time never runs back", fact);
  if (fact.message != 0) watch_message(fact);
  if (fact.workflow != kNone) watch_workflow(fact);
  if (fact.worker == kNone) return;
  watch_window(fact);
  watch_worker(fact);
}

std::string Invariants::verdict() const {
  if (!broken_.empty()) return broken_;
  if (!executions_.empty()) return "every message is settled";
  const bool has_ended =
      std::ranges::all_of(workers_, [](const Worker& one) { return one.busy_slots.empty(); });
  return has_ended ? "" : "every execution ends";
}

void Invariants::watch_workflow(const Fact& fact) {
  if (fact.kind == FactKind::WorkflowStarted)
    require(open_runs_.insert(fact.run).second, "a workflow starts once", fact);
  if (fact.kind == FactKind::WorkflowCompleted || fact.kind == FactKind::WorkflowBroken)
    require(open_runs_.erase(fact.run) == 1, "a workflow ends once", fact);
}

void Invariants::watch_message(const Fact& fact) {
  // A workflow breaks off as its last message is settled.
  if (fact.kind == FactKind::WorkflowBroken) return;
  if (fact.kind == FactKind::Published) {
    require(fact.parent == 0 || executions_.contains(fact.parent), "a settled message publishes nothing",
            fact);
    return require(executions_.emplace(fact.message, 0).second, "a number is used once", fact);
  }
  require(executions_.contains(fact.message), "nothing happens to a settled message", fact);
  switch (fact.kind) {
    case FactKind::Ended:
      if (fact.outcome == Outcome::Failed || fact.outcome == Outcome::Timeout) given_up_.insert(fact.message);
      break;
    case FactKind::Settled:
      // A stale copy can still run, and be killed, after another has given the message up.
      require(fact.fate != Fate::Lost || given_up_.contains(fact.message) || !cannot_lose(scenario_),
              "late acks with requeue lose nothing", fact);
      executions_.erase(fact.message);
      break;
    case FactKind::Started:
      require(fact.execution == ++executions_[fact.message], "executions count up", fact);
      break;
    case FactKind::Committed:
      // Without a business key it knows only the task's id, which a job that is published again lacks.
      if (const Task& task = scenario_.tasks[fact.task]; task.unique_key) {
        require(fact.first || !task.key, "the business key holds", fact);
        require(committed_.insert(fact.message).second, "the key holds", fact);
      }
      break;
    case FactKind::AckSent:
    case FactKind::RejectSent:
      require(answered_.insert(fact.delivery).second, "a worker answers once", fact);
      break;
    default: break;
  }
}

std::size_t Invariants::room_of(WorkerId id) const {
  const WorkerGroup& group = scenario_.groups[scenario_.workers[id].group];
  const Worker& worker = workers_[id];
  const bool is_redis = scenario_.broker.kind->key() == "redis";
  std::int64_t window = is_redis ? worker.window : std::max(worker.window, worker.previous_window);
  if (group.kind->key() == "amqp")
    window = group.models.template get<amqp::Settings>().ack == amqp::AckMode::Auto
                 ? 0
                 : group.models.template get<amqp::Settings>().prefetch;
  if (window == 0) return SIZE_MAX;

  const auto is_quorum = [](const auto& queue) {
    return queue.models.template get<rabbitmq::QueueOptions>().type == rabbitmq::QueueType::Quorum;
  };
  const bool asks_to_share = group.kind->key() == "celery"
                                 ? group.models.template get<celery::Launch>().version < Version{5, 5} ||
                                       std::ranges::none_of(scenario_.queues, is_quorum)
                                 : group.models.template get<amqp::Settings>().global_qos;
  const bool is_shared =
      is_redis ||
      (asks_to_share && scenario_.broker.models.template get<rabbitmq::Settings>().version < Version{4, 3});
  if (!is_shared && group.kind->key() == "celery")
    window = group.concurrency * group.models.template get<celery::Settings>().worker_prefetch_multiplier;
  return static_cast<std::size_t>(window) * (is_shared ? 1 : group.queues.size());
}

void Invariants::watch_window(const Fact& fact) {
  Worker& worker = workers_[fact.worker];
  // Frames of its last life can still be on their way.
  if (fact.kind == FactKind::WorkerReady) worker.window = std::max(worker.window, worker.previous_window);
  if (fact.kind == FactKind::WindowChanged)
    worker.previous_window = std::exchange(worker.window, fact.window);
  worker.widest_window = std::max<std::size_t>(worker.widest_window, worker.window);
  if (scenario_.broker.kind->key() == "sqs") {
    if (fact.kind == FactKind::Disconnected) worker.unacked.clear();
    if (fact.kind == FactKind::AckSent || fact.kind == FactKind::RejectSent)
      worker.unacked.erase(fact.delivery);
    if (fact.kind != FactKind::Delivered) return;
    // The poll of each queue asks for all the room that there was when it was sent.
    const std::size_t queues = scenario_.groups[scenario_.workers[fact.worker].group].queues.size();
    require(worker.widest_window == 0 || worker.unacked.size() < worker.widest_window * queues,
            "no fetch beyond a window for each queue", fact);
    worker.unacked.insert(fact.delivery);
  } else if (scenario_.broker.kind->key() == "redis") {
    if (fact.kind == FactKind::Disconnected) worker.fetched.clear();
    if (fact.kind == FactKind::AckSent || fact.kind == FactKind::RejectSent)
      worker.fetched.erase({fact.message, fact.retries});
    if (fact.kind != FactKind::Delivered) return;
    require(worker.fetched.size() < room_of(fact.worker), "no fetch without room in the window", fact);
    worker.fetched.emplace(fact.message, fact.retries);
  } else if (fact.kind == FactKind::Delivered) {
    require(worker.unacked.size() < room_of(fact.worker), "no delivery without room in the window", fact);
    worker.unacked.insert(fact.delivery);
  } else if (fact.kind == FactKind::Acked || fact.kind == FactKind::Requeued ||
             fact.kind == FactKind::Dropped) {
    require(worker.unacked.erase(fact.delivery) == 1, "no delivery is settled twice", fact);
  }
}

void Invariants::watch_worker(const Fact& fact) {
  Worker& worker = workers_[fact.worker];
  switch (fact.kind) {
    case FactKind::WorkerReady:
      return require(!std::exchange(worker.is_up, true), "a worker starts only when down", fact);
    case FactKind::WorkerExited:
      return require(std::exchange(worker.is_up, false) && worker.busy_slots.empty(),
                     "work ends with its worker", fact);
    case FactKind::Started:
      require(fact.slot < scenario_.groups[scenario_.workers[fact.worker].group].concurrency, "a slot exists",
              fact);
      return require(worker.is_up && worker.busy_slots.insert(fact.slot).second, "work needs a free slot",
                     fact);
    case FactKind::Ended:
      return require(worker.busy_slots.erase(fact.slot) == 1, "an execution ends once", fact);
    default: return;
  }
}

}  // namespace acksim::testing
