#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "models/formats/quantity.hpp"
#include "models/scenario/consistency.hpp"

namespace acksim::reading {

using workload::ResourceKind;

void finish(const Input& input, workload::Outage& outage) {
  if (outage.slowdown.has_value() == outage.down.has_value())
    input.fail("an outage needs exactly one of slowdown and down", R"(write slowdown = 5, or down = "fail")");
  if (outage.from == outage.to) input.fail_at({"during"}, "it ends as it begins", "give it a later end");
}

void finish(const Input& input, workload::ResourceSettings& resource) {
  if (resource.kind == ResourceKind::Cpu) {
    for (const std::string_view key : {"when_full", "timeout", "outages"}) {
      if (input.has(key))
        input.fail_at({key}, "it does not apply to a CPU, which is shared among all", "remove it");
    }
  } else if (resource.capacity != std::floor(resource.capacity)) {
    input.fail_at({"capacity"},
                  resource.kind == ResourceKind::Lock ? "a lock has a whole number of holders"
                                                      : "it is a whole number, but for a CPU",
                  R"(use a whole number, or kind = "cpu")");
  }
  if (resource.kind == ResourceKind::Rate && resource.rate.value_or(0) <= 0)
    input.fail_at({"rate"}, "it needs a rate above 0", R"(write rate = "10/s")");
  if (resource.kind != ResourceKind::Rate && resource.rate)
    input.fail_at({"rate"}, R"(it applies only to kind = "rate")", "add that, or remove it");
  std::ranges::sort(resource.outages, {}, &workload::Outage::from);
  const auto overlap = [](const workload::Outage& one, const workload::Outage& next) {
    return next.from < one.to;
  };
  if (const auto first = std::ranges::adjacent_find(resource.outages, overlap);
      first != resource.outages.end()) {
    input.fail_at({"outages"}, fmt::format("two overlap at {}", spell_time(first[1].from)),
                  "let the one end when the other begins");
  }
}

void settle_uses(const Input& input, Task& task) {
  if (task.uses.size() > workload::ResourceUse::kMostOfOneTask) {
    input.fail_at(
        {"uses"},
        fmt::format("{} are past the limit of {}", task.uses.size(), workload::ResourceUse::kMostOfOneTask),
        "use fewer");
  }
  std::ranges::stable_sort(task.uses, std::greater{}, &workload::ResourceUse::share);
  int cpus = 0;
  bool has_outages = false;
  for (const workload::ResourceUse& use : task.uses) {
    const workload::ResourceSettings& resource = input.scenario().resources[use.resource];
    if (std::ranges::count(task.uses, use.resource, &workload::ResourceUse::resource) > 1)
      input.fail_at({"uses"}, fmt::format("it names {} twice", excerpt(resource.name)), "keep one");
    cpus += resource.kind == ResourceKind::Cpu ? 1 : 0;
    has_outages = has_outages || !resource.outages.empty();
  }
  if (cpus > 1) input.fail_at({"uses"}, "work runs on one CPU, and it names several", "keep one");
  if (cpus > 0 && has_outages) {
    input.fail_at({"uses"}, "computing beside a resource with outages is not modelled",
                  "leave out the CPU, or part the task in two");
  }
}

}  // namespace acksim::reading
