#include <algorithm>
#include <tuple>
#include <utility>

#include "study/metrics/collector.hpp"
#include "study/trace/attempts.hpp"

namespace acksim {
namespace {

/// States the facts of one message's rows, which are in order of their starts.
void replay(std::span<const Attempt* const> rows, Time end_of_observation, Collector& collector) {
  const Attempt& first = *rows.front();
  Fact fact{.kind = FactKind::Published,
            .message = first.message,
            .task = first.task,
            .published = first.published};
  collector.note(fact);
  const auto state = [&](FactKind kind, Time time, bool is_first) {
    fact.kind = kind;
    fact.time = time;
    fact.first = is_first;
    collector.note(fact);
  };

  const auto success_time = [](const Attempt* row) {
    return std::pair{row->outcome != Outcome::Ok, row->finished};
  };
  const Attempt* const first_success = *std::ranges::min_element(rows, {}, success_time);
  bool has_effect = false;
  for (const Attempt* row : rows) {
    if (row->outcome == Outcome::Pending) continue;
    fact.worker = row->worker;
    fact.redelivered = row->redelivered;
    fact.outcome = row->outcome;
    fact.started = row->started;
    state(FactKind::Started, row->started, row == &first);
    if (row->committed != kNever)
      state(FactKind::Committed, row->committed, !std::exchange(has_effect, true));
    state(FactKind::Ended, row->outcome == Outcome::Running ? end_of_observation : row->finished,
          row == first_success && row->outcome == Outcome::Ok);
  }
  fact.fate = first.fate;
  fact.until = rows.back()->finished;
  state(FactKind::Settled, end_of_observation, false);
}

}  // namespace

RunResult measure(const Scenario& scenario, std::span<const Attempt> attempts) {
  std::vector<const Attempt*> rows;
  rows.reserve(attempts.size());
  Time latest{};
  for (const Attempt& row : attempts) {
    rows.push_back(&row);
    for (const Time time : {row.published, row.started, row.finished})
      latest = time == kNever ? latest : std::max(latest, time);
  }
  std::ranges::stable_sort(rows, {},
                           [](const Attempt* row) { return std::tuple{row->message, row->started}; });

  RunResult result;
  result.ending.time = scenario.until == kNever ? latest : std::max(latest, scenario.until);
  Collector collector{scenario};
  for (auto first = rows.begin(); first != rows.end();) {
    const auto last = std::find_if(first, rows.end(),
                                   [&](const Attempt* row) { return row->message != (*first)->message; });
    replay({first, last}, result.ending.time, collector);
    first = last;
  }
  collector.finish(result);
  result.backlog_grows = false;
  return result;
}

}  // namespace acksim
