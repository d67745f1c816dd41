#include "validation/import/draft.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include <fmt/format.h>

#include "models/formats/input_error.hpp"
#include "study/text/words.hpp"
#include "validation/import/interrupt.hpp"

namespace acksim::validation {
namespace {

constexpr std::size_t kMostDraftRows = 10'000'000;
constexpr std::size_t kMostMeasuredRuns = 10'000;
constexpr double kEarliestDate = 1e8;  // In 1973. Smaller times count from some zero of the user's own.
constexpr double kClockGrain = 0.002;  // Logs round to milliseconds.

/// The rows of one message.
struct Group {
  std::span<const DraftRow> rows;
  double published = kAbsent;
  double received = kAbsent;
  double first_seen = kAbsent;
  std::uint32_t number = 0;
};

double first_time_of(const DraftRow& row) {
  return std::fmin(std::fmin(row.started, row.finished), row.committed);
}

bool same_message(const DraftRow& one, const DraftRow& other) {
  return one.number == other.number && (one.number != 0 || one.id == other.id);
}

/// A double holds an epoch time no finer.
Time to_the_microsecond(double span) { return std::chrono::microseconds{std::llround(span * 1e6)}; }

/// Absent times come last.
double for_sorting(double time) { return is_given(time) ? time : std::numeric_limits<double>::infinity(); }

std::vector<Group> group_by_message(std::span<const DraftRow> rows) {
  std::vector<Group> groups;
  groups.reserve(rows.size());
  while (!rows.empty()) {
    Group group{.number = rows.front().number};
    std::size_t size = 0;
    for (; size < rows.size() && same_message(rows.front(), rows[size]); ++size) {
      group.published = std::fmin(group.published, rows[size].published);
      group.received = std::fmin(group.received, rows[size].received);
      group.first_seen = std::fmin(group.first_seen, first_time_of(rows[size]));
    }
    group.first_seen =
        is_given(group.published) ? group.published : std::fmin(group.received, group.first_seen);
    group.rows = rows.first(size);
    groups.push_back(group);
    rows = rows.subspan(size);
  }
  return groups;
}

/// Numbers such as 1001 to 1030 are some other system's ids, whatever their heading.
bool bear_their_numbers(std::span<const Group> groups) {
  constexpr std::size_t kSparsest = 20;
  return groups.front().number != 0 && groups.back().number <= kSparsest * groups.size();
}

Fate apparent_fate(std::span<const DraftRow> rows) {
  if (std::ranges::count(rows, Outcome::Ok, &DraftRow::outcome) > 0) return Fate::Succeeded;
  const Outcome last = rows.back().outcome;
  return last == Outcome::Failed || last == Outcome::Timeout ? Fate::Failed : Fate::Unfinished;
}

}  // namespace

std::uint32_t Draft::run(std::string_view cell, std::string_view name) {
  const std::uint32_t index = runs_(fmt::format("{}\n{}", cell, name));
  if (index == kMostMeasuredRuns) {
    throw InputError{"there are more than 10,000 runs", "a run is one repetition; check the `run` column"};
  }
  if (index == result_.runs.size())
    result_.runs.push_back({.name = std::string{name}, .cell = std::string{cell}});
  return index;
}

void Draft::check_room(std::size_t more_rows) const {
  if (more_rows > kMostDraftRows - rows_.size()) {
    throw InputError{{file_}, "there are more than 10,000,000 executions", "give a shorter stretch of time"};
  }
}

void Draft::add(const DraftRow& row) {
  check_room(1);
  heed_interrupt();
  rows_.push_back(row);
}

void Draft::expect(std::size_t more_rows) {
  check_room(more_rows);
  if (rows_.empty()) rows_.reserve(more_rows);
}

void Draft::heed_interrupt() const { stop_if_raised(interrupt_); }

void Draft::note_skew(double span, std::string sentence) {
  result_.skew = std::max(result_.skew, from_seconds(span));
  note("clock skew: " + std::move(sentence));
}

void Draft::find_coverage() {
  const auto any = [&](double DraftRow::* time) { return std::ranges::any_of(rows_, is_given, time); };
  const bool nothing_ran =
      std::ranges::all_of(rows_, [](const DraftRow& row) { return row.outcome == Outcome::Pending; });
  Coverage& coverage = result_.coverage;
  coverage.published = any(&DraftRow::published);
  coverage.started = nothing_ran || any(&DraftRow::started);
  coverage.committed = any(&DraftRow::committed);
  coverage.finished =
      any(&DraftRow::finished) || std::ranges::count(rows_, Outcome::Ok, &DraftRow::outcome) == 0;
  coverage.worker = nothing_ran || !workers_.names().empty();
  coverage.task = !tasks_.names().empty();
  coverage.queue = !queues_.names().empty();
}

void Draft::find_skew() {
  const auto look = [&](double DraftRow::* earlier, double DraftRow::* later, std::string_view what) {
    double worst = 0;
    std::size_t count = 0;
    for (const DraftRow& row : rows_) {
      const double lead = row.*earlier - row.*later;
      count += lead > kClockGrain ? 1 : 0;
      worst = std::fmax(worst, lead);
    }
    if (count == 0) return;
    note_skew(worst, fmt::format("{} {}, by up to {}", text::counted(count, "execution"), what,
                                 text::duration(worst)));
  };
  look(&DraftRow::published, &DraftRow::started, "started before the message was published");
  look(&DraftRow::started, &DraftRow::finished, "finished before starting");
}

void Draft::fill(MeasuredRun& run, std::span<const DraftRow> rows, std::vector<std::string>& ids) {
  std::vector<Group> groups = group_by_message(rows);
  const bool keep_numbers = bear_their_numbers(groups);
  run.renumbered = !keep_numbers;
  if (!keep_numbers) {
    const auto arrival = [](const Group& group) { return for_sorting(group.first_seen); };
    if (!std::ranges::is_sorted(groups, {}, arrival)) std::ranges::stable_sort(groups, {}, arrival);
    result_.coverage.numbered &= std::ranges::all_of(groups, is_given, &Group::published);
  }

  double zero = kAbsent;
  for (const Group& group : groups) zero = std::fmin(zero, group.first_seen);
  if (result_.anchored) zero = 0;
  const auto from_zero = [&](double time) {
    if (!is_given(time)) return kNever;
    if (!(std::abs(time - zero) <= seconds(kLongestTime))) {
      throw InputError{{file_},
                       "the times lie more than ten years apart",
                       "give every column on one clock and in one unit, and leave unknown times empty"};
    }
    return to_the_microsecond(time - zero);
  };

  run.attempts.reserve(rows.size());
  run.messages.resize(keep_numbers ? groups.back().number : groups.size());
  std::uint32_t position = 0;
  for (const Group& group : groups) {
    const std::uint32_t number = keep_numbers ? group.number : ++position;
    const DraftRow& first = group.rows.front();
    MessageRecord& record = run.messages[number - 1];
    record = {.received = from_zero(group.received),
              .due = from_zero(first.due),
              .ran_until = from_zero(group.rows.back().ran_until),
              .fate = group.rows.back().fate};
    if (first.id != kNone) {
      record.id = result_.runs.size() == 1 && !keep_numbers ? std::move(ids[first.id]) : ids[first.id];
    } else if (!keep_numbers && first.number != 0) {
      record.id = std::to_string(first.number);
    }
    const Fate fate = record.fate.value_or(apparent_fate(group.rows));
    const bool ran =
        std::ranges::any_of(group.rows, [](const DraftRow& row) { return row.outcome != Outcome::Pending; });
    for (const DraftRow& row : ran ? group.rows : group.rows.first(1)) {
      if (ran && row.outcome == Outcome::Pending) continue;
      if (std::abs(row.countdown) <= seconds(kLongestTime))
        run.countdowns.emplace(run.attempts.size(), to_the_microsecond(row.countdown));
      run.attempts.push_back({.message = number,
                              .task = row.task,
                              .queue = row.queue,
                              .worker = row.worker,
                              .retries = row.retries,
                              .redelivered = row.redelivered,
                              .outcome = row.outcome,
                              .fate = fate,
                              .published = from_zero(group.published),
                              .started = from_zero(row.started),
                              .committed = from_zero(row.committed),
                              .finished = from_zero(row.finished)});
    }
  }
}

Measurements Draft::finish() {
  const auto in_order = [](const DraftRow& one, const DraftRow& other) {
    const auto message = [](const DraftRow& row) {
      return std::tuple{row.run, row.number, row.number != 0 ? 0 : row.id};
    };
    if (message(one) != message(other)) return message(one) < message(other);
    return for_sorting(first_time_of(one)) < for_sorting(first_time_of(other));
  };
  if (!std::ranges::is_sorted(rows_, in_order)) std::ranges::stable_sort(rows_, in_order);

  find_coverage();
  find_skew();
  result_.coverage.numbered = true;
  result_.anchored = std::ranges::none_of(rows_, [](const DraftRow& row) {
    return std::fmin(row.published, std::fmin(row.received, first_time_of(row))) > kEarliestDate;
  });
  std::vector<std::string> ids = ids_.release();
  for (auto begin = rows_.begin(); begin != rows_.end();) {
    const auto end = std::ranges::upper_bound(begin, rows_.end(), begin->run, {}, &DraftRow::run);
    fill(result_.runs[begin->run], {begin, end}, ids);
    begin = end;
  }
  std::erase_if(result_.runs, [](const MeasuredRun& run) { return run.attempts.empty(); });
  result_.workers = workers_.release();
  result_.tasks = tasks_.release();
  result_.queues = queues_.release();
  return std::move(result_);
}

}  // namespace acksim::validation
