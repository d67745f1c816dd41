#include <array>

#include <fmt/format.h>

#include "validation/import/events/readers.hpp"
#include "validation/import/traces/json.hpp"

namespace acksim::validation {
namespace {

bool is_flower_task(const JsonRecord& record) {
  return !record.text(Member::Uuid).empty() && !record.text(Member::State).empty();
}

/// Flower overwrites each kind of time, so only those after the last start belong to the last execution.
void end_flower_row(DraftRow& row, const JsonRecord& task) {
  const std::array<std::pair<Member, Step>, 4> endings{
      {{Member::Succeeded, Step::Succeeded},
       {Member::Failed, step_of_exception(task.text(Member::Exception), task.text(Member::Traceback))},
       {Member::Retried, Step::Retried},
       {Member::Rejected, Step::Killed}}};
  for (const auto& [member, step] : endings) {
    const double time = task.number(member);
    if (!is_given(time) || time < row.started) continue;
    if (!is_given(row.started) && step == Step::Succeeded) row.started = time - task.number(Member::Runtime);
    end_row(row, step, time);
    return;
  }
  if (is_given(row.started))
    row.outcome = task.text(Member::State) == "REVOKED" ? Outcome::Killed : Outcome::Running;
}

}  // namespace

bool opens_with_flower_task(const Source& source) {
  return opens_with_record(source, 2, is_flower_task) || opens_with_record(source, 1, is_flower_task);
}

void read_flower(const Source& source, std::vector<bool>& seen, Draft& draft) {
  const std::uint32_t run = draft.run("", "1");
  const int level = opens_with_record(source, 2, is_flower_task) ? 2 : 1;
  std::size_t mixed = 0;
  const std::optional<JsonFault> fault = read_records(source, level, [&](const JsonRecord& task) {
    if (!is_flower_task(task)) return true;
    const std::uint32_t id = draft.ids()(task.text(Member::Uuid));
    seen.resize(draft.ids().names().size());
    if (seen[id]) return true;  // Pages overlap.
    seen[id] = true;
    DraftRow row{.run = run,
                 .message = key_of_id(id),
                 .parent = key_of_id(draft.ids()(task.text(Member::Parent))),
                 .task = draft.tasks()(task.text(Member::Name)),
                 .queue = draft.queues()(task.text(Member::RoutingKey)),
                 .retries = task.retries().value_or(0),
                 .published = task.number(Member::Sent),
                 .received = task.number(Member::Received),
                 .started = task.number(Member::Started)};
    end_flower_row(row, task);
    if (row.outcome != Outcome::Pending) row.worker = draft.workers()(task.text(Member::Worker));
    if (row.outcome == Outcome::Retry && row.retries > 0) --row.retries;  // It counts the one that waits.
    if (row.outcome == Outcome::Pending && task.text(Member::State) == "REVOKED") row.fate = Fate::Dropped;
    if (task.retries() > 0) {
      ++mixed;
      row.published = kAbsent;  // It is that of the last retry, as the ETA is.
    }
    draft.add(row);
    draft.trace_of(id) = {.received = draft.time_of(row.received),
                          .due = task.retries() > 0 ? kNever : draft.time_or_never(task.number(Member::Eta)),
                          .expires = draft.time_or_never(task.number(Member::Expires)),
                          .runtime = to_the_microsecond(task.number(Member::Runtime))};
    return true;
  });
  if (fault) refuse_json(source, *fault);
  draft.coverage().retries = draft.coverage().outcome = true;
  draft.coverage().detail = Detail::Last;
  if (mixed > 0) {
    draft.note(
        fmt::format("Flower keeps only the last attempt of a task, so the earlier ones and the first "
                    "publish are missing for the {} that retried",
                    mixed));
  }
}

}  // namespace acksim::validation
