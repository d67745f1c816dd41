#include <algorithm>
#include <functional>

#include <fmt/format.h>

#include "models/brokers/redis/kind.hpp"
#include "models/brokers/redis/settings.hpp"
#include "models/formats/quantity.hpp"
#include "models/reading/declarer.hpp"

namespace acksim::redis {
namespace {

using reading::Input;

void check_queue(const Input& input) {
  constexpr std::string_view kFix = R"(remove it, or use the broker "rabbitmq")";
  if (const auto arguments = input.find("arguments"); arguments && !(*arguments)->entries().empty())
    arguments->entry((*arguments)->entries().front()).fail("Redis has no queue arguments", kFix);
  if (const auto type = input.find("type"); type && same_letters(to_text(**type), "quorum"))
    type->fail("Redis has no quorum queues", kFix);
}

void check_priority_steps(const Input& input, const WorkerGroup& group) {
  const auto refuse = [&](std::string_view cause, std::string_view fix) {
    input.fail_at({"settings", "broker_transport_options", "priority_steps"}, cause, fix);
  };
  const std::vector<std::int64_t>& steps = group.models.get<TransportOptions>().priority_steps;
  if (steps.front() != 0 || std::ranges::adjacent_find(steps, std::greater_equal{}) != steps.end())
    refuse("the steps must ascend from 0", "write them as [0, 3, 6, 9]");
  const WorkerGroup& first = input.scenario().groups.front();
  if (steps != first.models.get<TransportOptions>().priority_steps) {
    refuse(fmt::format("priority_steps that differ from those of {} are not modelled", excerpt(first.name)),
           "give all workers the same");
  }
}

}  // namespace

void Kind::declare(reading::Declarer<BrokerSettings>& key) const { key.include<Settings>(); }

void Kind::declare_client_options(reading::Declarer<WorkerGroup>& key) const {
  key.include<TransportOptions>();
}

void Kind::check(const Input& root) const {
  const Scenario& scenario = root.scenario();
  for_each_named(root, "queues", scenario.queues, [](const Input& input, QueueId) { check_queue(input); });
  for_each_named(root, "workers", scenario.groups, [&](const Input& input, std::uint32_t group) {
    check_priority_steps(input, scenario.groups[group]);
  });
}

}  // namespace acksim::redis
