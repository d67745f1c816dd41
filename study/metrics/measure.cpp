#include "study/metrics/measure.hpp"

#include <algorithm>
#include <utility>

#include "study/metrics/collector.hpp"

namespace acksim {
namespace {

/// The facts that a table of attempts implies. A time that is missing yields no sample, and one that clock
/// skew has put too early counts as no delay.
class Replay {
 public:
  Replay(const Scenario& scenario, Time end)
      : collector_(scenario), unknown_worker_(static_cast<WorkerId>(scenario.workers.size())), end_(end) {}

  /// One message's rows, in order of their starts.
  void add(std::span<const Attempt> rows) {
    const Attempt& first = rows.front();
    const auto success_time = [](const Attempt& row) {
      return std::pair{row.outcome != Outcome::Ok, row.finished};
    };
    const Attempt* const first_success = &*std::ranges::min_element(rows, {}, success_time);
    const bool is_timed = first.published != kNever;
    Fact fact{.fate = first.fate, .message = first.message, .task = first.task};
    const auto state = [&](FactKind kind, Time time, bool is_first) {
      fact.kind = kind;
      fact.first = is_first;
      fact.published = is_timed && time != kNever ? first.published : kBeforeAll;
      fact.time = fact.ended = time == kNever ? kBeforeAll : std::max(time, fact.published);
      if (kind == FactKind::Ended && fact.started > fact.time) fact.started = fact.time;
      collector_.note(fact);
    };

    state(FactKind::Published, is_timed ? first.published : std::min(first.started, end_), false);
    bool has_effect = false;
    for (const Attempt* row = &first; row <= &rows.back(); ++row) {
      if (row->outcome == Outcome::Pending) continue;
      fact.worker = row->worker == kNone ? unknown_worker_ : row->worker;
      fact.redelivered = row->redelivered;
      fact.outcome = row->outcome;
      fact.started = row->started;
      state(FactKind::Started, row->started, row == &first);
      if (row->committed != kNever)
        state(FactKind::Committed, row->committed, !std::exchange(has_effect, true));
      state(FactKind::Ended, row->outcome == Outcome::Running ? end_ : row->finished,
            row == first_success && row->outcome == Outcome::Ok);
    }
    state(FactKind::Settled, rows.back().finished, false);
  }

  void finish(RunResult& result) const { collector_.finish(result); }

 private:
  static constexpr Time kBeforeAll = -kNever - 1ns;

  Collector collector_;
  WorkerId unknown_worker_;
  Time end_;
};

}  // namespace

RunResult measure(const Scenario& scenario, std::span<const Attempt> attempts,
                  const std::function<Attempt(const Attempt&)>& as_seen) {
  std::vector<Attempt> sorted;
  if (!std::ranges::is_sorted(attempts, {}, &Attempt::message)) {
    sorted.assign(attempts.begin(), attempts.end());
    std::ranges::stable_sort(sorted, {}, &Attempt::message);
    attempts = sorted;
  }
  Time latest{};
  for (const Attempt& given : attempts) {
    const Attempt row = as_seen(given);
    for (const Time time : {row.published, row.started, row.finished})
      latest = time == kNever ? latest : std::max(latest, time);
  }

  RunResult result;
  result.ending.time = scenario.until == kNever ? latest : std::max(latest, scenario.until);
  Replay replay{scenario, result.ending.time};
  std::vector<Attempt> rows;
  for (auto next = attempts.begin(); next != attempts.end();) {
    rows.clear();
    for (const std::uint32_t message = next->message; next != attempts.end() && next->message == message;
         ++next)
      rows.push_back(as_seen(*next));
    if (rows.size() > 1) std::ranges::stable_sort(rows, {}, &Attempt::started);
    replay.add(rows);
  }
  replay.finish(result);
  return result;
}

}  // namespace acksim
