#include <fmt/format.h>

#include "models/formats/input_error.hpp"
#include "validation/import/events/readers.hpp"
#include "validation/import/traces/json.hpp"

namespace acksim::validation {
namespace {

bool is_celery_event(const JsonRecord& record) {
  return record.text(Member::Type).starts_with("task-") || record.text(Member::Type).starts_with("worker-");
}

}  // namespace

bool opens_with_celery_event(const Source& source) { return opens_with_record(source, 1, is_celery_event); }

void read_celery_events(const Source& source, TaskEvents& events) {
  const std::optional<JsonFault> fault = read_records(source, 1, [&](const JsonRecord& event) {
    const std::optional<Step> step = step_of({.type = event.text(Member::Type),
                                              .exception = event.text(Member::Exception),
                                              .traceback = event.text(Member::Traceback),
                                              .requeue = event.flag(Member::Requeue),
                                              .terminated = event.flag(Member::Terminated),
                                              .expired = event.flag(Member::Expired)});
    if (!step) return true;
    const Report report{.step = *step,
                        .id = event.text(Member::Uuid),
                        .parent = event.text(Member::Parent),
                        .task = event.text(Member::Name),
                        .queue = event.text(Member::Queue),
                        .worker = event.text(Member::Hostname),
                        .retries = event.retries(),
                        .time = event.number(Member::Timestamp),
                        .arrived = event.number(Member::LocalReceived),
                        .runtime = event.number(Member::Runtime),
                        .eta = event.number(Member::Eta),
                        .expires = event.number(Member::Expires),
                        .processed = event.number(Member::Processed),
                        .is_idle = event.number(Member::Active) == 0};
    if (!is_given(report.time) || (report.id.empty() && *step < Step::WorkerUp)) {
      throw InputError{"this event lacks its timestamp or its uuid",
                       "record events whole, or delete the line"};
    }
    if (!event.text(Member::Version).empty()) events.draft().set_celery_version(event.text(Member::Version));
    events.add(report);
    return true;
  });
  if (!fault) return;
  if (!fault->is_cut_off || source.text[source.json_begins] != '{') refuse_json(source, *fault);
  events.draft().note(fmt::format("the last line of {} is cut off, and was left out", source.name()));
}

}  // namespace acksim::validation
