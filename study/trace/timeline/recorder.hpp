#pragma once

#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "study/trace/spotlight.hpp"
#include "study/trace/timeline/worker_recorder.hpp"

namespace acksim::report {

/// Fills in a timeline that already has its lanes, its end, and its notable and harmed messages.
class TimelineRecorder final : public Observer {
 public:
  /// What else is known of the run beforehand.
  struct Plan {
    std::size_t room = 0;  // Roughly how many items and depths to keep.
    bool will_fit = false;
    bool loops = false;
    bool has_parents = false;  // Messages publish others.
    Time warmup{};
    std::vector<std::string> labels;  // Of the notable messages.
  };

  TimelineRecorder(Timeline& timeline, const Lanes& lanes, Plan plan);

  void note(const Fact& fact) override;
  [[nodiscard]] Interest interest() const override;
  void finish();

 private:
  void note_other(const Fact& fact);
  void note_with_parent(const Fact& fact);
  void follow_light(const Fact& fact);
  void note_lanes(const Fact& fact);
  void note_message(const Fact& fact);
  void note_harm(const Fact& fact, bool is_lost);
  void look_at(const Fact& fact, std::string_view label, std::size_t& windows_left);
  void note_queue(const Fact& fact);
  [[nodiscard]] std::size_t later_room() const;

  Timeline& timeline_;
  Plan plan_;
  std::vector<std::uint32_t> lane_of_worker_;  // kNone, or nothing, for one that is not drawn.
  std::vector<std::uint32_t> lane_of_queue_;
  std::unordered_map<std::uint32_t, std::uint32_t> parents_;  // Of the messages that are under way.
  std::set<std::pair<std::uint32_t, bool>> harms_ahead_;      // Those of `harmed` that may yet get a window.
  std::size_t sight_windows_;                                 // Those that are left, as are the next.
  std::size_t harm_windows_;
  Spotlight spotlight_;  // On while a window is open, or may soon be.
  Excerpt excerpt_;
  std::vector<WorkerRecorder> workers_;
  std::vector<Level> ready_;
  std::vector<Level> unacked_;
  Curve latency_;
  Curve wait_;
};

}  // namespace acksim::report
