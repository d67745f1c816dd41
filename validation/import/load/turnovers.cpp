#include "validation/import/load/turnovers.hpp"

namespace acksim::validation {
namespace {

constexpr Time kStampLag = 10ms;
constexpr int kFewestSeen = 20;

struct Start {
  WorkerId worker;
  Time time;
  Time ready;
  Time published;
  bool is_matched = false;
};

struct End {
  WorkerId worker;
  Time reported;
  Time of_work;

  friend auto operator<=>(const End&, const End&) = default;
};

std::pair<WorkerId, Time> place_of(const Start& start) { return {start.worker, start.time}; }

std::optional<Time> mean_gap(std::span<Start> starts, std::span<const End> ends) {
  int gaps = 0;
  Time in_all{};
  for (const End& end : ends) {
    auto next =
        std::ranges::lower_bound(starts, std::pair{end.worker, end.reported - kStampLag}, {}, place_of);
    while (next != starts.end() && next->is_matched) ++next;
    if (next == starts.end() || next->worker != end.worker || next->ready > end.reported ||
        next->time - end.reported > kLongestHandOver)
      continue;
    next->is_matched = true;
    ++gaps;
    in_all += next->time - end.of_work;
  }
  if (gaps < kFewestSeen || in_all <= 0s) return std::nullopt;
  return std::chrono::round<std::chrono::microseconds>(in_all / gaps);
}

std::optional<Time> median_transit(std::span<const Start> starts, std::span<const End> ends) {
  std::vector<Time> transits;
  for (const Start& start : starts) {
    if (start.ready == kNever || start.published > start.time ||
        start.time - start.published > kLongestHandOver)
      continue;
    const auto end = std::ranges::lower_bound(ends, End{start.worker, start.published - kStampLag, -kNever});
    if (end == ends.end() || end->worker != start.worker || end->reported > start.time + kStampLag)
      transits.push_back(start.time - start.published);
  }
  if (transits.size() < kFewestSeen) return std::nullopt;
  return std::chrono::round<std::chrono::microseconds>(median_of(std::move(transits)));
}

}  // namespace

Time ready_since(const TracedRun& traced, std::size_t attempt, const std::vector<bool>& is_throttled) {
  const MeasuredRun& run = traced.run();
  const Attempt& row = run.attempts[attempt];
  const bool may_wait =
      is_throttled[traced.task(row.message)] || row.retries > 0 || run.trace_of(row.message).due != kNever;
  return may_wait ? kNever : run.receipts[attempt];
}

Turnovers study_turnovers(const TracedRun& traced, const std::vector<bool>& is_throttled) {
  const MeasuredRun& run = traced.run();
  std::vector<Start> starts;
  std::vector<End> ends;
  for (std::size_t index = 0; index < run.receipts.size(); ++index) {
    const Attempt& row = run.attempts[index];
    if (row.started != kNever)
      starts.push_back({row.worker, row.started, ready_since(traced, index, is_throttled), row.published});
    if (row.finished == kNever) continue;
    const Time runtime = row.outcome == Outcome::Ok ? run.trace_of(row.message).runtime : kNever;
    ends.push_back({row.worker, row.finished,
                    runtime != kNever && row.started != kNever ? row.started + runtime : row.finished});
  }
  std::ranges::sort(starts, {}, place_of);
  std::ranges::sort(ends);
  return {.gap = mean_gap(starts, ends), .transit = median_transit(starts, ends)};
}

}  // namespace acksim::validation
