#pragma once

#include <cstddef>
#include <map>
#include <vector>

#include "study/trace/timeline/timeline.hpp"

namespace acksim::report {

/// Keeps the signals and states of workers all through a run, in bounded room. When that is full it thins
/// out the commonest kind, evenly over time, so that a rare KILL outlasts thousands of TERMs.
class Landmarks {
 public:
  explicit Landmarks(std::size_t room) : room_(room) {}

  /// Items of one kind and worker come in order of time.
  void add(const Item& item);

  /// Adds those that the timeline does not have yet.
  void add_to(Timeline& timeline) const;

 private:
  struct Kind {
    std::vector<Item> items;
    Time gap{};                          // The least between two of one worker.
    std::map<std::uint32_t, Time> last;  // By worker.
  };

  void keep_if_apart(Kind& kind, const Item& item);

  std::size_t room_;
  std::size_t kept_ = 0;
  bool is_thinned_ = false;
  std::map<ItemKind, Kind> kinds_;
};

}  // namespace acksim::report
