#pragma once

#include <cstddef>
#include <deque>
#include <variant>

#include "study/trace/timeline/landmarks.hpp"
#include "study/trace/timeline/timeline.hpp"

namespace acksim::report {

/// Decides which items and depths a timeline keeps: all that touch one of its windows. A window opens a
/// little in the past, so that it shows what led up to its moment, and closes when its room is used up.
class Excerpt {
 public:
  /// How many items and depths to keep.
  struct Room {
    std::size_t first = 0;      // In the window that opens at time zero.
    std::size_t later = 0;      // In each other window.
    std::size_t landmarks = 0;  // Items about workers, between the windows.
  };

  Excerpt(Timeline& timeline, Room room);

  /// Items come in order of their ends, and depths among them in order of time.
  void add(const Item& item);
  void add(const Depth& depth) {
    if (expects_window_) return keep(Depth{depth});
    before_recent_[depth.queue].ready = depth.ready;
    before_recent_[depth.queue].unacked = depth.unacked;
  }

  [[nodiscard]] bool is_open() const { return room_ > 0; }

  /// Only while a window is expected does it remember what has just happened.
  void expect_window(bool is_expected, Time now);
  [[nodiscard]] bool expects_window() const { return expects_window_; }

  /// Opens a window. None may be open.
  void look_at(std::uint32_t message, std::string label, Time now);

  /// Leaves no windows if the first one never closed.
  void finish();

 private:
  [[gnu::noinline]] void keep(const Depth& depth);
  void spend(Time now);
  void set_aside(const std::variant<Item, Depth>& entry);
  void forget_oldest();

  Timeline& timeline_;
  std::size_t room_;  // Left in the open window; 0 between windows.
  std::size_t later_room_;
  Landmarks landmarks_;
  std::deque<std::variant<Item, Depth>> recent_;
  std::vector<Depth> before_recent_;  // Of each queue, as `recent_` begins.
  Time recent_from_{};
  bool expects_window_ = true;
};

}  // namespace acksim::report
