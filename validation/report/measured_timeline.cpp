#include "validation/report/measured_timeline.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <unordered_map>

#include "study/metrics/measure.hpp"

namespace acksim::validation {
namespace {

/// One fact of one row. At one instant they come in the order of the rows' starts, so ends come before
/// starts.
struct Moment {
  Time time{};
  std::uint32_t row = 0;
  FactKind kind{};
};

struct Placement {
  std::uint32_t slot = 0;
  std::uint32_t execution = 0;
  bool first_commit = false;
};

Time last_heard(const Attempt& row, Time end) {
  if (row.finished != kNever) return std::max(row.finished, row.started);
  if (row.outcome == Outcome::Running) return std::max(end, row.started);
  return row.committed == kNever ? row.started : std::max(row.committed, row.started);
}

}  // namespace

std::vector<WorkerId> paired_lanes(std::span<const Attempt> predicted, std::span<const Attempt> measured,
                                   std::size_t workers) {
  std::unordered_map<std::uint32_t, WorkerId> lane_of_message;
  for (const Attempt& row : predicted) lane_of_message.try_emplace(row.message, row.worker);
  // Early messages weigh most, since the runs part later on.
  std::map<std::pair<WorkerId, WorkerId>, double> shared;
  for (const Attempt& row : measured) {
    const auto lane = lane_of_message.find(row.message);
    if (lane == lane_of_message.end()) continue;
    if (lane->second != kNone && row.worker < workers)
      shared[{row.worker, lane->second}] += 1.0 / row.message;
    lane_of_message.erase(lane);
  }
  std::vector<std::pair<std::pair<WorkerId, WorkerId>, double>> pairs{shared.begin(), shared.end()};
  std::ranges::stable_sort(pairs, {}, [](const auto& pair) { return -pair.second; });
  std::vector<WorkerId> lane_of(workers, kNone);
  std::set<WorkerId> taken;
  for (const auto& [pair, weight] : pairs) {
    if (lane_of[pair.first] == kNone && taken.insert(pair.second).second) lane_of[pair.first] = pair.second;
  }
  WorkerId free = 0;
  for (WorkerId& lane : lane_of) {
    for (; lane == kNone; ++free) lane = taken.contains(free) ? kNone : free;
  }
  std::vector<WorkerId> order(workers);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](WorkerId worker) { return lane_of[worker]; });
  return order;
}

report::Timeline measured_timeline(const Scenario& scenario, std::span<const Attempt> attempts,
                                   std::span<const std::string> workers, std::size_t room,
                                   std::vector<WorkerId> order) {
  if (order.empty()) {
    order.resize(workers.size());
    std::iota(order.begin(), order.end(), 0);
    // As the prediction's lanes: w2 before w10.
    std::ranges::sort(
        order, {}, [&](WorkerId id) { return std::pair{workers[id].size(), std::string_view{workers[id]}}; });
  }
  std::vector<WorkerId> lane_of(workers.size());
  Scenario lanes = scenario;
  lanes.workers.clear();
  lanes.groups.clear();
  for (const WorkerId worker : order) {
    lane_of[worker] = static_cast<WorkerId>(lanes.workers.size());
    lanes.workers.push_back({workers[worker], lane_of[worker]});
  }
  const auto unnamed = static_cast<WorkerId>(lanes.workers.size());
  std::vector<Attempt> rows;
  for (Attempt row : attempts) {
    row.worker = row.worker < lane_of.size() ? lane_of[row.worker] : unnamed;
    if (row.started != kNever) rows.push_back(row);
  }
  if (std::ranges::count(rows, unnamed, &Attempt::worker) > 0) lanes.workers.push_back({"unknown", unnamed});
  lanes.groups.resize(lanes.workers.size());
  std::ranges::stable_sort(rows, {}, &Attempt::started);
  const RunResult result = measure(lanes, rows);
  lanes.queues.clear();

  std::vector<std::vector<Time>> busy_until(lanes.workers.size());
  std::unordered_map<std::uint32_t, std::pair<std::uint32_t, bool>> so_far;  // Executions, and any commit.
  std::vector<Placement> placements;
  std::vector<Moment> moments;
  for (const Attempt& row : rows) {
    const Time end = last_heard(row, result.ending.time);
    std::vector<Time>& slots = busy_until[row.worker];
    auto slot = std::ranges::find_if(slots, [&](Time until) { return until <= row.started; });
    if (slot == slots.end()) slot = slots.insert(slot, end);
    *slot = end;
    lanes.groups[row.worker].concurrency = std::ssize(slots);
    auto& [executions, committed] = so_far[row.message];
    const auto index = static_cast<std::uint32_t>(placements.size());
    placements.push_back({static_cast<std::uint32_t>(slot - slots.begin()), ++executions, !committed});
    committed = committed || row.committed != kNever;
    moments.push_back({row.started, index, FactKind::Started});
    if (row.committed != kNever) moments.push_back({row.committed, index, FactKind::Committed});
    moments.push_back({end, index, FactKind::Ended});
    if (row.outcome != Outcome::Retry) moments.push_back({end, index, FactKind::Settled});
  }
  std::ranges::stable_sort(moments, {}, &Moment::time);

  return report::record_timeline(lanes, result, room, [&](Observer& observer) {
    for (WorkerId worker = 0; worker < lanes.workers.size(); ++worker) {
      observer.note({.kind = FactKind::WorkerReady, .worker = worker});
    }
    for (const auto& [time, index, kind] : moments) {
      const Attempt& row = rows[index];
      const auto& [slot, execution, first_commit] = placements[index];
      observer.note({.kind = kind,
                     .outcome = row.outcome,
                     .first = kind == FactKind::Committed && first_commit,
                     .redelivered = row.redelivered,
                     .message = row.message,
                     .worker = row.worker,
                     .slot = slot,
                     .execution = execution,
                     .delivery = index,
                     .time = time,
                     .started = row.started});
    }
  });
}

}  // namespace acksim::validation
