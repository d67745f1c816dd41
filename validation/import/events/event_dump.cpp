#include <fmt/format.h>

#include "models/formats/quantity.hpp"
#include "study/text/words.hpp"
#include "validation/import/events/readers.hpp"
#include "validation/import/events/task_label.hpp"
#include "validation/import/traces/clock.hpp"
#include "validation/import/traces/lines.hpp"

namespace acksim::validation {
namespace {

/// "w1@host [2026-01-05 10:00:00.250000+00:00] task started: name(id) args=(1,) kwargs={} clock=12, pid=41"
struct DumpLine {
  std::string_view host;
  double time = kAbsent;
  std::string_view type;
  std::string_view rest;

  /// The fields follow the arguments in order of name, so the last match is the true one.
  [[nodiscard]] std::string_view field(std::string_view name) const {
    const std::string opening = fmt::format(" {}=", name);
    const std::size_t found = rest.rfind(opening);
    if (found == std::string_view::npos) return {};
    const std::string_view value = rest.substr(found + opening.size());
    return value.substr(0, value.find(", "));
  }
};

std::optional<DumpLine> split_dump_line(std::string_view line) {
  const std::size_t gap = line.find(' ');
  if (gap == std::string_view::npos || !line.substr(gap).starts_with(" [")) return std::nullopt;
  DumpLine parts{.host = line.substr(0, gap), .rest = line.substr(gap + 2)};
  parts.time = take_iso_instant(parts.rest).value_or(kAbsent);
  const std::size_t colon = parts.rest.find(": ");
  if (!is_given(parts.time) || !parts.rest.starts_with("] ") || colon == std::string_view::npos)
    return std::nullopt;
  parts.type = parts.rest.substr(2, colon - 2);
  parts.rest.remove_prefix(colon + 2);
  const bool known = parts.type.starts_with("task ") || parts.type == "started" ||
                     parts.type == "heartbeat" || parts.type == "shutdown";
  return known ? std::optional{parts} : std::nullopt;
}

/// `onward` is the text from this line to the end of the piece.
std::optional<Step> step_of_dumped(const DumpLine& line, std::string_view onward) {
  constexpr std::size_t kLongestPoolTraceback = 2000;
  const std::string_view lines = onward.substr(0, line.type == "task failed" ? kLongestPoolTraceback : 0);
  if (line.type == "started") return Step::WorkerUp;
  if (line.type == "heartbeat") return Step::WorkerAlive;
  if (line.type == "shutdown") return Step::WorkerLeaving;
  const std::string type = fmt::format("task-{}", line.type.substr(line.type.find(' ') + 1));
  return step_of({.type = type,
                  .exception = line.field("exception"),
                  .traceback = lines.substr(0, lines.find(", utcoffset=")),
                  .requeue = line.field("requeue") == "True",
                  .terminated = line.field("terminated") == "True",
                  .expired = line.field("expired") == "True"});
}

}  // namespace

bool has_dumped_event(std::string_view text) { return any_line(text, split_dump_line); }

void read_event_dump(const Source& source, TaskEvents& events) {
  std::size_t nameless = 0;
  TextStream stream{source};
  for_each_line(stream, [&](std::string_view text) {
    const std::optional<DumpLine> line = split_dump_line(text);
    const std::string_view whole = stream.piece();
    const std::string_view onward = whole.substr(static_cast<std::size_t>(text.data() - whole.data()));
    const std::optional<Step> step = line ? step_of_dumped(*line, onward) : std::nullopt;
    if (!line || !step) return true;
    const auto number = [&](std::string_view name) {
      return parse_number(line->field(name)).value_or(kAbsent);
    };
    Report report{
        .step = *step, .worker = line->host, .time = line->time, .arrived = number("local_received")};
    if (*step >= Step::WorkerUp) {
      report.is_idle = line->field("active") == "0";
      if (!line->field("sw_ver").empty()) events.draft().set_celery_version(line->field("sw_ver"));
    } else if (std::string_view rest = line->rest;
               rest.starts_with(' ') || !take_task(rest, '(', ')', report) || !rest.starts_with("args=")) {
      ++nameless;
      return true;
    }
    if (*step == Step::Succeeded) report.runtime = number("runtime");
    if (*step == Step::Sent) report.queue = line->field("queue");
    if (*step == Step::Sent || *step == Step::Received) {
      std::string_view eta = line->field("eta");
      report.eta = take_iso_instant(eta).value_or(kAbsent);
      std::string_view expires = line->field("expires");
      report.expires = take_iso_instant(expires).value_or(kAbsent);
      if (line->field("parent_id") != "None") report.parent = line->field("parent_id");
      report.retries = retries_in(number("retries"));
    }
    events.add(report);
    return true;
  });
  if (nameless > 0) {
    events.draft().note(
        fmt::format("{} of {} named no task and were left out: the dump forgets all but the "
                    "last 4,095 ids, and never knew those from before it began",
                    text::counted(nameless, "event"), source.name()));
  }
}

}  // namespace acksim::validation
