#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "models/protocol/fact.hpp"
#include "study/check/trial.hpp"

namespace acksim::check {

/// Faults strike only this many executions of a message: later ones repeat them.
inline constexpr std::uint32_t kMostExecutions = 6;

/// A place in a run at which the next fault can strike.
struct Moment {
  WorkerId worker = kNone;
  std::optional<FaultPoint> point;
  Time time{};
  std::uint64_t running = 0;  // At a time: the worker's running messages, one bit for each number.
  bool beside_point = false;  // A kill here would be the same as one at a neighbouring point.
  bool is_brief = false;      // Only a lost connection differs from one at the point that follows.
  std::uint32_t later =
      0;  // Past the first time of an interval, only the time of the worker's return differs.
  std::size_t facts_before = 0;  // Of a point.
};

/// The roundest time that lies strictly between the two, and soon after the first.
Time round_between(Time after, Time before);

/// Finds the distinct moments that follow a trial's last fault. They are the points in each message's life,
/// and a time in every interval in which nothing changes for a worker; a few times, if it is long.
class MomentFinder {
 public:
  void begin(const Trial& trial, const Scenario& scenario);
  void note(const Fact& fact, std::size_t facts_before);
  void end(Time time);

  [[nodiscard]] const std::vector<Moment>& found() const { return found_; }

  /// If the last fault is a TERM: the grace periods, none under `least`, after which a KILL differs.
  [[nodiscard]] std::vector<Time> graces(Time least) const;

  /// When the last fault struck.
  [[nodiscard]] Time struck() const { return struck_; }

  /// When a worker may have stopped reading with a pop under way: a countdown came due or a shutdown began.
  [[nodiscard]] const std::vector<Moment>& reading_stops() const { return reading_stops_; }

 private:
  struct WorkerState {
    Time changed = kNever;  // Never, for one that is dead or has had no message yet.
    std::uint64_t running = 0;
    bool at_point = false;  // Nothing has changed since its last point.
  };

  void note_point(const Fact& fact, std::size_t facts_before);
  void note_change(const Fact& fact);
  void note_drain(const Fact& fact);
  void close_interval(WorkerId worker, Time end, bool at_point);

  Injection last_;
  Time struck_ = kNever;
  bool in_late_execution_ = false;
  bool draining_ = false;
  std::vector<WorkerState> workers_;
  std::vector<FaultPoint> passed_;
  std::vector<Moment> found_;
  std::vector<Moment> reading_stops_;
  std::vector<Time> drain_;  // From the TERM on: each instant after which a KILL would find another state.
};

}  // namespace acksim::check
