#include <algorithm>
#include <functional>

#include <fmt/format.h>

#include "models/formats/limits.hpp"
#include "models/scenario/consistency.hpp"

namespace acksim::reading {
namespace {

void check_priority_steps(const Input& input, const WorkerGroup& group) {
  const auto refuse = [&](std::string_view cause, std::string_view fix) {
    input.fail_at({"settings", "broker_transport_options", "priority_steps"}, cause, fix);
  };
  const std::vector<std::int64_t>& steps = group.transport.priority_steps;
  if (steps.front() != 0 || std::ranges::adjacent_find(steps, std::greater_equal{}) != steps.end()) {
    refuse("the steps must ascend from 0", "write them as [0, 3, 6, 9]");
  }
  const WorkerGroup& first = input.scenario().groups.front();
  if (input.scenario().broker.kind == BrokerKind::Redis && steps != first.transport.priority_steps) {
    refuse(fmt::format("priority_steps that differ from those of {} are not modelled", excerpt(first.name)),
           "give all workers the same");
  }
}

void check_plain_consumer(const Input& input, const WorkerGroup& group) {
  if (input.scenario().broker.kind == BrokerKind::Redis) {
    input.fail_at({"kind"}, "Redis is modelled only as Celery's broker, and this is a plain consumer",
                  R"(use kind = "celery")");
  }
  if (group.consumer.blocking.value_or(false) && group.concurrency > 1) {
    input.fail_at({"blocking"}, "the connection's thread runs one job at a time",
                  "remove it, or use concurrency = 1");
  }
  if (group.consumer.connect && *group.consumer.connect > group.start.value_or(0s)) {
    input.fail_at({"connect"}, "it comes after the worker's start", "connect earlier, or start later");
  }
}

void settle_autoscaler(const Input& input, WorkerGroup& group, const Autoscaler& scaler) {
  if (scaler.min > scaler.max)
    input.fail_at({"autoscale", "min"}, "it is above max", "lower it, or raise max");
  const std::int64_t count = group.count.value_or(std::max<std::int64_t>(scaler.min, 1));
  if (count < scaler.min || count > scaler.max) {
    input.fail_at({"count"}, "it lies outside the autoscaler's range",
                  fmt::format("use {} to {}", scaler.min, scaler.max));
  }
  group.count = count;
}

void add_workers(const Input& input, const WorkerGroup& group) {
  Context& context = input.context();
  std::vector<WorkerName>& workers = context.scenario.workers;
  const auto count =
      static_cast<std::size_t>(group.autoscale ? group.autoscale->max : group.count.value_or(1));
  // In 64 bits, and only as far as the first that is past its limit.
  const auto add = [&](std::size_t total, std::uint64_t each, std::size_t limit, const char* what,
                       std::string_view key) {
    const std::uint64_t sum = total + count * each;
    if (sum > limit)
      input.fail_at({key}, fmt::format("{} {} are past the limit of {}", sum, what, limit), "use fewer");
    return static_cast<std::size_t>(sum);
  };
  const std::size_t total =
      add(workers.size(), 1, limits::kWorkers, "workers", group.autoscale ? "autoscale" : "count");
  context.slots = add(context.slots, static_cast<std::uint64_t>(group.concurrency), limits::kSlots, "slots",
                      "concurrency");
  context.consumers = add(context.consumers, group.queues.size(), limits::kConsumers, "consumers", "queues");

  const auto index = static_cast<std::uint32_t>(&group - context.scenario.groups.data());
  if (workers.empty()) workers.reserve(total);
  for (std::size_t number = 1; number <= count; ++number) {
    workers.push_back({group.count ? group.name + std::to_string(number) : group.name, index});
  }
}

void check_fault_action(const Input& input, const Fault& fault) {
  const int actions = (fault.signal ? 1 : 0) + (fault.disconnect ? 1 : 0) + (fault.raise ? 1 : 0);
  if (actions != 1) {
    input.fail("a fault needs exactly one of signal, disconnect and raise",
               actions == 0 ? R"(add signal = "KILL", for example)" : "make a fault of each");
  }
  if (!fault.signal && fault.target != Target::Group)
    input.fail_at({"target"}, "it applies only to a signal", "remove it");
  if (fault.message != 0 && fault.target != Target::Child) {
    input.fail_at({"message"}, "it picks a child",
                  R"(add target = "child", or write at = { message = 2, point = "after_commit" })");
  }
  if (fault.grace != kNever && fault.signal != Signal::Term && fault.signal != Signal::Quit) {
    input.fail_at({"grace"}, "it applies only to TERM and QUIT", "remove it");
  }
  const Point point = fault.at_point ? fault.at_point->point : Point::BeforeStart;
  if (fault.raise && point != Point::BeforeCommit && point != Point::AfterCommit) {
    input.fail_at({"raise"}, "an exception strikes only before or after a commit",
                  R"(write at = { message = 1, point = "after_commit" }, or use the task's failures)");
  }
}

}  // namespace

void finish(const Input& input, WorkerGroup& group) {
  if (group.queues.empty()) group.queues = {only_queue(input, "queues")};
  if (group.kind == WorkerKind::Celery) {
    finish_celery(input, group);
    check_priority_steps(input, group);
  } else {
    check_plain_consumer(input, group);
  }
  if (group.autoscale) settle_autoscaler(input, group, *group.autoscale);
  add_workers(input, group);
}

void finish(const Input& input, Fault& fault) {
  const Scenario& scenario = input.scenario();
  if ((fault.at || fault.at_point) == fault.every.has_value()) {
    input.fail("a fault needs exactly one of at and every",
               fault.every ? "remove one of them" : R"(add at = "1s", for example)");
  }
  if (fault.every && fault.every->mean() < 0.001) {
    input.fail_at({"every"}, "the gap between faults must average 1 ms or more", "use a longer time");
  }
  check_fault_action(input, fault);
  if (fault.worker == kNone && !fault.at_point && fault.message == 0) {
    if (scenario.workers.size() != 1)
      input.fail("worker is missing", R"(say which one it strikes: worker = "w1")");
    fault.worker = 0;
  }
  if (fault.target != Target::Child) return;
  const auto has_children = [](const WorkerGroup& group) { return group.kind == WorkerKind::Celery; };
  if (fault.worker == kNone ? std::ranges::none_of(scenario.groups, has_children)
                            : !has_children(scenario.groups[scenario.workers[fault.worker].group])) {
    input.fail_at({"target"}, "a plain consumer has no child processes", R"(use target = "group")");
  }
}

void finish(const Input& input, Deploy& /*deploy*/) {
  if (!input.has("workers") && input.scenario().groups.size() != 1) {
    input.fail("workers is missing", R"(say which [workers.NAME] it replaces: workers = "NAME")");
  }
}

}  // namespace acksim::reading
