#include "models/frameworks/celery/memory/rules.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

#include "models/formats/conflict_error.hpp"
#include "models/formats/quantity.hpp"
#include "models/frameworks/celery/settings.hpp"
#include "models/reading/declarer.hpp"

namespace acksim::celery {
namespace {

struct SizeUnit {
  std::string_view prefix;  // It may be followed by a B.
  std::int64_t bytes;
};

constexpr std::int64_t kLargestSize = kMiB * kMiB;
constexpr auto kSizeUnits = std::to_array<SizeUnit>({{"Ti", kLargestSize},
                                                     {"T", 1'000'000'000'000},
                                                     {"Gi", kKiB* kMiB},
                                                     {"G", 1'000'000'000},
                                                     {"Mi", kMiB},
                                                     {"M", 1'000'000},
                                                     {"Ki", kKiB},
                                                     {"k", 1'000},
                                                     {"", 1}});

std::optional<double> parse_size(std::string_view text) {
  const std::size_t end = text.find_last_of("0123456789") + 1;
  const std::optional<double> number = parse_number(text.substr(0, end));
  std::string_view prefix = trimmed(text.substr(end));
  if (!number || *number < 0 || (prefix.empty() && *number != 0)) return std::nullopt;
  if (prefix.ends_with('B') || prefix.ends_with('b')) prefix.remove_suffix(1);
  for (const SizeUnit& unit : kSizeUnits) {
    if (same_letters(prefix, unit.prefix)) return *number * static_cast<double>(unit.bytes);
  }
  return std::nullopt;
}

}  // namespace

static reading::Shape shape(SizeForm form) {
  return {fmt::format(R"(a size such as "200MiB"{})", form.or_none ? R"(, or "none")" : ""),
          R"({"anyOf": [{"type": "string"}, {"const": 0}]})"};
}

static void read(SizeForm form, const reading::Input& input, std::int64_t& bytes) {
  if (form.or_none && input.is_none()) {
    bytes = kUnlimited;
    return;
  }
  const std::optional<double> size = parse_size(to_text(*input));
  if (!size) input.mismatch(shape(form).words, "write a number with a unit: B, kB, MB, GB, KiB, MiB or GiB");
  if (size > kLargestSize)
    input.fail(fmt::format("{} is past the limit of 1TiB", to_text(*input)), "use a smaller size");
  bytes = std::llround(size.value_or(0));
}

static reading::Written write(SizeForm /*form*/, std::int64_t bytes, const reading::Output& output) {
  if (bytes == kUnlimited) return output.none();
  return output.resolved ? Value{bytes} : Value{spell_size(bytes)};
}

std::string spell_size(std::int64_t bytes) {
  const SizeUnit& unit = *std::ranges::find_if(kSizeUnits, [&](const SizeUnit& each) {
    return each.bytes == 1 || (bytes > 0 && bytes % each.bytes == 0);
  });
  return fmt::format("{}{}B", bytes / unit.bytes, unit.prefix);
}

void declare_memory(reading::Declarer<Task>& key) {
  key.table("memory", "What it takes of a Celery worker's memory.",
            [](reading::Declarer<Task>& part) { part.include<TaskMemory>(); });
}

void declare_memory(reading::Declarer<WorkerGroup>& key, const ModelKind& owner) {
  key.only(owner).table("memory", "Its size at rest, and the limit of its container.",
                        [](reading::Declarer<WorkerGroup>& part) { part.include<WorkerMemory>(); });
}

void describe_memory(const Scenario& scenario, const WorkerGroup& group, WorkerRules& rules) {
  const auto& memory = group.models.get<WorkerMemory>();
  rules.memory = {.base = memory.base,
                  .per_child = rules.has_children ? memory.per_child.value_or(memory.base / 3) : 0,
                  .limit = memory.limit,
                  .kills_worker = memory.kills == MemoryVictim::Worker || !rules.has_children};
  for (TaskId id = 0; id < scenario.tasks.size(); ++id) {
    const auto& task = scenario.tasks[id].models.get<TaskMemory>();
    rules.tasks[id].memory = {task.footprint, task.leak, task.held};
  }
  const std::int64_t most = group.models.get<Settings>().worker_max_memory_per_child;
  if (!rules.has_children || most == kUnlimited || most == 0) return;
  rules.recycling.after_growth = most * kKiB - std::max<std::int64_t>(memory.base - kUnmappedInChild, 0);
  rules.has_biasing_race |=
      rules.recycling.after_growth < 0 ||
      std::ranges::any_of(
          scenario.tasks,
          [&](const Task& task) {
            const auto& use = task.models.get<TaskMemory>();
            return group.takes(task) && (use.leak > 0 || use.footprint > rules.recycling.after_growth);
          });
}

void check_memory(const reading::Input& worker, const WorkerGroup& group, const WorkerRules& rules) {
  const auto& autoscale = group.models.get<Launch>().pool_autoscale;
  const std::int64_t at_rest =
      rules.memory.base + (autoscale ? autoscale->min : group.concurrency) * rules.memory.per_child;
  if (at_rest <= rules.memory.limit) return;
  check_for_conflict([&] {
    worker.fail_at({"memory", "limit"},
                   fmt::format("the worker needs {}MiB at rest, so it would be killed as it starts",
                               (at_rest + kMiB - 1) / kMiB),
                   rules.has_children ? "raise the limit, or lower the concurrency" : "raise the limit");
  });
}

}  // namespace acksim::celery
