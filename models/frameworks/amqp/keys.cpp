#include <fmt/format.h>

#include "models/frameworks/amqp/kind.hpp"
#include "models/frameworks/amqp/settings.hpp"
#include "models/reading/declarer.hpp"

namespace acksim::amqp {
namespace {

using reading::Input;

void refuse_what_needs_celery(const Input& input, const Task& task, const WorkerGroup& group) {
  const auto cause = [&](std::string_view subject) {
    return fmt::format("{} applies only to Celery, and the plain consumer {} takes this task", subject,
                       excerpt(group.name));
  };
  constexpr const char* kFix = R"(remove it, or give that worker kind = "celery")";
  if (task.countdown && task.countdown->longest() > 0s) input.fail_at({"countdown"}, cause("it"), kFix);
  if (const auto options = input.find("options"); options && !(*options)->entries().empty())
    options->fail(cause("it"), kFix);
  const std::optional<Input> failures = input.find("failures");
  for (std::size_t index = 0; failures && index < task.failures.size(); ++index) {
    if (task.failures[index].kind == workload::FailureKind::Retry) {
      failures->item(index).fail_at({"kind"}, cause("retry"),
                                    R"(use "requeue" or "reject", or give that worker kind = "celery")");
    }
    if (task.failures[index].while_retries_below != kUnlimited)
      failures->item(index).fail_at({"while_retries_below"}, cause("it"), "use times instead");
  }
}

}  // namespace

void Kind::declare(reading::Declarer<WorkerGroup>& key,
                   std::span<const BrokerKind* const> /*brokers*/) const {
  key.only(*this).include<Settings>();
}

void Kind::finish(const Input& input, WorkerGroup& group) const {
  const auto& settings = group.models.get<Settings>();
  if (settings.blocking.value_or(false) && group.concurrency > 1) {
    input.fail_at({"blocking"}, "the connection's thread runs one job at a time",
                  "remove it, or use concurrency = 1");
  }
  if (settings.connect && *settings.connect > group.start.value_or(0s)) {
    input.fail_at({"connect"}, "it comes after the worker's start", "connect earlier, or start later");
  }
}

void Kind::check(const Input& root, const Description& description) const {
  const Scenario& scenario = description.scenario;
  std::vector<const WorkerGroup*> first_takers(scenario.queues.size());
  for (const WorkerGroup& group : scenario.groups) {
    if (group.kind != this) continue;
    if (description.broker.is_pulled) {
      root.fail_at({"workers", group.name, "kind"},
                   fmt::format("{} is modelled only as Celery's broker, and this is a plain consumer",
                               scenario.broker.kind->name()),
                   R"(use kind = "celery")");
    }
    for (const QueueId queue : group.queues) {
      if (first_takers[queue] == nullptr) first_takers[queue] = &group;
    }
  }
  for_each_named(root, "tasks", scenario.tasks, [&](const Input& input, TaskId id) {
    const Task& task = scenario.tasks[id];
    const auto taken =
        std::ranges::find_if(task.queue, [&](QueueId queue) { return first_takers[queue] != nullptr; });
    if (taken != task.queue.end()) refuse_what_needs_celery(input, task, *first_takers[*taken]);
  });
}

}  // namespace acksim::amqp
