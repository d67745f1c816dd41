#include <algorithm>

#include <fmt/format.h>

#include "models/contract/kinds.hpp"
#include "models/formats/limits.hpp"
#include "models/scenario/consistency.hpp"

namespace acksim::reading {
namespace {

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
  const auto count = static_cast<std::size_t>(group.most_workers());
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
  group.kind->finish(input, group);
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
}

void finish(const Input& input, Deploy& /*deploy*/) {
  if (!input.has("workers") && input.scenario().groups.size() != 1) {
    input.fail("workers is missing", R"(say which [workers.NAME] it replaces: workers = "NAME")");
  }
}

}  // namespace acksim::reading
