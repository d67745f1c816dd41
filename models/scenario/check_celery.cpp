// Celery's settings and options against its release, against each other and against the rest of the scenario.
#include <algorithm>

#include <fmt/format.h>

#include "models/frameworks/celery/policy.hpp"
#include "models/reading/forms.hpp"
#include "models/scenario/consistency.hpp"
#include "models/scenario/pasted.hpp"

namespace acksim::reading {
namespace {

using form::Pasted;

/// A key that an older Celery ignores would promise a fix that the real worker does not give.
struct ReleaseCheck {
  const Input& input;
  std::string_view table;
  Version version;

  void operator()(bool is_set, std::string_view key, Version first) const {
    if (!is_set || version >= first) return;
    input.fail_at({table, key},
                  fmt::format("Celery {} does not have this {}", version.text(),
                              table == "options" ? "option" : "setting"),
                  fmt::format(R"(remove it, or use version = "{}" or later)", first.text()));
  }
};

void check_release(const Input& input, const WorkerGroup& group) {
  const celery::Settings& settings = group.celery;
  const ReleaseCheck needs{input, "settings", group.launch.version};
  needs(settings.worker_deduplicate_successful_tasks, "worker_deduplicate_successful_tasks", {5, 1});
  needs(settings.worker_cancel_long_running_tasks_on_connection_loss,
        "worker_cancel_long_running_tasks_on_connection_loss", {5, 1});
  needs(settings.broker_channel_error_retry, "broker_channel_error_retry", {5, 3});
  // Before 5.3 there is no reduction to turn off.
  needs(!settings.worker_enable_prefetch_count_reduction &&
            celery::release_for(group.launch.version).reduces_window_on_reconnect,
        "worker_enable_prefetch_count_reduction", {5, 4});
  needs(settings.worker_soft_shutdown_timeout > 0s, "worker_soft_shutdown_timeout", {5, 5});
  needs(settings.worker_enable_soft_shutdown_on_idle, "worker_enable_soft_shutdown_on_idle", {5, 5});
  needs(settings.worker_disable_prefetch, "worker_disable_prefetch", {5, 6});
  needs(settings.worker_eta_task_limit != kUnlimited, "worker_eta_task_limit", {5, 6});
  needs(settings.task_acks_on_failure.has_value(), "task_acks_on_failure", {5, 7});
  needs(settings.task_acks_on_timeout.has_value(), "task_acks_on_timeout", {5, 7});
  if (rabbitmq::permits_transient_queues(input.scenario().broker.rabbitmq)) return;
  needs(settings.control_queue_exclusive == true, "control_queue_exclusive", {5, 6});
  needs(settings.control_queue_durable, "control_queue_durable", {5, 6});
  needs(settings.event_queue_exclusive == true, "event_queue_exclusive", {5, 6});
  needs(settings.event_queue_durable, "event_queue_durable", {5, 6});
}

void check_control_queues(const Input& input, const WorkerGroup& group) {
  if (group.launch.version < Version{5, 6}) return;
  const auto check = [&](std::string_view kind, bool is_durable, std::optional<bool> is_exclusive) {
    if (!is_durable ||
        !is_exclusive.value_or(celery::release_for(group.launch.version).has_exclusive_control_queues))
      return;
    input.fail_at({"settings", fmt::format("{}_queue_durable", kind)},
                  "Celery does not start with a queue that is both durable and exclusive",
                  fmt::format("remove it, or set {}_queue_exclusive = false", kind));
  };
  check("control", group.celery.control_queue_durable, group.celery.control_queue_exclusive);
  if (!group.launch.without_gossip)
    check("event", group.celery.event_queue_durable, group.celery.event_queue_exclusive);
}

/// The command line goes before the environment, and that before the setting.
void settle_result_backend(const Input& input, std::string& backend) {
  if (const auto environment = input.find("environment")) {
    if (const auto variable = environment->find("CELERY_RESULT_BACKEND"))
      read(form::ResultBackend{}, *variable, backend);
  }
  if (const auto flags = input.find("flags")) {
    for (const Flag& flag : split_flags(**flags)) {
      if (flag.name == "--result-backend") backend = backend_scheme(flag.value);
    }
  }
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

bool can_fail_with(const Task& task, workload::FailureKind kind) {
  return std::ranges::count(task.failures, kind, &workload::Failure::kind) > 0;
}

bool can_retry(const Task& task) {
  return task.options.max_retries > 0 &&
         (!task.options.autoretry_for.empty() || can_fail_with(task, workload::FailureKind::Retry));
}

bool takes(const WorkerGroup& group, const Task& task) {
  return std::ranges::find_first_of(task.queue, group.queues) != task.queue.end();
}

void check_options(const Input& input, const Task& task, const WorkerGroup& group) {
  const celery::TaskOptions& options = task.options;
  const Version version = group.launch.version;
  const ReleaseCheck needs{input, "options", version};
  needs(!options.dont_autoretry_for.empty(), "dont_autoretry_for", {5, 3});
  needs(options.acks_on_failure.has_value(), "acks_on_failure", {5, 7});
  needs(options.acks_on_timeout.has_value(), "acks_on_timeout", {5, 7});
  if (std::ranges::any_of(options.dont_autoretry_for, celery::is_own_exception) &&
      can_fail_with(task, workload::FailureKind::Raise) &&
      celery::autoretries(options, celery::Raised::OwnException)) {
    input.fail_at(
        {"options", "dont_autoretry_for"}, "a raise failure has no type, so it may or may not be among these",
        R"(remove the task's own exceptions, and make the failures that do not retry kind = "reject")");
  }
  if (options.retry_backoff > 0 && options.retry_backoff < 1 && !version.is_from({5, 3, 1})) {
    input.fail_at({"options", "retry_backoff"}, "before 5.3.1 Celery takes a backoff under 1 as none",
                  "use 0, or 1 or more");
  }
  // The publisher compares them. From 5.7 the worker's settings count too.
  const bool inherits = version >= Version{5, 7};
  const Time soft = options.soft_time_limit.value_or(inherits ? group.celery.task_soft_time_limit : kNever);
  const Time hard = options.time_limit.value_or(inherits ? group.celery.task_time_limit : kNever);
  if (version >= Version{5, 5} && soft != kNever && soft > hard) {
    input.fail_at({"options", "soft_time_limit"},
                  "Celery raises ValueError on publishing a task whose soft limit is above its hard limit",
                  "lower the soft limit, or raise the hard one");
  }
  if (group.celery.result_backend.starts_with("rpc") && version < Version{5, 7} &&
      !options.ignore_result.value_or(group.celery.task_ignore_result) &&
      !rabbitmq::permits_transient_queues(input.scenario().broker.rabbitmq)) {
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

bool is_default_publish_policy(const Value& policy) {
  const auto has = [&](std::string_view key, double number) {
    const Value* value = policy.find(key);
    return value != nullptr && value->is_number() && value->number() == number;
  };
  return has("max_retries", 3) && has("interval_start", 0) && has("interval_step", 0.2) &&
         has("interval_max", 1);
}

const Value* setting_of(const Value& worker, std::string_view key) {
  const Value* settings = worker.find("settings");
  return settings != nullptr ? settings->find(key) : nullptr;
}

bool groups_differ_in(const Input& entry) {
  return std::ranges::any_of(entry.root()->find("workers")->entries(), [&](const Value::Entry& worker) {
    const Value* options = setting_of(worker.value, "broker_transport_options");
    const Value* other = options != nullptr ? options->find(entry.key()) : nullptr;
    return other == nullptr || *other != *entry;
  });
}

bool does_matter(Matters matters, const Input& entry, const WorkerGroup& group) {
  const Scenario& scenario = entry.scenario();
  const auto retries_here = [&](const Task& task) { return can_retry(task) && takes(group, task); };
  const auto meets_cut = [&] {
    return std::ranges::any_of(scenario.faults,
                               [](const Fault& fault) { return fault.disconnect.has_value(); }) &&
           std::ranges::any_of(scenario.tasks, retries_here);
  };
  const auto can_refuse = [&](QueueId queue) {
    const rabbitmq::QueueArguments& arguments = scenario.queues[queue].arguments;
    return arguments.max_length != kUnlimited && arguments.overflow != rabbitmq::Overflow::DropHead;
  };
  switch (matters) {
    case Matters::Always: break;
    case Matters::RetryMeetsCut: return !is_default_publish_policy(*entry) && meets_cut();
    case Matters::RetryMeetsCutBefore53:
      return celery::release_for(group.launch.version).retry_waits_for_broker && meets_cut();
    case Matters::RetryMeetsFullQueue:
      return std::ranges::any_of(scenario.tasks, [&](const Task& task) {
        return retries_here(task) && std::ranges::any_of(task.queue, can_refuse);
      });
    case Matters::GroupsDiffer: return scenario.broker.kind == BrokerKind::Redis && groups_differ_in(entry);
    case Matters::Deduplication: return group.celery.worker_deduplicate_successful_tasks;
  }
  return true;
}

/// The pasted keys that matter only in some scenarios.
void check_pasted_in_scenario(Pasted kind, const Input& table, const WorkerGroup& group) {
  for (const Value::Entry& entry : table->entries()) {
    const PastedKeys* keys = find_pasted(kind, entry.key);
    if (keys == nullptr || keys->matters == Matters::Always || is_harmless(*keys, to_text(entry.value)))
      continue;
    const Input input = table.entry(entry);
    if (!does_matter(keys->matters, input, group)) continue;
    input.fail(fmt::format("{} would change the outcome where {}, and is not modelled", entry.key,
                           words_for(keys->matters)),
               keys->fix);
  }
}

void check_group(const Input& worker, const WorkerGroup& group) {
  const Value* accepted = setting_of(*worker, "accept_content");
  if (const auto settings = worker.find("settings")) {
    check_pasted_in_scenario(Pasted::Settings, *settings, group);
    if (const auto transport = settings->find("broker_transport_options"))
      check_pasted_in_scenario(Pasted::Transport, *transport, group);
    if (const auto serializer = settings->find("task_serializer")) check_serializer(*serializer, accepted);
  }
  const Input tasks = worker.root().require("tasks", "{}");
  for (const Value::Entry& entry : tasks->entries()) {
    const Task& task = *std::ranges::lower_bound(worker.scenario().tasks, entry.key, {}, &Task::name);
    if (!takes(group, task)) continue;
    const Input input = tasks.entry(entry);
    check_options(input, task, group);
    if (const auto options = input.find("options")) {
      check_pasted_in_scenario(Pasted::Options, *options, group);
      if (const auto serializer = options->find("serializer")) check_serializer(*serializer, accepted);
    }
  }
}

}  // namespace

void finish_celery(const Input& input, WorkerGroup& group) {
  check_release(input, group);
  check_control_queues(input, group);
  settle_result_backend(input, group.celery.result_backend);
  if (group.celery.worker_deduplicate_successful_tasks)
    check_deduplication(input, group.celery.result_backend);
}

void check_celery(const Input& root, const Scenario& scenario) {
  const auto workers = root.find("workers");
  if (!workers) return;
  for (const Value::Entry& entry : (*workers)->entries()) {
    const WorkerGroup& group = *std::ranges::lower_bound(scenario.groups, entry.key, {}, &WorkerGroup::name);
    if (group.kind == WorkerKind::Celery) check_group(workers->entry(entry), group);
  }
}

}  // namespace acksim::reading
