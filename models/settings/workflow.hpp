#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "models/settings/task.hpp"

namespace acksim::workload {

/// One task of a chain, or a group. A group with a step after it is the header of a chord.
struct Step {
  std::vector<TaskId> tasks;  // Never empty.
  std::int64_t count = 1;     // Of each.
  bool is_group = false;

  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(std::ssize(tasks) * count); }
  [[nodiscard]] TaskId task_of(std::uint32_t member) const {
    return tasks[static_cast<std::size_t>(member / count)];
  }
};

struct Workflow : Schedule {
  std::string name;
  std::vector<Step> steps;  // Never empty, and no group follows a group.
  std::vector<TaskId> link_error;
  std::vector<std::int64_t> entries;  // One for each task of each step, or none.

  [[nodiscard]] bool is_header(std::size_t step) const {
    return steps[step].is_group && step + 1 < steps.size();
  }
  /// How many names of tasks the earlier steps have.
  [[nodiscard]] std::size_t tasks_before(std::size_t step) const {
    std::size_t named = 0;
    while (step > 0) named += steps[--step].tasks.size();
    return named;
  }
  [[nodiscard]] bool has_chord() const {
    for (std::size_t step = 0; step < steps.size(); ++step) {
      if (is_header(step)) return true;
    }
    return false;
  }

  static void declare(auto& key) {
    using S = Workflow;
    key("count", &S::count, form::Whole{.or_none = true}, "How many times it starts.")
        .unset("as many as `arrivals` gives before `until`");
    key("arrivals", &S::arrivals, form::Arrivals{}, "When it starts.");
    key("steps", &S::steps, form::Steps{},
        "A chain: each step is published when the one before has succeeded. A group with a step after it is "
        "a chord.")
        .required();
    key("link_error", &S::link_error, form::TaskNames{},
        "Published when a step fails for good, and once for a chord with a failed header.");
    key("entries", &S::entries, form::Wholes{},
        "For a replay: for each task named in `steps`, the entry of its lists, from 0, from which this "
        "workflow takes them in order.")
        .unset("0 if only this publishes the task, or else at random");
  }
};

}  // namespace acksim::workload
