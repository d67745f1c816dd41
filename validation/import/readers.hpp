#pragma once

#include <string_view>

#include "validation/import/draft.hpp"
#include "validation/import/source.hpp"
#include "validation/import/task_events.hpp"

// One reader for each format of measurements, and the test that tells it from the file's opening.
namespace acksim::validation {

bool has_table_header(std::string_view text);
void read_table(const Source& source, const ReadOptions& options, Draft& draft);

/// The events.csv of a recording. It adds to runs that are already there.
void read_run_events(const Source& source, Measurements& measurements);

bool opens_with_celery_event(const Source& source);
void read_celery_events(const Source& source, TaskEvents& events);

bool opens_with_flower_task(const Source& source);
void read_flower(const Source& source, Draft& draft);

bool has_dumped_event(std::string_view text);
void read_event_dump(const Source& source, TaskEvents& events);

bool has_log_line(std::string_view text);
void read_worker_log(const Source& source, TaskEvents& events);

}  // namespace acksim::validation
