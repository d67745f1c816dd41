#pragma once

#include "validation/import/import.hpp"
#include "validation/import/settings/system.hpp"

// What the list of an application's tasks adds to a scenario.
namespace acksim::validation {

struct RegisteredTasks {
  Keys unmeasured;  // Tasks of the scenario that no trace shows.
  Keys absent;      // The options of tasks that the scenario lacks.
  bool all_options_are_known = false;
};

RegisteredTasks registered_tasks(SystemFacts& facts, const Measurements* trace, const Answers& answers);

/// So that a task has its options if it is added later.
void annotate_absent_tasks(const RegisteredTasks& tasks, Keys& settings);

/// With the unmeasured tasks, and each task's options.
Value with_registered_tasks(const Value& scenario, const RegisteredTasks& tasks, const SystemFacts& facts);

}  // namespace acksim::validation
