#pragma once

#include <span>
#include <string_view>

#include "validation/import/events/task_events.hpp"
#include "validation/import/source.hpp"
#include "validation/import/traces/draft.hpp"

// One reader for each format of Celery's records, and the test that tells it from the file's opening.
namespace acksim::validation {

bool opens_with_celery_event(const Source& source);
void read_celery_events(const Source& source, TaskEvents& events);

bool opens_with_flower_task(const Source& source);
/// `seen` is by id: the tasks of earlier pages.
void read_flower(const Source& source, std::vector<bool>& seen, Draft& draft);

bool has_dumped_event(std::string_view text);
void read_event_dump(const Source& source, TaskEvents& events);

bool has_log_line(std::string_view text);
/// All at once, since a worker may have written several.
void read_worker_logs(std::span<const Source* const> sources, TaskEvents& events);

}  // namespace acksim::validation
