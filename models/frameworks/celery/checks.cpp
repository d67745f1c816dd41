// Celery's settings and options against its release, against each other and against the rest of the scenario.
#include <algorithm>

#include <fmt/format.h>

#include "models/formats/conflict_error.hpp"
#include "models/frameworks/celery/kind.hpp"
#include "models/frameworks/celery/memory/rules.hpp"
#include "models/frameworks/celery/pasted_keys.hpp"
#include "models/frameworks/celery/pools/rules.hpp"
#include "models/frameworks/celery/translation/command_line.hpp"
#include "models/frameworks/celery/translation/translation.hpp"

namespace acksim::celery {
namespace {

using reading::Input;

/// A key that an older Celery ignores would promise a fix that the real worker does not give.
struct ReleaseCheck {
  const Input& input;
  std::string_view table;
  Version version;

  void operator()(bool is_set, std::string_view key, Version first) const {
    if (!is_set || version >= first) return;
    input.context().attempt([&] {
      check_for_conflict([&] {
        input.fail_at({table, key},
                      fmt::format("Celery {} does not have this {}", version.text(),
                                  table == "options" ? "option" : "setting"),
                      fmt::format(R"(remove it, or use version = "{}" or later)", first.text()));
      });
    });
  }
};

void check_release(const Input& input, const BrokerRules& broker, const WorkerGroup& group) {
  const auto& settings = group.models.get<Settings>();
  const auto& launch = group.models.get<Launch>();
  const ReleaseCheck needs{input, "settings", launch.version};
  needs(settings.worker_deduplicate_successful_tasks, "worker_deduplicate_successful_tasks", {5, 1});
  needs(settings.worker_cancel_long_running_tasks_on_connection_loss,
        "worker_cancel_long_running_tasks_on_connection_loss", {5, 1});
  needs(settings.broker_channel_error_retry, "broker_channel_error_retry", {5, 3});
  // Before 5.3 there is no reduction to turn off.
  needs(!settings.worker_enable_prefetch_count_reduction &&
            release_for(launch.version).reduces_window_on_reconnect,
        "worker_enable_prefetch_count_reduction", {5, 4});
  needs(settings.worker_soft_shutdown_timeout > 0s, "worker_soft_shutdown_timeout", {5, 5});
  needs(settings.worker_enable_soft_shutdown_on_idle, "worker_enable_soft_shutdown_on_idle", {5, 5});
  needs(settings.worker_disable_prefetch, "worker_disable_prefetch", {5, 6});
  needs(settings.worker_eta_task_limit != kUnlimited, "worker_eta_task_limit", {5, 6});
  needs(settings.task_acks_on_failure.has_value(), "task_acks_on_failure", {5, 7});
  needs(settings.task_acks_on_timeout.has_value(), "task_acks_on_timeout", {5, 7});
  const auto is_other_than = [&](std::string_view key, std::string_view usual) {
    const Value* value = setting_of(*input, key);
    return is_stated(value) && to_text(*value) != usual;
  };
  needs(is_other_than("task_default_queue_type", "classic"), "task_default_queue_type", {5, 5});
  needs(is_other_than("task_create_missing_queue_type", "classic"), "task_create_missing_queue_type", {5, 6});
  needs(is_other_than("task_create_missing_queue_exchange_type", "direct"),
        "task_create_missing_queue_exchange_type", {5, 6});
  if (broker.permits_transient_queues) return;
  needs(settings.control_queue_exclusive == true, "control_queue_exclusive", {5, 6});
  needs(settings.control_queue_durable, "control_queue_durable", {5, 6});
  needs(settings.event_queue_exclusive == true, "event_queue_exclusive", {5, 6});
  needs(settings.event_queue_durable, "event_queue_durable", {5, 6});
}

void check_control_queues(const Input& input, const WorkerGroup& group) {
  const auto& settings = group.models.get<Settings>();
  const auto& launch = group.models.get<Launch>();
  if (launch.version < Version{5, 6}) return;
  const auto check = [&](std::string_view kind, bool is_durable, std::optional<bool> is_exclusive) {
    if (!is_durable || !is_exclusive.value_or(release_for(launch.version).has_exclusive_control_queues))
      return;
    input.fail_at({"settings", fmt::format("{}_queue_durable", kind)},
                  "Celery does not start with a queue that is both durable and exclusive",
                  fmt::format("remove it, or set {}_queue_exclusive = false", kind));
  };
  check("control", settings.control_queue_durable, settings.control_queue_exclusive);
  if (!launch.without_gossip) check("event", settings.event_queue_durable, settings.event_queue_exclusive);
}

/// The command line goes before the environment, and that before the setting.
void settle_result_backend(const Input& input, std::string& backend) {
  if (const auto environment = input.find("environment")) {
    if (const auto variable = environment->find("CELERY_RESULT_BACKEND"))
      backend = backend_scheme(to_text(**variable));
  }
  if (!input.has("command") && !input.has("flags")) return;
  for_each_flag(input, [&](const Flag& flag, const Input& /*place*/) {
    if (flag.name == "--result-backend") backend = backend_scheme(flag.value);
  });
}

void check_deduplication(const Input& input, std::string_view backend) {
  const auto refuse = [&](std::string_view cause) {
    input.fail_at({"settings", "worker_deduplicate_successful_tasks"}, cause,
                  "remove it, or use a result_backend that all workers share");
  };
  if (backend.starts_with("disabled"))
    refuse("without a result backend it makes every redelivered task fail, which is not modelled");
  if (backend == "cache+memory://") refuse("a result backend in each child's memory is not modelled");
}

void check_options(const Input& input, const BrokerRules& broker, const Task& task,
                   const WorkerGroup& group) {
  const auto& settings = group.models.get<Settings>();
  const auto& launch = group.models.get<Launch>();
  const TaskOptions& options = task.models.get<TaskOptions>();
  const Version version = launch.version;
  const ReleaseCheck needs{input, "options", version};
  needs(!options.dont_autoretry_for.empty(), "dont_autoretry_for", {5, 3});
  needs(options.acks_on_failure.has_value(), "acks_on_failure", {5, 7});
  needs(options.acks_on_timeout.has_value(), "acks_on_timeout", {5, 7});
  if (options.retry_backoff > 0 && options.retry_backoff < 1 && !version.is_from({5, 3, 1})) {
    input.fail_at({"options", "retry_backoff"}, "before 5.3.1 Celery takes a backoff under 1 as none",
                  "use 0, or 1 or more");
  }
  // The publisher compares them. From 5.7 the worker's settings count too.
  const bool inherits = version >= Version{5, 7};
  const Time soft = options.soft_time_limit.value_or(inherits ? settings.task_soft_time_limit : kNever);
  const Time hard = options.time_limit.value_or(inherits ? settings.task_time_limit : kNever);
  if (version >= Version{5, 5} && soft != kNever && soft > hard) {
    input.fail_at({"options", "soft_time_limit"},
                  "Celery raises ValueError on publishing a task whose soft limit is above its hard limit",
                  "lower the soft limit, or raise the hard one");
  }
  if (settings.result_backend.starts_with("rpc") && version < Version{5, 7} &&
      !options.ignore_result.value_or(settings.task_ignore_result) && !broker.permits_transient_queues) {
    input.fail(
        "this broker refuses the reply queue of the result backend rpc://, so the task cannot be published",
        "use another result_backend, or set broker.permit_transient_nonexcl_queues");
  }
}

/// A worker discards every message in a format that it does not accept.
void check_serializer(const Input& serializer, const Value* accepted) {
  if (accepted == nullptr || !accepted->is(Value::Kind::List) || !serializer->is(Value::Kind::Text) ||
      serializer.is_none())
    return;
  const std::string& name = serializer->text();
  // The content type of a serializer that is not built in cannot be known.
  const auto may_accept = [&](const Value& item) {
    const std::string format = to_text(item);
    return format == name ||
           (format.find('/') != std::string::npos && (format != "application/json" || name != "pickle"));
  };
  if (std::ranges::none_of(accepted->items(), may_accept))
    serializer.fail("the worker's accept_content lacks it, so it would discard these messages",
                    "add it there");
}

bool can_be_under_a_second(const Distribution& times) {
  const auto is_under = [](Time time) { return time > 0s && time < 1s; };
  const auto [first, second] = times.parameters();
  switch (times.kind()) {
    case Distribution::Kind::Fixed: return is_under(first);
    case Distribution::Kind::Exponential: return first > 0s;
    case Distribution::Kind::Uniform: return first < 1s && second > 0s;
    case Distribution::Kind::Lognormal: return first < 1s || second > first;
    default:
      return std::ranges::any_of(times.values(), is_under) ||
             std::ranges::any_of(times.parts(), can_be_under_a_second);
  }
}

void check_publishing(const Input& input, const Description& description, const Task& task,
                      const QueueRules& queue) {
  const Version version = description.scenario.groups[queue.publisher].models.get<Launch>().version;
  if (task.expires && version < Version{5, 2}) {
    input.fail_at({"expires"}, "before 5.2 Celery did not tell the broker of it, which is not modelled",
                  R"(remove it, or use version = "5.2" or later)");
  }
  if (queue.holds_delays && task.countdown && can_be_under_a_second(*task.countdown)) {
    input.fail_at({"countdown"},
                  "Celery raises ValueError for a countdown between 0 and 1 s through a topic exchange, "
                  "once the app has a quorum queue",
                  R"(use only "0s" and times of 1 s or more, or exchange_type = "direct")");
  }
}

/// A worker's own publish would hold up its task, and its heartbeat event its whole loop.
void refuse_blocked_publish(const Input& root, const Description& description, std::uint32_t group) {
  const Scenario& scenario = description.scenario;
  const auto confirms = [](const QueueSettings& queue) { return queue.publisher.confirms; };
  const bool publishes = publishes_from_tasks(description, group) ||
                         !scenario.groups[group].models.get<Launch>().without_heartbeat;
  if (std::ranges::none_of(scenario.queues, confirms) || !publishes) return;
  for (std::size_t index = 0; index < scenario.faults.size(); ++index) {
    const std::optional<BrokerFault> fault = scenario.faults[index].broker;
    if (fault != BrokerFault::MemoryAlarm) continue;
    const Input faults = root.require("faults", "[]");
    faults.item(index).fail_at({"broker"},
                               "with confirms, a memory alarm also stops a Celery worker that publishes a "
                               "task or a heartbeat event, which is not modelled",
                               "remove this fault, or the confirms");
  }
}

void check_group(const Input& worker, const Description& description, std::uint32_t index) {
  const WorkerGroup& group = description.scenario.groups[index];
  check_release(worker, description.broker, group);
  if (description.groups[index].runs_scheduler) check_embedded_beat(worker, description.scenario);
  refuse_blocked_publish(worker.root(), description, index);
  check_memory(worker, group, description.groups[index]);
  const Value* accepted = setting_of(*worker, "accept_content");
  if (const auto settings = worker.find("settings")) {
    pasted_settings().check_conditions(*settings, description, index);
    if (const auto transport = settings->find("broker_transport_options"))
      pasted_transport_options().check_conditions(*transport, description, index);
    if (const auto serializer = settings->find("task_serializer")) check_serializer(*serializer, accepted);
  }
  for_each_named(worker.root(), "tasks", description.scenario.tasks, [&](const Input& input, TaskId id) {
    const Task& task = description.scenario.tasks[id];
    if (!group.takes(task)) return;
    check_options(input, description.broker, task, group);
    if (const auto options = input.find("options")) {
      pasted_options().check_conditions(*options, description, index);
      if (const auto serializer = options->find("serializer")) check_serializer(*serializer, accepted);
    }
  });
}

}  // namespace

void Kind::finish(const Input& input, WorkerGroup& group) const {
  finish_pool(input, pool_of(group), group);
  check_control_queues(input, group);
  auto& settings = group.models.edit<Settings>();
  settle_result_backend(input, settings.result_backend);
  if (settings.worker_deduplicate_successful_tasks) check_deduplication(input, settings.result_backend);
}

void Kind::check(const Input& root, const Description& description) const {
  const Scenario& scenario = description.scenario;
  for_each_named(root, "tasks", scenario.tasks, [&](const Input& input, TaskId id) {
    std::vector<bool> is_checked(scenario.queues.size());
    for (const QueueId queue : scenario.tasks[id].queue) {
      const QueueRules& rules = description.queues[queue];
      if (is_checked[queue] || rules.publisher == kNone || scenario.groups[rules.publisher].kind != this)
        continue;
      is_checked[queue] = true;
      check_publishing(input, description, scenario.tasks[id], rules);
    }
  });
  for_each_named(root, "workers", scenario.groups, [&](const Input& input, std::uint32_t group) {
    if (scenario.groups[group].kind != this) return;
    check_group(input, description, group);
    check_pool(input, pool_of(scenario.groups[group]), description, group);
  });
}

}  // namespace acksim::celery
