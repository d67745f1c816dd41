#include "study/check/changes.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "models/brokers/rabbitmq/settings.hpp"
#include "models/contract/kinds.hpp"
#include "models/formats/path.hpp"
#include "models/formats/quantity.hpp"
#include "models/frameworks/amqp/settings.hpp"
#include "models/frameworks/celery/settings.hpp"
#include "study/topology/handling.hpp"
#include "study/topology/hazards.hpp"
#include "study/topology/routes.hpp"

namespace acksim::checker {
namespace {

constexpr std::int64_t kLeastQuarantine = 5;

using topology::is_celery;

class Proposals {
 public:
  Proposals(const Scenario& scenario, const Needs& needs)
      : scenario_(scenario),
        needs_(needs),
        routes_(topology::trace_routes(scenario)),
        quarantine_(std::max(kLeastQuarantine, needs.executions)) {}

  std::vector<Change> all() && {
    time_limits();
    queue_limits();
    missing_workers();
    timeouts();
    acks();
    effects();
    limits();
    last_resorts();
    return std::move(changes_);
  }

 private:
  [[nodiscard]] std::vector<TaskId> tasks_of(const WorkerGroup& group) const {
    std::vector<TaskId> tasks;
    for (const QueueId queue : group.queues)
      std::ranges::copy(routes_.visitors[queue], std::back_inserter(tasks));
    return topology::distinct(std::move(tasks));
  }

  [[nodiscard]] bool may_change(const Task& task) const { return needs_.tasks.contains(task.name); }
  [[nodiscard]] bool may_change(const std::vector<TaskId>& tasks) const {
    return std::ranges::any_of(tasks, [&](TaskId task) { return may_change(scenario_.tasks[task]); });
  }
  [[nodiscard]] bool may_change(const WorkerGroup& group) const { return may_change(tasks_of(group)); }
  [[nodiscard]] bool may_change(const QueueSettings& queue) const {
    return may_change(routes_.visitors[static_cast<QueueId>(&queue - scenario_.queues.data())]);
  }

  [[nodiscard]] bool has_flaw(std::initializer_list<Reason> causes) const {
    return std::ranges::any_of(needs_.flaws,
                               [&](const Flaw& flaw) { return std::ranges::count(causes, flaw.cause) > 0; });
  }

  void set(std::string_view table, const std::string& name, std::string_view assignment) {
    settings_.push_back(fmt::format("{}.{}.{}", table, toml_key(name), assignment));
  }

  template <class Item, class Applies>
  void set_each(std::string_view table, const std::vector<Item>& items, std::string_view assignment,
                Applies applies) {
    for (const Item& item : items) {
      if (applies(item) && may_change(item)) set(table, item.name, assignment);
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

  /// In the worker, unless that would also change a task that is not at risk; then in the tasks' own options.
  void turn_on(std::string_view option, bool celery::Settings::* setting,
               std::optional<bool> celery::TaskOptions::* own) {
    std::set<std::string> by_own_option;
    for (const WorkerGroup& group : scenario_.groups) {
      if (!is_celery(group) || group.models.get<celery::Settings>().*setting) continue;
      std::set<std::string> at_risk;
      bool has_others = false;
      for (const TaskId id : tasks_of(group)) {
        const Task& task = scenario_.tasks[id];
        if (task.models.get<celery::TaskOptions>().*own) continue;
        if (may_change(task)) at_risk.insert(task.name);
        has_others = has_others || !may_change(task);
      }
      if (has_others) by_own_option.merge(at_risk);
      if (!has_others && !at_risk.empty())
        set("workers", group.name, fmt::format("settings.task_{}=true", option));
    }
    set_tasks(fmt::format("options.{}=true", option), [&](const Task& task) {
      return task.models.get<celery::TaskOptions>().*own == false || by_own_option.contains(task.name);
    });
  }

  void propose(std::string price, bool is_last_resort = false) {
    if (!settings_.empty())
      changes_.push_back({std::exchange(settings_, {}), std::move(price), is_last_resort});
  }

  /// Twice the longest that an execution can take, when every slot wants its resource.
  [[nodiscard]] std::chrono::seconds ample_time_for(const Task& task) const {
    double factor = 1;
    double slots = 0;
    for (const WorkerGroup& group : scenario_.groups) {
      factor = std::max(factor, group.slowdown);
      slots += static_cast<double>(topology::most_workers(group) * group.concurrency);
    }
    Time longest = task.duration.longest();
    if (task.uses) {
      factor *= std::max(1.0, slots / scenario_.resources[task.uses->resource].capacity);
      for (const Task& other : scenario_.tasks) {
        if (other.uses && other.uses->resource == task.uses->resource)
          longest = std::max(longest, other.duration.longest());
      }
    }
    return std::chrono::ceil<std::chrono::seconds>(
        from_seconds(std::min(2 * factor * seconds(longest), seconds(kLongestTime) / 2)));
  }

  void time_limits() {
    if (!has_flaw({Reason::SoftTimeLimit, Reason::HardTimeLimit, Reason::RetriesUsedUp,
                   Reason::RequeueOnTimeLimit, Reason::NoAckOnFailure}))
      return;
    for (const Task& task : scenario_.tasks) {
      if (!may_change(task)) continue;
      const std::chrono::seconds ample = ample_time_for(task);
      const auto raise = [&](std::string_view option, std::optional<Time> own,
                             Time celery::Settings::* setting, std::chrono::seconds to) {
        const auto is_lower = [&](const WorkerGroup& group) {
          return is_celery(group) && own.value_or(group.models.get<celery::Settings>().*setting) < ample;
        };
        if (std::ranges::any_of(scenario_.groups, is_lower))
          set("tasks", task.name, fmt::format("options.{}={}", option, to.count()));
      };
      raise("soft_time_limit", task.models.get<celery::TaskOptions>().soft_time_limit,
            &celery::Settings::task_soft_time_limit, ample);
      raise("time_limit", task.models.get<celery::TaskOptions>().time_limit,
            &celery::Settings::task_time_limit, ample + ample / 10);
    }
    propose("A task that hangs then keeps its slot for that long.");
  }

  void queue_limits() {
    using Queue = QueueSettings;
    if (has_flaw({Reason::MaxLength, Reason::PublishRefused})) {
      set_queues("arguments.x-max-length=none", [](const Queue& queue) {
        return queue.models.get<rabbitmq::QueueOptions>().arguments.max_length != kUnlimited;
      });
      propose(
          "The queue can then grow until the broker runs out of room. For a finite limit, look at peak_ready "
          "under `acksim run`.");
    }
    if (has_flaw({Reason::Expired, Reason::ExpiredInWorker})) {
      // A queue that nobody consumes uses its time to live as a delay.
      set_queues("arguments.x-message-ttl=never", [&](const Queue& queue) {
        return queue.models.get<rabbitmq::QueueOptions>().arguments.message_ttl != kNever &&
               routes_.is_consumed(static_cast<QueueId>(&queue - scenario_.queues.data()));
      });
      set_tasks("expires=never", [](const Task& task) { return task.expires.has_value(); });
      propose("A task then runs however late it is.");
    }
  }

  void missing_workers() {
    if (std::ranges::count(needs_.flaws, Harm::Stranded, &Flaw::harm) == 0) return;
    const auto scales_to_zero = [](const WorkerGroup& group) {
      return group.autoscale && group.autoscale->min == 0;
    };
    set_workers("autoscale.min=1", scales_to_zero);
    set_workers("count=1",
                [&](const WorkerGroup& group) { return scales_to_zero(group) && group.count == 0; });
    propose("One worker then runs even when there is no work.");
    set_workers("restart_after=" + spell_time(kDefaultRestartDelay),
                [](const WorkerGroup& group) { return group.restart_after == kNever; });
    set_workers("restarts=none", [](const WorkerGroup& group) { return group.restarts != kUnlimited; });
    set_workers("reconnect_after=" + spell_time(kDefaultRestartDelay), [](const WorkerGroup& group) {
      return !is_celery(group) && group.models.get<amqp::Settings>().reconnect_after == kNever;
    });
    propose("A worker that exits or loses its connection must come back by itself, or by a supervisor.");
  }

  void acks() {
    using celery::Settings;
    using celery::TaskOptions;
    turn_on("acks_late", &Settings::task_acks_late, &TaskOptions::acks_late);
    set_workers("ack=late", [](const WorkerGroup& group) {
      return !is_celery(group) && group.models.get<amqp::Settings>().ack != amqp::AckMode::Late;
    });
    propose(scenario_.broker.kind->key() == "redis" ? "With late acks, an interrupted task starts again, "
                                                      "and a task must end within the visibility timeout."
                                                    : "With late acks, an interrupted task starts again, "
                                                      "and a task must end within consumer_timeout.");
    turn_on("reject_on_worker_lost", &Settings::task_reject_on_worker_lost,
            &TaskOptions::reject_on_worker_lost);
    propose("");
    turn_on("acks_on_failure_or_timeout", &Settings::task_acks_on_failure_or_timeout,
            &TaskOptions::acks_on_failure_or_timeout);
    // Where they are set, these two override the setting above.
    set_workers("settings.task_acks_on_failure=true", [](const WorkerGroup& group) {
      return group.models.get<celery::Settings>().task_acks_on_failure == false;
    });
    set_workers("settings.task_acks_on_timeout=true", [](const WorkerGroup& group) {
      return group.models.get<celery::Settings>().task_acks_on_timeout == false;
    });
    set_tasks("options.acks_on_failure=true", [](const Task& task) {
      return task.models.get<celery::TaskOptions>().acks_on_failure == false;
    });
    set_tasks("options.acks_on_timeout=true", [](const Task& task) {
      return task.models.get<celery::TaskOptions>().acks_on_timeout == false;
    });
    propose("A task that fails or times out is then acked, and not dead-lettered or run again.");
    set_workers("ack_batch=1",
                [](const WorkerGroup& group) { return group.models.get<amqp::Settings>().ack_batch > 1; });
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
    set_tasks("options.max_retries=3", [](const Task& task) {
      return task.models.get<celery::TaskOptions>().max_retries == kUnlimited;
    });
    propose("A task then fails for good after its third retry.");

    // Each crash of a poison task also returns the healthy messages that its worker had prefetched.
    std::int64_t limit = quarantine_;
    for (const Task& task : scenario_.tasks) {
      if (task.quarantine_after != kUnlimited) limit = std::max(limit, task.quarantine_after);
    }
    limit = 2 * limit + quarantine_;
    set_queues(fmt::format("arguments.x-delivery-limit={}", limit), [&](const QueueSettings& queue) {
      return topology::delivery_limit_of(scenario_, static_cast<QueueId>(&queue - scenario_.queues.data())) <
             limit;
    });
    propose("A queue's arguments cannot change once it is declared: use a policy.");
    set_workers("prefetch=1", [](const WorkerGroup& group) {
      return !is_celery(group) && group.models.get<amqp::Settings>().prefetch != 1;
    });
    set_workers("settings.worker_prefetch_multiplier=1", [](const WorkerGroup& group) {
      return is_celery(group) && group.models.get<celery::Settings>().worker_prefetch_multiplier != 1;
    });
    propose("");
  }

  void timeouts() {
    Time longest{};
    for (const Task& task : scenario_.tasks) {
      longest =
          std::max(longest, task.duration.longest() + (task.countdown ? task.countdown->longest() : 0s));
      for (const workload::Failure& failure : task.failures) {
        longest = std::max(
            longest, topology::retry_delay_of(
                         failure, task,
                         std::min<std::int64_t>(task.models.get<celery::TaskOptions>().max_retries, 30)));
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
      set_queues(fmt::format("arguments.x-consumer-timeout={}", ample / 1ms), [](const QueueSettings& queue) {
        return queue.models.get<rabbitmq::QueueOptions>().arguments.consumer_timeout.has_value();
      });
      propose("A worker that hangs then keeps its messages for that long.");
    }
    if (threatens(topology::HazardKind::VisibilityTimeout)) {
      // Any worker sweeps for all, so every group needs it.
      for (const WorkerGroup& group : scenario_.groups)
        set("workers", group.name,
            fmt::format("settings.broker_transport_options.visibility_timeout={}", ample / 1s));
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
    if (scenario_.broker.kind->key() == "redis") {
      settings_.emplace_back("broker.kind=rabbitmq");
      propose("No setting closes this gap in Celery's Redis transport: it takes another broker.", true);
    }
  }

  const Scenario& scenario_;
  const Needs& needs_;
  topology::Routes routes_;
  std::int64_t quarantine_;
  std::vector<std::string> settings_;  // Of the change under way.
  std::vector<Change> changes_;
};

}  // namespace

std::vector<Change> possible_changes(const Scenario& scenario, const Needs& needs) {
  return Proposals{scenario, needs}.all();
}

}  // namespace acksim::checker
