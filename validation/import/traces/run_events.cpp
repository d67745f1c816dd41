#include <algorithm>
#include <map>

#include "models/formats/csv.hpp"
#include "models/formats/quantity.hpp"
#include "models/formats/syntax.hpp"
#include "validation/import/traces/clock.hpp"
#include "validation/import/traces/tables.hpp"
#include "validation/import/traces/words.hpp"

namespace acksim::validation {
namespace {

/// One row of events.csv.
struct RunEvent {
  std::string_view time;
  std::string kind;
  std::string_view worker;
  std::string_view message;
  std::string_view detail;
};

std::uint32_t read_count(std::string_view text) {
  const std::optional<std::uint32_t> count = whole_in_field(trimmed(text));
  if (!count) throw InputError{excerpt(text) + " is not a count", "write a whole number"};
  return *count;
}

/// "counts={jobs:3,dead:0}"
void read_depths(const RunEvent& event, MeasuredRun& run) {
  const double time = TableClock{DateOrder::Unknown}.span(event.time, std::nullopt);
  if (!(std::abs(time) <= seconds(kLongestTime)))
    throw InputError{excerpt(event.time) + " lies more than ten years from time zero",
                     "count in seconds from the run's start"};
  std::string_view list = event.detail.substr(event.detail.find('{') + 1);
  for (list = trimmed(list.substr(0, list.rfind('}'))); !list.empty();) {
    const std::string_view entry = list.substr(0, list.find(','));
    const std::size_t colon = entry.rfind(':');
    run.depths.push_back({.time = from_seconds(time),
                          .queue = std::string{trimmed(entry.substr(0, colon))},
                          .unacked = event.kind == "unackedcount",
                          .count = read_count(entry.substr(colon + 1))});
    list.remove_prefix(std::min(entry.size() + 1, list.size()));
  }
}

void read_ending(const RunEvent& event, MeasuredRun& run) {
  const std::uint32_t number = read_count(event.message);
  if (number < 1 || number > run.messages.size()) return;
  MessageRecord& record = run.messages[number - 1];
  const auto rows = std::ranges::equal_range(run.attempts, number, {}, &Attempt::message);
  if (event.kind == "finalstate")
    record.state = read_task_state(event.detail.substr(0, event.detail.find(' ')));
  if (event.kind == "fate") record.fate = read_fate(event.detail);
  if (record.fate || rows.empty() || rows.back().fate == Fate::Succeeded) return;

  const bool gave_up = rows.back().fate == Fate::Failed;
  if (event.kind == "publishnacked" || record.state == TaskState::Revoked) {
    record.fate = Fate::Dropped;
  } else if (event.kind == "indeadletterqueue") {
    record.fate = gave_up && event.detail == "rejected" ? Fate::Failed : Fate::Dropped;
  }
}

void read_run_event(const RunEvent& event, MeasuredRun& run) {
  run.has_events = true;
  if (event.kind == "end") {
    run.complete = true;
    if (event.detail.starts_with("ready="))
      run.ready_at_end = read_count(event.detail.substr(event.detail.find('=') + 1));
  } else if (event.kind == "readycount" || event.kind == "unackedcount") {
    read_depths(event, run);
  } else if (event.kind == "subscribing" || event.kind == "ready") {
    run.consumers.emplace_back(event.worker);
  } else if (is_among(event.kind,
                      syntax::words("fate", "finalstate", "indeadletterqueue", "publishnacked"))) {
    read_ending(event, run);
  }
}

}  // namespace

void read_run_events(const Source& source, Measurements& measurements) {
  CsvReader csv{source.text, source.name(), [](std::span<const std::string_view> row) {
                  return std::ranges::count(row, "event", heading_key) > 0 &&
                         std::ranges::count(row, "detail", heading_key) > 0;
                }};
  if (csv.header().empty()) {
    throw InputError{{source.name()},
                     "this has no header with the columns of a recording's events",
                     "begin it with run,time,event,worker,message,detail, or move it out of the folder"};
  }
  const auto column = [&](std::string_view name) {
    const auto found = std::ranges::find(csv.header(), name, heading_key);
    return found == csv.header().end() ? SIZE_MAX : static_cast<std::size_t>(found - csv.header().begin());
  };
  const std::array columns{column("cell"),   column("run"),     column("time"),  column("event"),
                           column("worker"), column("message"), column("detail")};
  const auto [cell, run, time, event, worker, message, detail] = columns;

  std::map<std::pair<std::string_view, std::string_view>, MeasuredRun*> runs;
  for (MeasuredRun& each : measurements.runs) runs[{each.cell, each.name}] = &each;
  while (csv.next()) {
    const auto found = runs.find({without_guard(without_null(csv[cell])), read_run_name(csv[run])});
    if (found == runs.end()) continue;
    try {
      read_run_event(
          {csv[time], heading_key(csv[event]), without_guard(csv[worker]), csv[message], csv[detail]},
          *found->second);
    } catch (const InputError& error) {
      throw error.at(csv.origin());
    }
  }

  for (MeasuredRun& each : measurements.runs) {
    std::ranges::stable_sort(each.depths, {}, &DepthSample::time);
    std::ranges::sort(each.consumers);
    each.consumers.erase(std::ranges::unique(each.consumers).begin(), each.consumers.end());
    for (Attempt& attempt : each.attempts)
      attempt.fate = each.messages[attempt.message - 1].fate.value_or(attempt.fate);
  }
}

}  // namespace acksim::validation
