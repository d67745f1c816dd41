#pragma once

#include <vector>

#include "models/brokers/redis/database.hpp"

namespace acksim::redis {

/// A place in one worker's window. Copies of one message share it.
struct WindowPlace : Link {
  Entry* entry = nullptr;
  WindowPlace* next_of_entry = nullptr;
  WorkerId worker = 0;
};

/// The messages that each worker has fetched and not answered for. Redis itself knows nothing of them.
class Windows {
 public:
  explicit Windows(std::size_t workers) : windows_(workers) {}

  void reset() {
    places_.clear();
    for (Window& window : windows_) {
      window.places.clear();
      window.size = 0;
    }
  }

  [[nodiscard]] std::uint32_t size(WorkerId worker) const { return windows_[worker].size; }
  [[nodiscard]] Entry& oldest(WorkerId worker) { return *windows_[worker].places.front().entry; }

  void add(Entry& entry, WorkerId worker) {
    if (*find(entry, worker) != nullptr) return;
    WindowPlace& place = places_.take();
    place.entry = &entry;
    place.next_of_entry = entry.holds;
    place.worker = worker;
    entry.holds = &place;
    ++entry.references;
    windows_[worker].places.push_back(place);
    ++windows_[worker].size;
  }

  /// False if it was not there. Otherwise the caller takes over the window's reference.
  bool remove(Entry& entry, WorkerId worker) {
    WindowPlace** const link = find(entry, worker);
    if (*link == nullptr) return false;
    WindowPlace& place = **link;
    *link = place.next_of_entry;
    unlink(place);
    --windows_[worker].size;
    places_.give_back(place);
    return true;
  }

 private:
  struct Window {
    List<WindowPlace> places;  // In order of fetching.
    std::uint32_t size = 0;
  };

  static WindowPlace** find(Entry& entry, WorkerId worker) {
    WindowPlace** link = &entry.holds;
    while (*link != nullptr && (*link)->worker != worker) link = &(*link)->next_of_entry;
    return link;
  }

  std::vector<Window> windows_;
  Pool<WindowPlace> places_;
};

}  // namespace acksim::redis
