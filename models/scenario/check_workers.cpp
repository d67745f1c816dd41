#include <algorithm>

#include <fmt/format.h>

#include "models/contract/kinds.hpp"
#include "models/formats/limits.hpp"
#include "models/scenario/consistency.hpp"

namespace acksim::reading {
namespace {

void settle_autoscaler(const Input& input, WorkerGroup& group, const Autoscaler& scaler) {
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

}  // namespace

void finish(const Input& input, WorkerGroup& group) {
  if (group.queues.empty()) group.queues = {only_queue(input, "queues")};
  group.kind->finish(input, group);
  if (group.autoscale) settle_autoscaler(input, group, *group.autoscale);
  add_workers(input, group);
}

}  // namespace acksim::reading
