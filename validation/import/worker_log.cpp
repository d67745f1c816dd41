#include <array>

#include <fmt/format.h>

#include "models/formats/quantity.hpp"
#include "validation/import/clock.hpp"
#include "validation/import/lines.hpp"
#include "validation/import/readers.hpp"

namespace acksim::validation {
namespace {

std::optional<std::string_view> text_after(std::string_view text, std::string_view opening) {
  const std::size_t found = text.find(opening);
  return found == std::string_view::npos ? std::nullopt : std::optional{text.substr(found + opening.size())};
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
  for (std::size_t year = prefix.find("20"); year != std::string_view::npos;
       year = prefix.find("20", year + 1)) {
    LogLine parts{.message = line.substr(year)};
    parts.time = take_iso_instant(parts.message).value_or(kAbsent);
    if (!is_given(parts.time)) continue;
    if (prefix.substr(0, year).find("| ") != std::string_view::npos)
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
  if (phrase.starts_with("retry: ")) {
    const std::string_view delay = text_after(phrase, "Retry in ").value_or("");
    report.countdown = parse_number(delay.substr(0, delay.find('s'))).value_or(kAbsent);
    return Step::Retried;
  }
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
  return name.find('@') == std::string_view::npos ? std::string_view{} : name;
}

}  // namespace

bool has_log_line(std::string_view text) {
  return any_line(text, [](std::string_view line) {
    const std::optional<LogLine> parts = split_log_line(line);
    return parts && (parts->message.find("/MainProcess]") != std::string_view::npos ||
                     read_log_message(parts->message));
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

}  // namespace acksim::validation
