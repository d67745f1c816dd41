#include "validation/import/load/priorities.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <tuple>

namespace acksim::validation {
namespace {

constexpr Time kPublishLag = 50ms;  // Two publishes this near may reach the queue in either order.
constexpr int kFewestOvertakings = 5;

struct Receipt {
  WorkerId worker;
  QueueId queue;
  Time time;
  std::uint32_t number;

  friend auto operator<=>(const Receipt&, const Receipt&) = default;
};

/// Of messages that went straight into their queues and were delivered for the first time.
std::vector<Receipt> first_receipts(const TracedRun& traced) {
  const MeasuredRun& run = traced.run();
  std::vector<Receipt> receipts;
  for (std::size_t index = 0; index < run.receipts.size(); ++index) {
    const Attempt& row = run.attempts[index];
    const MessageTrace trace = run.trace_of(row.message);
    if (row.published != kNever && row.queue != kNone && row.worker != kNone && trace.due == kNever &&
        trace.received != kNever && trace.received == run.receipts[index])
      receipts.push_back({row.worker, row.queue, trace.received, row.message});
  }
  std::ranges::sort(receipts);
  return receipts;
}

/// When the oldest messages of a task were published. One or two can be late for other reasons, such as a
/// worker that took them as it stopped, so only passing all of these shows that there are priorities.
struct Oldest {
  std::array<Time, 3> published{kNever, kNever, kNever};

  void add(Time time) {
    published.back() = std::min(published.back(), time);
    std::ranges::sort(published);
  }
};

/// What the messages of one task did while those of another waited.
struct Contest {
  int overtook = 0;
  int was_served = 0;
};

}  // namespace

std::vector<std::uint8_t> find_priority_levels(const TracedRun& traced) {
  const std::vector<Receipt> receipts = first_receipts(traced);
  std::map<std::pair<TaskId, TaskId>, Contest> contests;
  std::vector<std::uint32_t> overtakers;  // Of their own task's messages.
  // Backwards, so that those which a worker is yet to get are known. Only the oldest few of each task matter.
  std::map<TaskId, Oldest> waiting;
  for (auto receipt = receipts.rbegin(); receipt != receipts.rend(); ++receipt) {
    if (receipt != receipts.rbegin() &&
        std::tie(receipt->worker, receipt->queue) != std::tie(receipt[-1].worker, receipt[-1].queue))
      waiting.clear();
    std::erase_if(waiting, [&](const auto& other) {
      return other.second.published.front() + kPublishLag > receipt->time;
    });
    const TaskId task = traced.task(receipt->number);
    const Time published = traced.arrival(receipt->number);
    for (const auto& [other, oldest] : waiting) {
      const auto passes = [published](Time older) { return older + kPublishLag < published; };
      ++contests[{task, other}].was_served;
      contests[{task, other}].overtook += passes(oldest.published.back()) ? 1 : 0;
      if (other == task && passes(oldest.published.front())) overtakers.push_back(receipt->number);
    }
    waiting[task].add(published);
  }

  // A task is above another that it overtakes, and that is hardly ever served while it waits.
  std::vector<std::pair<TaskId, TaskId>> above;
  for (const auto& [tasks, contest] : contests) {
    const auto reverse = contests.find({tasks.second, tasks.first});
    if (contest.overtook >= kFewestOvertakings &&
        (reverse == contests.end() || 4 * reverse->second.was_served <= contest.overtook))
      above.push_back(tasks);
  }
  constexpr int kMostRanks = 4;
  std::vector<int> ranks(traced.task_names().size());
  for (int round = 1; round < kMostRanks; ++round) {
    for (const auto& [high, low] : above)
      ranks[high] = std::clamp(ranks[low] + 1, ranks[high], kMostRanks - 1);
  }
  std::erase_if(overtakers, [&](std::uint32_t number) {
    return contests[{traced.task(number), traced.task(number)}].overtook < kFewestOvertakings;
  });
  if (above.empty() && overtakers.empty()) return {};

  std::vector<std::uint8_t> levels(traced.bound());
  for (const std::uint32_t number : traced.order())
    levels[number] = static_cast<std::uint8_t>(ranks[traced.task(number)]);
  const auto top = static_cast<std::uint8_t>(std::ranges::max(ranks) + 1);
  for (const std::uint32_t number : overtakers) levels[number] = top;
  return levels;
}

}  // namespace acksim::validation
