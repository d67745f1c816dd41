#include "validation/compare/runs/dispatch.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "sim/random.hpp"

namespace acksim::validation {
namespace {

constexpr std::size_t kExecutionsOrdered = 2;  // Of one message.
constexpr Time kNearTie = 5ms;  // Overlapping executions that start so close may be stamped either way round.
constexpr Time kLateStamp = 100ms;  // A busy machine may stamp a finish after the next start.

std::vector<std::uint32_t> in_order_of_start(std::span<const Attempt> rows) {
  std::vector<std::pair<Time, std::uint32_t>> starts;
  starts.reserve(rows.size());
  for (std::uint32_t index = 0; index < rows.size(); ++index) {
    if (ran(rows[index]) && began(rows[index]) != kNever) starts.emplace_back(began(rows[index]), index);
  }
  std::ranges::stable_sort(starts, {}, &std::pair<Time, std::uint32_t>::first);
  std::vector<std::uint32_t> order(starts.size());
  std::ranges::transform(starts, order.begin(), &std::pair<Time, std::uint32_t>::second);
  return order;
}

std::vector<std::uint32_t> predecessors_in(std::span<const Attempt> rows,
                                           std::span<const std::uint32_t> order) {
  std::vector<std::uint32_t> before(rows.size(), kNone);
  std::vector<std::uint32_t> latest;
  for (const std::uint32_t index : order) {
    const WorkerId worker = rows[index].worker;
    if (worker == kNone) continue;
    if (worker >= latest.size()) latest.resize(worker + 1, kNone);
    before[index] = std::exchange(latest[worker], index);
  }
  return before;
}

void summarize_order(ObservedRun& summary, std::span<const std::uint32_t> order) {
  const std::vector<Attempt>& rows = summary.attempts;
  const std::vector<std::uint32_t> before = predecessors_in(rows, order);

  std::vector<bool> tied(rows.size());
  std::vector<double> gaps;
  for (const std::uint32_t index : order) {
    if (before[index] == kNone) continue;
    const Attempt& row = rows[index];
    const Attempt& earlier = rows[before[index]];
    if (earlier.finished > began(row)) {
      if (began(row) - began(earlier) < kNearTie) tied[index] = tied[before[index]] = true;
    } else if (row.published < earlier.finished) {
      gaps.push_back(seconds(began(row) - earlier.finished));
    }
  }
  summary.gaps = Sample{std::move(gaps)};

  std::vector<std::uint64_t> places(summary.messages.size());
  for (std::uint64_t task = 0; task < summary.by_task.size(); ++task) {
    for (std::uint64_t place = 0; const std::uint32_t number : summary.by_task[task]) {
      if (number <= places.size()) places[number - 1] = (task << 32U) + ++place;
    }
  }

  std::vector<std::uint32_t> turns(summary.messages.size());
  std::vector<std::uint32_t> arrivals;
  for (std::size_t number = 0; number < summary.messages.size(); ++number) {
    ObservedMessage& message = summary.messages[number];
    if (message.rows > 0 && ran(rows[message.first_row]))
      arrivals.push_back(static_cast<std::uint32_t>(number));
    for (std::uint32_t step = 0; step < std::min<std::size_t>(message.rows, kExecutionsOrdered); ++step) {
      const std::uint32_t index = message.first_row + step;
      const bool unsure = !ran(rows[index]) || tied[index] || (before[index] != kNone && tied[before[index]]);
      const std::uint64_t earlier = before[index] == kNone ? 0 : places[rows[before[index]].message - 1];
      message.order = unsure ? 0 : Random{message.order}.keyed(earlier)() | 1U;
      if (unsure) break;
    }
  }

  std::ranges::stable_sort(arrivals, {},
                           [&](std::uint32_t number) { return summary.messages[number].published; });
  for (std::uint32_t turn = 0; const std::uint32_t number : arrivals) turns[number] = turn++;
  double place = 0;
  for (const std::uint32_t index : order) {
    const std::uint32_t number = rows[index].message - 1;
    if (index == summary.messages[number].first_row) summary.overtaking += std::abs(place++ - turns[number]);
  }
  summary.overtaking /= std::max(place, 1.0);
}

std::vector<double> split_of(std::span<const Attempt> rows) {
  std::vector<double> split;
  for (const Attempt& row : rows) {
    if (!ran(row) || row.worker == kNone) continue;
    if (row.worker >= split.size()) split.resize(row.worker + 1);
    ++split[row.worker];
  }
  std::erase(split, 0.0);
  std::ranges::sort(split, std::greater{});
  return split;
}

/// A slot counts once a worker has used it for longer than a late stamp can feign.
double slots_of(std::span<const Attempt> rows, std::span<const std::uint32_t> order) {
  struct Worker {
    std::vector<Time> ends;  // A heap, the earliest first.
    std::size_t most = 0;
  };
  std::vector<Worker> workers;
  for (const std::uint32_t index : order) {
    const Attempt& row = rows[index];
    if (row.worker == kNone) continue;
    if (row.worker >= workers.size()) workers.resize(row.worker + 1);
    auto& [ends, most] = workers[row.worker];
    while (!ends.empty() && ends.front() <= began(row)) {
      std::ranges::pop_heap(ends, std::greater{});
      ends.pop_back();
    }
    most = std::max(most, ends.size() + 1);
    if (row.finished == kNever) continue;
    ends.push_back(row.finished - std::min(kLateStamp, (row.finished - began(row)) / 2));
    std::ranges::push_heap(ends, std::greater{});
  }
  double slots = 0;
  for (const Worker& worker : workers) slots += static_cast<double>(worker.most);
  return slots;
}

/// Waiting beside a free slot is what a prefetch window, a rate limit or a restart causes, and load does not.
double parked_time(const ObservedRun& run) {
  struct Change {
    Time time{};
    int waiting = 0;
    int running = 0;
  };
  std::vector<Change> changes;
  changes.reserve(3 * run.attempts.size());
  double messages = 0;
  for (std::uint32_t latest = 0; const Attempt& row : run.attempts) {
    const bool is_first = std::exchange(latest, row.message) != row.message;
    if (row.started == kNever) continue;
    const int waits = is_first && row.published < row.started ? 1 : 0;
    const int runs = row.finished != kNever && row.finished > row.started ? 1 : 0;
    messages += is_first ? 1 : 0;
    if (waits != 0) changes.push_back({row.published, 1, 0});
    changes.push_back({row.started, -waits, runs});
    if (runs != 0) changes.push_back({row.finished, 0, -1});
  }
  std::ranges::sort(changes, {}, &Change::time);
  double total = 0;
  double waiting = 0;
  double free = run.slots;
  for (std::size_t index = 0; index + 1 < changes.size(); ++index) {
    waiting += changes[index].waiting;
    free -= changes[index].running;
    total += std::max(0.0, std::min(waiting, free)) * seconds(changes[index + 1].time - changes[index].time);
  }
  return total / std::max(messages, 1.0);
}

}  // namespace

void summarize_dispatch(ObservedRun& run) {
  const std::vector<std::uint32_t> order = in_order_of_start(run.attempts);
  summarize_order(run, order);
  run.split = split_of(run.attempts);
  run.slots = slots_of(run.attempts, order);
  run.parked = parked_time(run);
}

std::vector<std::uint32_t> predecessors(std::span<const Attempt> rows) {
  return predecessors_in(rows, in_order_of_start(rows));
}

}  // namespace acksim::validation
