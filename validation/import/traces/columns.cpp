#include "validation/import/traces/columns.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "models/formats/csv.hpp"
#include "models/formats/suggest.hpp"
#include "validation/import/traces/clock.hpp"

namespace acksim::validation {
namespace {

/// In the order of `Column`: our heading, then those that other programs use for the same thing.
constexpr std::array<std::array<std::string_view, 9>, kColumnCount> kHeadings{{
    {"cell"},
    {"run", "replication", "repetition"},
    {"message"},
    {"task_id", "uuid", "message_id", "job_id", "id"},
    {"worker", "hostname", "host", "consumer"},
    {"retries"},
    {"redelivered"},
    {"published", "published_at", "publish_time", "sent", "sent_at", "enqueued", "enqueued_at", "queued_at"},
    {"started", "started_at", "start_time", "start"},
    {"committed", "committed_at", "commit_time"},
    {"finished", "finished_at", "finish_time", "finish", "ended", "ended_at", "end_time", "end",
     "completed_at"},
    {"duration", "runtime"},
    {"outcome", "status", "state"},
    {"task", "task_name"},
    {"queue", "queue_name"},
    {"fate"},
    {"parent", "parent_id"},
}};

struct Heading {
  std::string key;
  std::string key_without_unit;
  std::optional<double> unit;
};

/// "started_ms" and "Started (ms)" both name their unit.
Heading split_heading(std::string_view text) {
  Heading heading{.key = heading_key(text)};
  const std::size_t gap = text.find_last_of("_([ /");
  if (gap != std::string_view::npos) heading.unit = seconds_in_unit(heading_key(text.substr(gap)));
  heading.key_without_unit = heading.unit ? heading_key(text.substr(0, gap)) : heading.key;
  return heading;
}

}  // namespace

std::pair<std::string_view, std::string_view> split_assignment(std::string_view text, std::string_view option,
                                                               std::string_view example) {
  const std::size_t sign = text.find('=');
  if (sign == std::string_view::npos || sign == 0 || sign + 1 == text.size()) {
    throw InputError{{fmt::format("{} {}", option, text)},
                     "this needs a name on each side of an = sign",
                     fmt::format("write it as in {} {}", option, example)};
  }
  return {text.substr(0, sign), text.substr(sign + 1)};
}

Columns::Columns(const ReadOptions& options) : unit_(seconds_in_unit(options.time_unit)) {
  if (!unit_ && !options.time_unit.empty()) {
    throw InputError{
        {"--time-unit"}, excerpt(options.time_unit) + " is not a unit", "use d, s, ms, us or ns"};
  }
  std::vector<std::string_view> ours;
  ours.reserve(kHeadings.size());
  for (const auto& headings : kHeadings) ours.push_back(headings.front());
  for (const std::string& mapping : options.columns) {
    const auto [name, heading] = split_assignment(mapping, "--column", "started=Begin");
    const auto found = std::ranges::find(ours, heading_key(name), heading_key);
    if (found == ours.end()) {
      throw InputError{
          {"--column " + mapping}, "an attempts table has no column " + excerpt(name), suggest(name, ours)};
    }
    entries_.at(static_cast<std::size_t>(found - ours.begin())).mapped = heading;
  }
}

bool Columns::match(std::span<const std::string_view> headings) {
  std::vector<Heading> free;
  free.reserve(headings.size());
  for (const std::string_view heading : headings) free.push_back(split_heading(heading));
  const auto take = [&](Entry& entry, std::string_view name, std::string Heading::* key) {
    if (name.empty() || entry.position != kMissing) return;
    const auto found = std::ranges::find(free, heading_key(name), key);
    if (found == free.end() || found->key.empty()) return;
    entry.position = static_cast<std::size_t>(found - free.begin());
    entry.unit = found->unit;
    *found = {};
  };

  for (Entry& entry : entries_) {
    entry.position = kMissing;
    take(entry, entry.mapped, &Heading::key);
  }
  for (std::size_t column = 0; column < kColumnCount; ++column) {
    if (!entries_.at(column).mapped.empty()) continue;
    for (const std::string_view name : kHeadings.at(column))
      take(entries_.at(column), name, &Heading::key_without_unit);
  }

  const auto found =
      std::ranges::count_if(entries_, [](const Entry& entry) { return entry.position != kMissing; });
  const bool tells_of_work = has(Column::Started) || has(Column::Finished) ||
                             (has(Column::Outcome) && (has(Column::Message) || has(Column::TaskId)));
  return found >= 2 && tells_of_work && unmatched().empty();
}

std::string Columns::unmatched() const {
  const auto lacking = std::ranges::find_if(
      entries_, [](const Entry& entry) { return !entry.mapped.empty() && entry.position == kMissing; });
  return lacking == entries_.end() ? "" : lacking->mapped;
}

}  // namespace acksim::validation
