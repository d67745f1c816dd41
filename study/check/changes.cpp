#include "study/check/changes.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "models/scenario/path.hpp"
#include "models/scenario/quantity.hpp"
#include "models/topology/handling.hpp"
#include "models/topology/hazards.hpp"

namespace acksim::checker {
namespace {

constexpr std::int64_t kLeastQuarantine = 5;

using topology::is_celery;

class Proposals {
 public:
  Proposals(const Scenario& scenario, std::int64_t executions)
      : scenario_(scenario), quarantine_(std::max(kLeastQuarantine, executions)) {}

  std::vector<Change> all() && {
    timeouts();
    acks();
    effects();
    limits();
    last_resorts();
    return std::move(changes_);
  }

 private:
  template <class Item, class Applies>
  void set_each(std::string_view table, const std::vector<Item>& items, std::string_view assignment,
                Applies applies) {
    for (const Item& item : items) {
      if (applies(item)) settings_.push_back(fmt::format("{}.{}.{}", table, toml_key(item.name), assignment));
    }
  }
  void set_workers(std::string_view assignment, auto applies) {
    set_each("workers", scenario_.groups, assignment, applies);
  }
  void set_tasks(std::string_view assignment, auto applies) {
    set_each("tasks", scenario_.tasks, assignment, applies);
  }
  void set_queues(std::string_view assignment, auto applies) {
    set_each("queues", scenario_.queues, assignment, applies);
  }

  /// In every worker, and in every task whose own option says otherwise.
  void turn_on(std::string_view option, bool celery::Settings::* setting,
               std::optional<bool> celery::TaskOptions::* own) {
    const bool inherited =
        std::ranges::any_of(scenario_.tasks, [&](const Task& task) { return !(task.options.*own); });
    set_workers(fmt::format("settings.task_{}=true", option), [&](const WorkerGroup& group) {
      return inherited && is_celery(group) && !(group.celery.*setting);
    });
    set_tasks(fmt::format("options.{}=true", option),
              [&](const Task& task) { return task.options.*own == false; });
  }

  void propose(std::string price, bool is_last_resort = false) {
    if (!settings_.empty())
      changes_.push_back({std::exchange(settings_, {}), std::move(price), is_last_resort});
  }

  void acks() {
    using celery::Settings;
    using celery::TaskOptions;
    turn_on("acks_late", &Settings::task_acks_late, &TaskOptions::acks_late);
    set_workers("ack=late", [](const WorkerGroup& group) {
      return !is_celery(group) && group.consumer.ack != consumer::AckMode::Late;
    });
    propose(scenario_.broker.kind == BrokerKind::Redis ? "With late acks, an interrupted task starts again, "
                                                         "and a task must end within the visibility timeout."
                                                       : "With late acks, an interrupted task starts again, "
                                                         "and a task must end within consumer_timeout.");
    turn_on("reject_on_worker_lost", &Settings::task_reject_on_worker_lost,
            &TaskOptions::reject_on_worker_lost);
    propose("");
    turn_on("acks_on_failure_or_timeout", &Settings::task_acks_on_failure_or_timeout,
            &TaskOptions::acks_on_failure_or_timeout);
    propose("A task that fails or times out is then acked, and not dead-lettered or run again.");
    set_workers("ack_batch=1", [](const WorkerGroup& group) { return group.consumer.ack_batch > 1; });
    propose("");
  }

  void effects() {
    set_tasks("unique_key=true", [](const Task& task) { return !task.unique_key; });
    propose(
        "The unique key is a change of code: the task must write its own id, under a unique constraint, in "
        "the same transaction as its effect.");
    set_tasks("external.idempotent=true",
              [](const Task& task) { return task.external && !task.external->idempotent; });
    propose("The external service must take an idempotency key, and the task must send one.");
  }

  void limits() {
    set_tasks(fmt::format("quarantine_after={}", quarantine_), [&](const Task& task) {
      return task.quarantine_after < quarantine_ || task.quarantine_after == kUnlimited;
    });
    const bool has_one = std::ranges::count(scenario_.tasks, kUnlimited, &Task::quarantine_after) == 0;
    propose(
        fmt::format("{}. A healthy task is discarded too if it needs more than {} starts, retries included.",
                    has_one ? "A task that always crashes then does so more often before it is stopped"
                            : "The quarantine is a change of code: the task must count its starts "
                              "outside its process, and reject its message when there are too many",
                    quarantine_));
    set_tasks("options.max_retries=3",
              [](const Task& task) { return task.options.max_retries == kUnlimited; });
    propose("A task then fails for good after its third retry.");

    // A bystander comes back with every crash of a poison task, until the quarantine stops that.
    std::int64_t limit = quarantine_;
    for (const Task& task : scenario_.tasks) {
      if (task.quarantine_after != kUnlimited) limit = std::max(limit, task.quarantine_after);
    }
    limit = 2 * limit + quarantine_;
    set_queues(fmt::format("arguments.x-delivery-limit={}", limit),
               [&](const rabbitmq::QueueSettings& queue) {
                 return topology::delivery_limit_of(
                            scenario_, static_cast<QueueId>(&queue - scenario_.queues.data())) < limit;
               });
    propose("A queue's arguments cannot change once it is declared: use a policy.");
    set_workers("prefetch=1",
                [](const WorkerGroup& group) { return !is_celery(group) && group.consumer.prefetch != 1; });
    set_workers("settings.worker_prefetch_multiplier=1", [](const WorkerGroup& group) {
      return is_celery(group) && group.celery.worker_prefetch_multiplier != 1;
    });
    propose("");
  }

  void timeouts() {
    Time longest{};
    for (const Task& task : scenario_.tasks) {
      longest =
          std::max(longest, task.duration.longest() + (task.countdown ? task.countdown->longest() : 0s));
      for (const workload::Failure& failure : task.failures) {
        longest = std::max(longest, topology::retry_delay_of(
                                        failure, task, std::min<std::int64_t>(task.options.max_retries, 30)));
      }
    }
    // Room for the jobs ahead of a message in a worker's buffer, too.
    const auto ample = std::chrono::ceil<std::chrono::hours>(std::min(longest, kLongestTime / 10) * 5);
    const std::vector<topology::Hazard> hazards = topology::find_hazards(scenario_);
    const auto threatens = [&](topology::HazardKind kind) {
      return std::ranges::count(hazards, kind, &topology::Hazard::kind) > 0;
    };
    if (threatens(topology::HazardKind::ConsumerTimeout)) {
      settings_.push_back("broker.consumer_timeout=" + spell_time(ample));
      set_queues(
          fmt::format("arguments.x-consumer-timeout={}", ample / 1ms),
          [](const rabbitmq::QueueSettings& queue) { return queue.arguments.consumer_timeout.has_value(); });
      propose("A worker that hangs then keeps its messages for that long.");
    }
    if (threatens(topology::HazardKind::VisibilityTimeout)) {
      set_workers(fmt::format("settings.broker_transport_options.visibility_timeout={}", ample / 1s),
                  is_celery);
      propose("The messages of a killed worker then wait that long to come back.");
    }
    if (threatens(topology::HazardKind::Heartbeat)) {
      set_workers("blocking=false", topology::is_blocking);
      propose("The work must move off the connection's thread.");
    }
  }

  void last_resorts() {
    set_workers("concurrency=1", [](const WorkerGroup& group) { return group.concurrency > 1; });
    propose("More workers must make up for the lost concurrency.", true);
    if (scenario_.broker.kind == BrokerKind::Redis) {
      settings_.emplace_back("broker.kind=rabbitmq");
      propose("No setting closes this gap in Celery's Redis transport: it takes another broker.", true);
    }
  }

  const Scenario& scenario_;
  std::int64_t quarantine_;
  std::vector<std::string> settings_;  // Of the change under way.
  std::vector<Change> changes_;
};

}  // namespace

std::vector<Change> possible_changes(const Scenario& scenario, std::int64_t executions) {
  return Proposals{scenario, executions}.all();
}

}  // namespace acksim::checker
