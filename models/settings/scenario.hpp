#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "models/settings/beat.hpp"
#include "models/settings/costs.hpp"
#include "models/settings/form.hpp"
#include "models/settings/model_settings.hpp"
#include "models/settings/operations.hpp"
#include "models/settings/profile.hpp"
#include "models/settings/task.hpp"
#include "models/settings/workflow.hpp"
#include "sim/random.hpp"

// A scenario as plain data. The keys that a broker or a framework adds are declared in its own folder.
namespace acksim {

class BrokerKind;
class FrameworkKind;

struct BrokerSettings {
  const BrokerKind* kind = nullptr;
  Time network_delay{};
  ModelSettings models;

  static void declare(auto& key) {
    using S = BrokerSettings;
    key("network_delay", &S::network_delay, form::Span{}, "One way, between the broker and a worker.");
  }
};

/// How the application publishes to a queue.
struct PublisherSettings {
  bool persistent = true;
  bool confirms = false;
  std::optional<Time> retries_for;

  static void declare(auto& key) {
    using S = PublisherSettings;
    key("persistent", &S::persistent, form::Flag{},
        "Delivery mode 2, which a classic queue needs to keep a message. Celery's "
        "`task_default_delivery_mode` sets it.");
    key("confirms", &S::confirms, form::Flag{},
        "Each publish waits until RabbitMQ has stored it. Celery's `confirm_publish` sets it.");
    key("retries_for", &S::retries_for, form::Span{.or_never = true},
        "How long a publish from outside the workers keeps trying while the broker is down, before its "
        "caller gets an error. Celery's `task_publish_retry_policy` sets it.")
        .unset("600ms with Celery from 5.3, no limit before, and 0s without Celery");
  }
};

struct QueueSettings {
  std::string name;
  QueueId dead_letter_queue = kNone;  // Each broker has its own key for it.
  ModelSettings models;
  bool durable = true;
  PublisherSettings publisher;

  static void declare(auto& key) {
    using S = QueueSettings;
    key("durable", &S::durable, form::Flag{},
        "On RabbitMQ, whether the queue outlives a restart of the broker.");
    key("publisher", &S::publisher, form::Table{},
        "How messages are published to it. It matters when the broker fails.");
  }
};

struct Task : workload::TaskSettings {
  ModelSettings models;
};

/// One `[workers.NAME]` table.
struct WorkerGroup {
  static constexpr form::Whole kSlots{.least = 1, .most = 100'000};

  std::string name;
  const FrameworkKind* kind = nullptr;
  std::optional<std::int64_t> count;  // With an autoscaler, how many there are at first.
  std::vector<QueueId> queues;        // Never empty.
  std::int64_t concurrency = 1;
  double slowdown = 1;
  std::optional<Time> start;  // Unset: consuming by time zero.
  Time restart_after = kNever;
  std::int64_t restarts = kUnlimited;
  std::optional<bool> restart_backoff;
  std::optional<Autoscaler> autoscale;
  std::optional<double> price;
  ModelSettings models;

  /// Whether it consumes a queue that the task is published to.
  [[nodiscard]] bool takes(const Task& task) const;

  /// How many workers it can have at one time, but for a rollout's surge and those that drain.
  [[nodiscard]] std::int64_t most_workers() const { return autoscale ? autoscale->max : count.value_or(1); }

  static void declare(auto& key) {
    using S = WorkerGroup;
    key("count", &S::count, form::Whole{},
        "The number of workers, which are called NAME1 to NAMEn. With `autoscale`, how many there are at "
        "first.")
        .unset("one, called NAME");
    key("queues", &S::queues, form::QueueNames{}, "One consumer for each entry, all on one channel.")
        .unset("the only queue");
    key("concurrency", &S::concurrency, kSlots, "Its threads, or Celery's child processes.");
    key("slowdown", &S::slowdown, form::Number{.least = 1e-6, .most = 1e6},
        "Its tasks take this many times as long.");
    key("start", &S::start, form::Span{.least = -kLongestTime},
        "When it begins to consume. A Celery worker's timers count from here.")
        .unset("just before time zero");
    key("restart_after", &S::restart_after, form::Span{.or_never = true},
        "From any exit of the process until it is ready again, booting included.");
    key("restarts", &S::restarts, form::Whole{.or_none = true}, "How many times it restarts at most.");
    key("restart_backoff", &S::restart_backoff, form::Flag{},
        "Kubernetes' CrashLoopBackOff: from the second restart on it also waits 10 s, doubling up to 5 min.")
        .unset("true with KEDA, a rolling update or a `notice`");
    key("autoscale", &S::autoscale, form::Table{}, "Adds and removes workers by the length of their queues.");
    key("price", &S::price, form::Number{}, "What one worker costs for an hour, in any currency.")
        .unset("no `cost`");
  }
};

struct WorkerName {
  std::string name;
  std::uint32_t group = 0;
  bool is_spare = false;  // It is there only when a pod has to start beside all the others.
};

/// What a study asks of a run, stretch by stretch. No key states it, and it changes nothing that happens.
struct OverTime {
  struct TimeBeyond {
    std::string name;
    std::size_t metric = 0;  // Its place in a stretch's row.
    double limit = 0;
    bool is_above = true;
  };

  Time window{};
  std::vector<TimeBeyond> times_beyond;
};

/// One cell of a scenario file, read and checked: all that a run needs.
/// Queues, tasks, workflows, resources and groups are sorted by name.
struct Scenario {
  std::string title;
  std::int64_t seed = 1;
  std::int64_t replications = 1;
  Time until = kNever;
  Time warmup{};  // Messages published before this time are left out of latency, wait and throughput.
  std::optional<Time> window;
  std::optional<OverTime> over_time;
  BrokerSettings broker;
  TimingSettings timing;
  BeatSettings beat;
  double traffic_scale = 1;  // It and the profiles are part of the arrivals' stages already.
  std::vector<workload::Profile> profiles;
  std::vector<QueueSettings> queues;
  std::vector<Task> tasks;
  std::vector<workload::Workflow> workflows;
  std::vector<workload::ResourceSettings> resources;
  std::vector<WorkerGroup> groups;
  // Group by group, w1 to wN, where an autoscaled group has its `max`; then the spares of all groups.
  std::vector<WorkerName> workers;
  std::vector<Fault> faults;
  std::vector<Deploy> deploys;

  /// Spares aside, a group's workers follow one another, from this one up to the next group's first.
  [[nodiscard]] WorkerId first_worker(std::uint32_t group) const;

  void for_each_schedule(auto visit) {
    std::ranges::for_each(tasks, visit);
    std::ranges::for_each(workflows, visit);
  }

  /// Leaves each schedule as the list of its times, for a copy that lacks the schedulers or `until`.
  void forget_schedulers();

  [[nodiscard]] bool has_outages() const {
    return std::ranges::any_of(resources, [](const auto& resource) { return !resource.outages.empty(); });
  }

  /// kNone if it strikes whichever worker has a message.
  [[nodiscard]] std::uint32_t group_struck_by(const Fault& fault) const {
    return fault.worker != kNone ? workers[fault.worker].group : fault.group;
  }

  [[nodiscard]] bool has_broker_fault() const {
    return std::ranges::any_of(faults, [](const Fault& fault) { return fault.broker.has_value(); });
  }

  /// Visits each id by which a task or a workflow names a task.
  void for_each_task_reference(auto visit) {
    for (Task& task : tasks) {
      for (workload::Call& call : task.publishes) {
        if (call.task != kNone) visit(call.task);
      }
      std::ranges::for_each(task.link, visit);
      std::ranges::for_each(task.link_error, visit);
    }
    for (workload::Workflow& workflow : workflows) {
      for (workload::Step& step : workflow.steps) std::ranges::for_each(step.tasks, visit);
      std::ranges::for_each(workflow.link_error, visit);
    }
  }

  static void declare(auto& key) {
    using S = Scenario;
    key("title", &S::title, form::Text{}, "The title of the results and of reports.")
        .unset("the file's name");
    key("seed", &S::seed, form::Whole{.most = kUnlimited}, "The same seed gives the same results.");
    key("replications", &S::replications, form::Whole{.least = 1}, "How many runs each cell gets.");
    key("until", &S::until, form::Span{.or_never = true},
        "When the simulation stops, whatever is left to do.")
        .unset("when nothing is left to do");
    key("warmup", &S::warmup, form::Span{},
        "Messages published before this time are left out of latency, wait and throughput.");
    key("window", &S::window, form::Span{.least = 1ms},
        "The length of the stretches for `--series` and for the worst stretch.")
        .unset("5m, if something asks for them");
    key("traffic_scale", &S::traffic_scale, form::Number{.least = 1e-6, .most = 1e6},
        "Multiplies the rate of every `poisson` and `every` stage of arrivals.");
    // What a table refers to is read before it.
    key("broker", &S::broker, form::Table{}, "The broker and the network.");
    key("timing", &S::timing, form::Table{},
        "The small delays of a real broker and its workers. A list of four gives a delay after a pause of 0, "
        "1, 5 and 50 ms, since an idle process answers more slowly.");
    key("beat", &S::beat, form::Table{}, "The schedulers that publish what has a `schedule`.");
    key("queues", &S::queues, form::Named{}, "The queues.");
    key("resources", &S::resources, form::Named{}, "What executions compete for.");
    key("profiles", &S::profiles, form::Named{},
        "Shapes of traffic over time, which `poisson` arrivals can name.");
    key("tasks", &S::tasks, form::Named{},
        "The kinds of work. Messages are numbered from 1 in order of arrival, across all tasks.");
    key("workflows", &S::workflows, form::Named{}, "Chains, groups and chords of tasks.");
    key("workers", &S::groups, form::Named{}, "The workers, in groups of the same settings.");
    key("faults", &S::faults, form::Tables{},
        "Signals, lost connections and exceptions from outside, and failures of the broker.");
    key("deploys", &S::deploys, form::Tables{},
        "New workers replace the old, which get TERM, and KILL after the grace.");
  }
};

/// The root of every draw in one replication, counted from 1.
inline Random draws_of_run(const Scenario& scenario, std::int64_t replication) {
  return Random{static_cast<std::uint64_t>(scenario.seed)}.keyed(static_cast<std::uint64_t>(replication));
}

/// The gap before a repeating fault strikes for the time with this index, counted from 0.
Time gap_before_fault(const Scenario& scenario, const Random& run, std::size_t fault, std::uint64_t index);

}  // namespace acksim
