#include "study/tune/code.hpp"

#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "models/contract/kinds.hpp"
#include "models/contract/knobs.hpp"
#include "models/contract/phrases.hpp"
#include "models/contract/words.hpp"
#include "models/formats/path.hpp"
#include "study/text/words.hpp"
#include "study/tune/manifests.hpp"
#include "study/tune/question.hpp"

namespace acksim::tune {
namespace {

/// The group's window and acks, which the result depends on even if they were not varied, and then the rest.
Value::Table with_window_and_acks(const KnobList& knobs, std::uint32_t group, const Value::Table& varied) {
  Value::Table keys;
  for (const Knob* knob : knobs.controls(group)) {
    if (knob->purpose == Purpose::Window || knob->purpose == Purpose::AckTiming ||
        (knob->purpose == Purpose::LostChild && !knob->is_unsafe()))
      keys.push_back({knob->key, knob->value});
  }
  for (const Value::Entry& entry : varied) {
    if (!has_key(keys, entry.key)) keys.push_back(entry);
  }
  return keys;
}

std::string fleet_of(const WorkerGroup& group) {
  const std::string_view noun = group.kind->phrases().program;
  return group.autoscale ? fmt::format("{} to {} {}s", group.autoscale->min, group.autoscale->max, noun)
                         : text::counted(group.count.value_or(1), noun);
}

}  // namespace

std::string code_for(const Scenario& scenario, std::span<const Parameter> varied) {
  const Description description{scenario};
  const KnobList knobs{description};
  Value::Table keys;
  for (const auto& [path, value] : varied) keys.push_back({plain_path(path), value});

  std::string code;
  const auto add = [&](const std::string& heading, const std::string& lines) {
    if (!lines.empty())
      code += fmt::format("{}# {}\n{}", code.empty() ? "" : "\n", text::printable(heading), lines);
  };
  for (std::uint32_t index = 0; index < scenario.groups.size(); ++index) {
    const WorkerGroup& group = scenario.groups[index];
    const Value::Table own = keys_below(keys, "workers." + group.name + '.');
    if (own.empty()) continue;
    add(fmt::format("workers.{}: {}", group.name, fleet_of(group)),
        group.kind->words().code(scenario, group, with_window_and_acks(knobs, index, own)));
    add(fmt::format("workers.{} on Kubernetes", group.name), manifests_for(scenario, index));
  }
  for (const QueueSettings& queue : scenario.queues) {
    add("queues." + queue.name,
        scenario.broker.kind->words().code(queue, keys_below(keys, "queues." + queue.name + '.')));
  }
  for (const std::vector<std::uint32_t>& groups : groups_by_framework(scenario)) {
    const FrameworkWords& words = scenario.groups[groups.front()].kind->words();
    for (const Task& task : scenario.tasks)
      add("tasks." + task.name, words.task_code(keys_below(keys, "tasks." + task.name + '.')));
  }
  return code;
}

std::string as_assignments(std::span<const Parameter> parameters) {
  std::vector<std::string> assignments;
  assignments.reserve(parameters.size());
  for (const auto& [path, value] : parameters)
    assignments.push_back(fmt::format("{}={}", path, to_text(value)));
  return fmt::to_string(fmt::join(assignments, ", "));
}

}  // namespace acksim::tune
