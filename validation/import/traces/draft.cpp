#include "validation/import/traces/draft.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "models/formats/input_error.hpp"
#include "study/text/words.hpp"
#include "validation/import/interrupt.hpp"
#include "validation/import/traces/numbering.hpp"

namespace acksim::validation {
namespace {

constexpr std::size_t kMostDraftRows = 30'000'000;
constexpr std::size_t kMostMeasuredRuns = 10'000;
constexpr double kEarliestDate = 1e8;  // In 1973. Smaller times count from some zero of the user's own.

/// How often, and by how much, one time of an execution comes after one that must follow it.
struct Inversions {
  std::size_t count = 0;
  Time worst{};

  void look(Time earlier, Time later) {
    constexpr Time kClockGrain = 2ms;  // Logs round to milliseconds.
    if (earlier == kNever || earlier - later <= kClockGrain) return;
    ++count;
    worst = std::max(worst, earlier - later);
  }
};

}  // namespace

std::uint32_t Draft::run(std::string_view cell, std::string_view name) {
  const std::uint32_t index = runs_(fmt::format("{}\n{}", cell, name));
  if (index == kMostMeasuredRuns) {
    throw InputError{"there are more than 10,000 runs", "a run is one repetition; check the `run` column"};
  }
  if (index == result_.runs.size()) {
    if (index == 1) result_.runs.front().attempts.shrink_to_fit();
    result_.runs.push_back({.name = std::string{name}, .cell = std::string{cell}});
    ids_of_numbers_.emplace_back();
  }
  return index;
}

bool Draft::has_room(std::size_t more_rows) const { return more_rows <= kMostDraftRows - size_; }

void Draft::check_room(std::size_t more_rows) const {
  if (!has_room(more_rows))
    throw InputError{{file_}, "there are more than 30,000,000 executions", "give a shorter stretch of time"};
}

Time Draft::time_of(double time) {
  if (!is_given(time)) return kNever;
  if (!is_given(base_)) base_ = time > kEarliestDate ? std::floor(time) : 0;
  has_dates_ = has_dates_ || time > kEarliestDate;
  const Time held = time_or_never(time);
  if (held == kNever) {
    throw InputError{{file_},
                     "the times lie more than ten years apart",
                     "give every column on one clock and in one unit, and leave unknown times empty"};
  }
  return held;
}

void Draft::add(const DraftRow& row) {
  check_room(1);
  heed_interrupt();
  MeasuredRun& run = result_.runs[row.run];
  if (size_++ == 0) run.attempts.reserve(std::min(expected_, kMostDraftRows));
  run.attempts.push_back({.message = row.message,
                          .task = row.task,
                          .queue = row.queue,
                          .worker = row.worker,
                          .retries = row.retries,
                          .redelivered = row.redelivered,
                          .outcome = row.outcome,
                          .fate = row.fate.value_or(kUnstatedFate),
                          .published = time_of(row.published),
                          .started = time_of(row.started),
                          .committed = time_of(row.committed),
                          .finished = time_of(row.finished),
                          .parent = row.parent});
  if (row.id != kNone) ids_of_numbers_[row.run].emplace_back(row.message, row.id);
  if (is_given(row.received)) {
    run.receipts.resize(run.attempts.size(), kNever);
    run.receipts.back() = time_of(row.received);
  }
  if (const Time countdown = to_the_microsecond(row.countdown); countdown != kNever)
    run.countdowns.push_back({row.message, row.retries, countdown});
}

MessageTrace& Draft::trace_of(std::uint32_t id) {
  std::vector<MessageTrace>& traces = result_.runs.front().traces;
  traces.resize(ids_.names().size());
  return traces[id];
}

void Draft::heed_interrupt() const { stop_if_raised(interrupt_); }

void Draft::note_skew(double span, std::string sentence) {
  result_.skew = std::max(result_.skew, from_seconds(span));
  note("clock skew: " + std::move(sentence));
}

void Draft::note_silent_worker(std::string name) {
  note(fmt::format("{} ran tasks but sent no event of them, so the trace lacks its work; start it with -E",
                   name));
  result_.silent_worker = std::move(name);
}

void Draft::find_coverage_and_skew() {
  Coverage& coverage = result_.coverage;
  bool any_ran = false;
  bool any_succeeded = false;
  Inversions early_starts;
  Inversions early_ends;
  for (const MeasuredRun& run : result_.runs) {
    for (const Attempt& row : run.attempts) {
      any_ran |= row.outcome != Outcome::Pending;
      any_succeeded |= row.outcome == Outcome::Ok;
      coverage.published |= row.published != kNever;
      coverage.started |= row.started != kNever;
      coverage.committed |= row.committed != kNever;
      coverage.finished |= row.finished != kNever;
      early_starts.look(row.published, row.started);
      early_ends.look(row.started, row.finished);
    }
  }
  coverage.started |= !any_ran;
  coverage.finished |= !any_succeeded;
  coverage.worker = !any_ran || !workers_.names().empty();
  coverage.task = !tasks_.names().empty();
  coverage.queue = !queues_.names().empty();

  for (const auto& [found, what] : {std::pair{early_starts, "started before the message was published"},
                                    std::pair{early_ends, "finished before starting"}}) {
    if (found.count == 0) continue;
    note_skew(seconds(found.worst), fmt::format("{} {}, by up to {}", text::counted(found.count, "execution"),
                                                what, text::duration(found.worst)));
  }
}

Measurements Draft::finish() {
  find_coverage_and_skew();
  result_.coverage.numbered = true;
  result_.anchored = !has_dates_;
  std::vector<std::string> ids = ids_.release();
  for (std::size_t index = 0; index < result_.runs.size(); ++index) {
    MeasuredRun& run = result_.runs[index];
    if (run.attempts.empty()) continue;
    heed_interrupt();
    run.zero = is_given(base_) ? base_ : 0;
    result_.coverage.numbered &=
        number_messages(run, {ids, ids_of_numbers_[index], result_.runs.size() == 1});
    if (!result_.anchored) count_from_first_record(run);
  }
  std::erase_if(result_.runs, [](const MeasuredRun& run) { return run.attempts.empty(); });
  result_.workers = workers_.release();
  result_.tasks = tasks_.release();
  result_.queues = queues_.release();
  return std::move(result_);
}

}  // namespace acksim::validation
