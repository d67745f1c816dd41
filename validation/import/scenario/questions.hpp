#pragma once

#include "validation/import/settings/fleet.hpp"

// What a scenario needs and the files do not say. Each question is an InputError that names its answer.
namespace acksim::validation {

/// `--set workers.NAME.concurrency` answers for one line of a Procfile, where `--concurrency` is for all.
void take_answered_sizes(const ImportOptions& options, Fleet& fleet);

void ask_about_workers(const Fleet& fleet, const Measurements* trace, const Answers& answers, bool celery);

/// For plain consumers: the queue of a message whose trace names none.
void settle_default_queue(const Fleet& fleet, const Measurements* trace, const ImportOptions& options,
                          SystemFacts& facts);

/// Finds a queue for each task whose route cannot be read, so that `queue_of_task` knows it.
void settle_routes(const Fleet& fleet, const Measurements* trace, const ImportOptions& options,
                   SystemFacts& facts);

}  // namespace acksim::validation
