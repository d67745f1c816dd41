#include "validation/import/load/stalls.hpp"

#include <map>
#include <numeric>

#include "validation/import/load/turnovers.hpp"

namespace acksim::validation {
namespace {

constexpr Time kLongestFork = 500ms;
constexpr double kFewestStalls = 3;

struct Move {
  Time time;
  bool is_start;
  Time ready;   // Of a start.
  TaskId task;  // Of an end; kNone if it cost the child anyway.

  friend auto operator<=>(const Move&, const Move&) = default;
};

struct EmptySlot {
  Time freed = -kNever;  // As it is here, the slot has not run anything yet.
  TaskId after = kNone;
  Time wanted = kNever;   // Since when a message has waited for it.
  Time refused = kNever;  // The last time that one was seen to.
};

/// Follows the slots of one worker, and counts those that it has.
class Slots {
 public:
  explicit Slots(std::vector<Move> moves) {
    std::ranges::sort(moves);
    for (std::int64_t running = 0; const Move& move : moves)
      count = std::max(count, running += move.is_start ? 1 : -1);
    empty_.resize(static_cast<std::size_t>(count));
    for (const Move& move : moves) {
      move.is_start ? start(move) : empty_.push_back({.freed = move.time, .after = move.task});
    }
    std::ranges::copy_if(empty_, std::back_inserter(stalled), has_stalled);
    std::ranges::sort(stalled, {}, &EmptySlot::wanted);
  }

  std::int64_t count = 0;
  std::vector<EmptySlot> stalled;

 private:
  static bool has_stalled(const EmptySlot& slot) { return slot.wanted != kNever; }

  /// No event names the child. It is taken to be the one that was last seen alive.
  void start(const Move& move) {
    if (empty_.empty()) return;
    const Time overdue = move.time - kLongestHandOver;
    for (auto slot = empty_.begin(); move.ready < overdue && slot != empty_.end(); ++slot) {
      if (slot->freed >= overdue) break;
      slot->wanted = std::min(slot->wanted, std::max(slot->freed, move.ready));
      slot->refused = move.time;
    }
    const auto sound = std::find_if_not(empty_.rbegin(), empty_.rend(), has_stalled);
    const auto taken = sound != empty_.rend() ? std::prev(sound.base()) : empty_.begin();
    if (has_stalled(*taken)) stalled.push_back(*taken);
    empty_.erase(taken);
  }

  std::vector<EmptySlot> empty_;  // In the order in which they were freed.
};

/// A stall can be laid to the wrong one of two empty slots, so tasks that seldom have one give theirs up.
std::vector<double> shares_of(const TracedRun& traced, std::vector<double> stalls, double slots) {
  const auto share = [&](TaskId task) {
    return stalls[task] / static_cast<double>(std::max<std::size_t>(1, traced.messages_of(task)));
  };
  // When the trace ends, the children are on average halfway to their next replacement.
  const double all = std::reduce(stalls.begin(), stalls.end()) + slots / 2;
  double highest = 0;
  for (TaskId task = 0; task < stalls.size(); ++task) {
    if (stalls[task] >= kFewestStalls) highest = std::max(highest, share(task));
  }
  for (TaskId task = 0; task < stalls.size(); ++task) {
    if (stalls[task] < kFewestStalls || 3 * share(task) < highest) stalls[task] = 0;
  }
  const double kept = std::max(1.0, std::reduce(stalls.begin(), stalls.end()));
  for (TaskId task = 0; task < stalls.size(); ++task) stalls[task] = std::min(1.0, share(task) * all / kept);
  return stalls;
}

}  // namespace

Stalls find_stalls(const TracedRun& traced, const std::vector<bool>& is_throttled) {
  const MeasuredRun& run = traced.run();
  std::map<WorkerId, std::vector<Move>> moves;
  for (std::size_t index = 0; index < run.receipts.size(); ++index) {
    const Attempt& row = run.attempts[index];
    if (row.started == kNever) continue;
    const MessageTrace trace = run.trace_of(row.message);
    const Time end = row.finished != kNever       ? row.finished
                     : trace.lost_after != kNever ? row.started + trace.lost_after
                                                  : trace.ran_until;
    moves[row.worker].push_back({row.started, true, ready_since(traced, index, is_throttled), kNone});
    if (end != kNever)
      moves[row.worker].push_back(
          {end, false, kNever, end == row.finished ? traced.task(row.message) : kNone});
  }

  std::vector<double> stalls(is_throttled.size());
  std::vector<Time> growths;
  double all_slots = 0;
  for (auto& [worker, own] : moves) {
    const Slots slots{std::move(own)};
    all_slots += static_cast<double>(slots.count);
    Time growth = kNever;
    Time forks_until = -kNever;
    for (const EmptySlot& slot : slots.stalled) {
      const Time length = slot.refused - slot.wanted;
      if (slot.freed == -kNever) growth = std::min(growth, length);
      // The main process serves no other child while it forks.
      if (slot.after != kNone && (slot.wanted > forks_until || length > kLongestFork)) ++stalls[slot.after];
      forks_until = std::max(forks_until, slot.refused);
    }
    if (growth <= kLongestFork) growths.push_back(growth);
  }
  Stalls found{.replaced = shares_of(traced, std::move(stalls), all_slots)};
  if (!growths.empty()) found.growth = median_of(std::move(growths));
  return found;
}

}  // namespace acksim::validation
