#include "validation/import/events/log_line.hpp"

#include <algorithm>
#include <array>

#include <boost/algorithm/string/replace.hpp>

#include "models/formats/quantity.hpp"
#include "models/formats/syntax.hpp"
#include "validation/import/events/task_label.hpp"
#include "validation/import/traces/clock.hpp"
#include "validation/import/traces/lines.hpp"

namespace acksim::validation {
namespace {

std::optional<std::string_view> text_after(std::string_view text, std::string_view opening) {
  const std::size_t found = text.find(opening);
  return found == std::string_view::npos ? std::nullopt : std::optional{text.substr(found + opening.size())};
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

/// Whether a word before the time tells where the line came from. Times, levels, loggers and the names of
/// processes do not, since they differ between the lines of one worker.
bool names_origin(std::string_view word) {
  constexpr auto kOthers =
      syntax::words("DEBUG", "INFO", "WARN", "WARNING", "ERROR", "CRITICAL", "stdout", "stderr", "F", "Jan",
                    "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec");
  const auto has = [&](std::string_view part) { return word.find(part) != std::string_view::npos; };
  return word.find_first_not_of("0123456789:-.,+/TZ") != std::string_view::npos &&
         std::ranges::none_of(kOthers, [&](std::string_view other) { return same_letters(word, other); }) &&
         !has("MainProcess") && !has("PoolWorker") && !has("Thread") && !has("celery.app") &&
         !has("celery.worker") && !has("=");
}

}  // namespace

void LogLineReader::set_origin(std::string_view prefix) {
  constexpr std::string_view kGaps = " \t|[]{}()\"";
  for (std::size_t begin = prefix.find_first_not_of(kGaps); begin < prefix.size();) {
    const std::size_t end = prefix.find_first_of(kGaps, begin);
    std::string_view word = prefix.substr(begin, end - begin);
    if (word.ends_with(':')) word.remove_suffix(1);
    if (names_origin(word)) line_.origin.append(line_.origin.empty() ? "" : " ").append(word);
    // Those of journald and syslog: the process tells apart two workers on one host.
    if (end < prefix.size() && prefix[end] == '[' && !word.empty()) {
      const std::string_view process = prefix.substr(end, prefix.find(']', end) - end + 1);
      line_.origin += process;
      begin = prefix.find_first_not_of(kGaps, end + std::max<std::size_t>(process.size(), 1));
    } else {
      begin = prefix.find_first_not_of(kGaps, end);
    }
  }
}

/// Celery's own time is the last before its message; a collector's comes first, and may be coarser or later.
void LogLineReader::read_plain(std::string_view line) {
  constexpr std::size_t kLongestPrefix = 300;
  std::string_view head = line.substr(0, kLongestPrefix);
  head = head.substr(0, std::min(head.find("ask "), head.find("Process]")));
  line_.message = line;
  std::size_t prefix = std::min(head.find("worker: "), line.size());
  for (std::size_t year = head.find("20"); year != std::string_view::npos; year = head.find("20", year + 1)) {
    std::string_view rest = line.substr(year);
    const std::optional<double> time = take_iso_instant(rest);
    if (!time) continue;
    line_.time = *time;
    line_.message = rest;
    const bool is_celerys = year > 0 && line[year - 1] == '[';
    if (is_celerys || year < prefix || prefix == line.size()) prefix = year;
    if (is_celerys) break;
    year = line.size() - rest.size() - 1;
  }
  if (prefix < line.size()) set_origin(line.substr(0, prefix));
}

bool LogLineReader::read_json(std::string_view line) {
  const std::size_t begin = line.ends_with('}') ? line.find("{\"") : std::string_view::npos;
  if (begin == std::string_view::npos || line.substr(0, begin).find("ask ") != std::string_view::npos ||
      !read_record(line.substr(begin), record_) || record_.text(Member::Message).empty())
    return false;
  set_origin(line.substr(0, begin));
  if (line_.origin.empty()) line_.origin = record_.text(Member::Pod);
  if (line_.origin.empty()) line_.origin = record_.text(Member::Hostname);
  line_.time = epoch_seconds(record_.number(Member::Timestamp));
  read_plain(trimmed(record_.text(Member::Message)));
  return true;
}

const LogLine& LogLineReader::read(std::string_view line) {
  constexpr std::string_view kNoBreakSpace = "\u00a0";
  if (line.find(kNoBreakSpace) != std::string_view::npos) {
    respaced_ = line;
    boost::replace_all(respaced_, kNoBreakSpace, " ");
    line = trimmed(respaced_);
  }
  line_.origin.clear();
  line_.time = kAbsent;
  if (!read_json(line)) read_plain(line);
  return line_;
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

std::string_view name_of_ready_worker(std::string_view message) {
  constexpr std::string_view kReady = " ready.";
  if (!message.ends_with(kReady)) return {};
  message.remove_suffix(kReady.size());
  const std::string_view name = message.substr(message.rfind(' ') + 1);
  return name.find('@') == std::string_view::npos ? std::string_view{} : name;
}

}  // namespace acksim::validation
