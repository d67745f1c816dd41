#pragma once

#include "models/contract/description.hpp"
#include "study/check/vocabulary.hpp"

namespace acksim::check {

/// Whether this kind of fault can strike the worker, and is modelled. With kNone, any worker will do.
bool applies(FaultKind kind, const Description& description, WorkerId worker);

/// Whether a task publishes with no second try. What a lost connection does to that publish is not modelled.
bool has_task_that_publishes_once(const Description& description);

}  // namespace acksim::check
