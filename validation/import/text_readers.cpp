#include <algorithm>
#include <array>

#include <boost/spirit/home/x3.hpp>
#include <fmt/format.h>

#include "models/scenario/input_error.hpp"
#include "models/scenario/quantity.hpp"
#include "study/text/words.hpp"
#include "validation/import/clock.hpp"
#include "validation/import/readers.hpp"

namespace acksim::validation {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

/// Calls `visit` with each line until it returns false.
void for_each_line(std::string_view text, const auto& visit) {
  const char line_end = text.find('\n') == kNowhere ? '\r' : '\n';
  while (!text.empty()) {
    const std::size_t length = std::min(text.find(line_end), text.size());
    std::string_view line = text.substr(0, length);
    while (line.ends_with('\r') || line.ends_with(' ')) line.remove_suffix(1);
    if (!visit(line)) return;
    text.remove_prefix(std::min(length + 1, text.size()));
  }
}

bool any_line(std::string_view text, const auto& test) {
  bool found = false;
  for_each_line(text, [&](std::string_view line) {
    found = static_cast<bool>(test(line));
    return !found;
  });
  return found;
}

/// Takes "name[id]" or "name(id)" off the front of the text.
bool take_task(std::string_view& text, char open, char close, Report& report) {
  namespace x3 = boost::spirit::x3;
  const auto into = [](std::string_view& field) {
    return [&field](auto& context) { field = {x3::_attr(context).begin(), x3::_attr(context).end()}; };
  };
  const char* position = text.data();
  const char* const end = text.data() + text.size();
  if (!x3::parse(position, end,
                 x3::raw[+(x3::char_ - open)][into(report.task)] >> open >>
                     x3::raw[+(x3::char_ - close - ' ')][into(report.id)] >> close >> *x3::lit(' '))) {
    return false;
  }
  text = {position, end};
  return true;
}

std::optional<std::string_view> text_after(std::string_view text, std::string_view opening) {
  const std::size_t found = text.find(opening);
  return found == kNowhere ? std::nullopt : std::optional{text.substr(found + opening.size())};
}

/// A line with a time. Celery's own prefix may follow a container's, or be replaced by the application's.
struct LogLine {
  std::string_view container;  // "worker-1" in the "worker-1  | " of docker compose.
  double time = kAbsent;
  std::string_view message;
};

std::optional<LogLine> split_log_line(std::string_view line) {
  constexpr std::size_t kLongestPrefix = 200;
  const std::string_view prefix = line.substr(0, kLongestPrefix);
  for (std::size_t year = prefix.find("20"); year != kNowhere; year = prefix.find("20", year + 1)) {
    LogLine parts{.message = line.substr(year)};
    parts.time = take_iso_instant(parts.message).value_or(kAbsent);
    if (!is_given(parts.time)) continue;
    if (prefix.substr(0, year).find("| ") != kNowhere)
      parts.container = line.substr(0, line.find_first_of(" |"));
    return parts;
  }
  return std::nullopt;
}

/// What follows "Task name[id] ".
std::optional<Step> step_of_phrase(std::string_view phrase, Report& report) {
  if (phrase.starts_with("received")) return Step::Received;
  if (constexpr std::string_view kSuccess = "succeeded in "; phrase.starts_with(kSuccess)) {
    phrase.remove_prefix(kSuccess.size());
    report.runtime = parse_number(phrase.substr(0, phrase.find('s'))).value_or(kAbsent);
    return Step::Succeeded;
  }
  if (phrase.starts_with("retry: ")) return Step::Retried;
  if (phrase.starts_with("raised ")) return step_of_exception(text_after(phrase, ": ").value_or(""));
  if (phrase.starts_with("ignored")) return Step::Succeeded;
  if (phrase.starts_with("reject") || phrase.starts_with("INTERNAL ERROR")) return Step::Failed;
  return std::nullopt;
}

std::optional<Report> read_log_message(std::string_view message) {
  constexpr std::array<std::pair<std::string_view, Step>, 4> kOpenings{
      {{"Task accepted: ", Step::Started},
       {"Received task: ", Step::Received},
       {"Discarding revoked task: ", Step::Expired},
       {"Hard time limit (", Step::HardLimit}}};
  Report report;
  std::optional<std::string_view> rest = text_after(message, "Task ");
  if (rest && !rest->starts_with("accepted: ") && take_task(*rest, '[', ']', report)) {
    const std::optional<Step> step = step_of_phrase(*rest, report);
    report.step = step.value_or(Step{});
    return step ? std::optional{report} : std::nullopt;
  }
  for (const auto& [opening, step] : kOpenings) {
    rest = text_after(message, opening);
    if (rest && step == Step::HardLimit) rest = text_after(*rest, "exceeded for ");
    if (!rest || !take_task(*rest, '[', ']', report)) continue;
    report.step = step;
    if (std::optional<std::string_view> eta = text_after(*rest, "ETA:["))
      report.eta = take_iso_instant(*eta).value_or(kAbsent);
    return report;
  }
  return std::nullopt;
}

/// The name in "w1@host ready."
std::string_view name_of_ready_worker(std::string_view message) {
  constexpr std::string_view kReady = " ready.";
  if (!message.ends_with(kReady)) return {};
  message.remove_suffix(kReady.size());
  const std::string_view name = message.substr(message.rfind(' ') + 1);
  return name.find('@') == kNowhere ? std::string_view{} : name;
}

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
    if (found == kNowhere) return {};
    const std::string_view value = rest.substr(found + opening.size());
    return value.substr(0, value.find(", "));
  }
};

std::optional<DumpLine> split_dump_line(std::string_view line) {
  const std::size_t gap = line.find(' ');
  if (gap == kNowhere || !line.substr(gap).starts_with(" [")) return std::nullopt;
  DumpLine parts{.host = line.substr(0, gap), .rest = line.substr(gap + 2)};
  parts.time = take_iso_instant(parts.rest).value_or(kAbsent);
  const std::size_t colon = parts.rest.find(": ");
  if (!is_given(parts.time) || !parts.rest.starts_with("] ") || colon == kNowhere) return std::nullopt;
  parts.type = parts.rest.substr(2, colon - 2);
  parts.rest.remove_prefix(colon + 2);
  const bool known = parts.type.starts_with("task ") || parts.type == "started" ||
                     parts.type == "heartbeat" || parts.type == "shutdown";
  return known ? std::optional{parts} : std::nullopt;
}

/// `onward` is the text from this line to the file's end.
std::optional<Step> step_of_dumped(const DumpLine& line, std::string_view onward) {
  constexpr std::size_t kLongestPoolTraceback = 2000;
  const std::string_view lines = onward.substr(0, line.type == "task failed" ? kLongestPoolTraceback : 0);
  if (!line.type.starts_with("task ")) return line.type == "started" ? Step::WorkerUp : Step::WorkerAlive;
  const std::string type = fmt::format("task-{}", line.type.substr(line.type.find(' ') + 1));
  return step_of({.type = type,
                  .exception = line.field("exception"),
                  .traceback = lines.substr(0, lines.find(", utcoffset=")),
                  .requeue = line.field("requeue") == "True",
                  .terminated = line.field("terminated") == "True",
                  .expired = line.field("expired") == "True"});
}

}  // namespace

bool has_log_line(std::string_view text) {
  return any_line(text, [](std::string_view line) {
    const std::optional<LogLine> parts = split_log_line(line);
    return parts && (parts->message.find("/MainProcess]") != kNowhere || read_log_message(parts->message));
  });
}

void read_worker_log(const Source& source, TaskEvents& events) {
  // Only the line that a worker writes when it is ready has its name.
  std::string worker = source.path.stem().string();
  any_line(source.text, [&](std::string_view line) {
    const std::string_view name = name_of_ready_worker(line);
    if (!name.empty()) worker = name;
    return !name.empty();
  });

  bool has_tasks = false;
  bool has_starts = false;
  for_each_line(source.text, [&](std::string_view line) {
    const std::optional<LogLine> parts = split_log_line(line);
    if (!parts) return true;
    std::optional<Report> report = read_log_message(parts->message);
    has_tasks = has_tasks || (report && (report->step == Step::Received || report->step == Step::Succeeded));
    if (const std::string_view name = name_of_ready_worker(parts->message); !report && !name.empty()) {
      worker = name;
      report = Report{.step = Step::WorkerUp};
    }
    if (!report) return true;
    has_starts = has_starts || report->step == Step::Started;
    report->time = parts->time;
    report->worker = parts->container.empty() ? std::string_view{worker} : parts->container;
    events.add(*report);
    return true;
  });
  if (!has_starts) events.draft().coverage().detail = Detail::Ended;
  if (!has_tasks) {
    events.draft().note(
        fmt::format("{} shows no task that was received or succeeded; a worker logs them only "
                    "with --loglevel INFO",
                    source.name()));
  }
}

bool has_dumped_event(std::string_view text) { return any_line(text, split_dump_line); }

void read_event_dump(const Source& source, TaskEvents& events) {
  std::size_t nameless = 0;
  for_each_line(source.text, [&](std::string_view text) {
    const std::optional<DumpLine> line = split_dump_line(text);
    const std::string_view whole = source.text;
    const std::string_view onward = whole.substr(static_cast<std::size_t>(text.data() - whole.data()));
    const std::optional<Step> step = line ? step_of_dumped(*line, onward) : std::nullopt;
    if (!line || !step) return true;
    const auto number = [&](std::string_view name) {
      return parse_number(line->field(name)).value_or(kAbsent);
    };
    Report report{
        .step = *step, .worker = line->host, .time = line->time, .arrived = number("local_received")};
    if (*step >= Step::WorkerUp) {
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
      if (const double retries = number("retries"); retries >= 0 && retries < 1e9)
        report.retries = static_cast<std::uint32_t>(retries);
    }
    events.add(report);
    return true;
  });
  if (nameless > 0) {
    events.draft().note(
        fmt::format("{} of {} named no task and were left out: the dump forgets all but the "
                    "last 4,095 ids, and never knew those from before it began",
                    text::counted(static_cast<double>(nameless), "event"), source.name()));
  }
}

}  // namespace acksim::validation
