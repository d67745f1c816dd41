#pragma once

#include <string_view>

#include "models/contract/description.hpp"
#include "models/frameworks/celery/release.hpp"
#include "models/frameworks/celery/settings.hpp"

namespace acksim::celery {

/// How one worker treats one task: the task's options laid over the worker's settings.
TaskRules task_rules(const TaskOptions& task, const Settings& worker, const Release& release);

/// Whether one worker can read what another has stored in a result backend with this scheme.
bool is_shared_backend(std::string_view backend);

/// Nothing for a backend whose way is not modelled.
std::optional<ChordJoin> chord_join_of(std::string_view backend);

WorkflowRules workflow_rules(const Settings& worker);

/// How long a task's publish waits for a broker that refuses it.
Time publish_patience(const Release& release);

/// Whether `autoretry_for` catches it.
bool autoretries(const TaskOptions& options, Raised raised);

/// Whether this name is an exception of the task's own, and not one of Celery's or a base of all.
bool is_own_exception(std::string_view name);

/// Remote control and mingle declare control queues, and gossip a queue for events.
bool has_transient_control_queue(const Settings& settings, const Launch& launch);
bool has_transient_event_queue(const Settings& settings, const Launch& launch);

}  // namespace acksim::celery
