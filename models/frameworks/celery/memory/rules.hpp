#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "models/contract/kinds.hpp"

// A worker's memory outside a run: its keys, what they come to, and what is refused. Sizes are in bytes.
namespace acksim::celery {

inline constexpr std::int64_t kKiB = 1024;
inline constexpr std::int64_t kMiB = 1024 * kKiB;

/// The main process has read this much of its program files, which a child has yet to touch.
inline constexpr std::int64_t kUnmappedInChild = 9 * kMiB;

struct SizeForm {
  bool or_none = false;  // "none" is kUnlimited.
};

struct TaskMemory {
  std::int64_t footprint = 0;
  std::int64_t leak = 0;
  std::int64_t held = 8 * kKiB;

  static void declare(auto& key) {
    using S = TaskMemory;
    key("footprint", &S::footprint, SizeForm{},
        "What an execution takes as it starts, and frees as it ends.");
    key("leak", &S::leak, SizeForm{}, "What each execution leaves behind in its process.");
    key("held", &S::held, SizeForm{},
        "What a message costs the main process while it waits for a countdown or a rate limit. Add the size "
        "of large arguments.");
  }
};

enum class MemoryVictim : std::uint8_t { Worker, Process };

struct WorkerMemory {
  std::int64_t base = 48 * kMiB;
  std::optional<std::int64_t> per_child;
  std::int64_t limit = kUnlimited;
  MemoryVictim kills = MemoryVictim::Worker;

  static void declare(auto& key) {
    using S = WorkerMemory;
    key("base", &S::base, SizeForm{},
        "The resident size of its main process at rest, with the app loaded. The default is that of an empty "
        "app.");
    key("per_child", &S::per_child, SizeForm{}, "What an idle child adds, beyond the pages that it shares.")
        .unset("a third of `base`");
    key("limit", &S::limit, SizeForm{.or_none = true},
        "The memory limit of its container, for all its processes together.");
    key("kills", &S::kills, form::Choice{{"worker", "process"}},
        "What dies past the limit: every process, as in Kubernetes on cgroup v2, or only the largest, as in "
        "Docker.");
  }
};

void declare_memory(reading::Declarer<Task>& key);
void declare_memory(reading::Declarer<WorkerGroup>& key, const ModelKind& owner);

/// Exactly, in the largest unit that divides it: "512MiB".
std::string spell_size(std::int64_t bytes);

/// Amends rules that have their pool and their tasks.
void describe_memory(const Scenario& scenario, const WorkerGroup& group, WorkerRules& rules);

/// Refuses a limit under which the worker could not start.
void check_memory(const reading::Input& worker, const WorkerGroup& group, const WorkerRules& rules);

}  // namespace acksim::celery
