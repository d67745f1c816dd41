#include "study/trace/timeline/landmarks.hpp"

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>

namespace acksim::report {

void Landmarks::add(const Item& item) {
  keep_if_apart(kinds_[item.kind], item);
  while (kept_ > room_) {
    Kind& commonest = std::ranges::max_element(kinds_, {}, [](const auto& kind) {
                        return kind.second.items.size();
                      })->second;
    // Each worker keeps one of each kind, whatever the room.
    if (commonest.items.size() == commonest.last.size()) return;
    commonest.gap = std::max<Time>(commonest.gap + commonest.gap / 2, 1ms);
    commonest.last.clear();
    kept_ -= commonest.items.size();
    for (const Item& old : std::exchange(commonest.items, {})) keep_if_apart(commonest, old);
  }
}

void Landmarks::keep_if_apart(Kind& kind, const Item& item) {
  const auto [last, is_first] = kind.last.try_emplace(item.owner, item.from);
  if (!is_first && item.from - last->second < kind.gap) {
    is_thinned_ = true;
    return;
  }
  last->second = item.from;
  kind.items.push_back(item);
  ++kept_;
}

void Landmarks::add_to(Timeline& timeline) const {
  const auto key_of = [](const Item& item) {
    return std::tuple{item.kind, item.owner, item.slot, item.from};
  };
  std::set<decltype(key_of({}))> known;
  for (const Item& item : timeline.items) {
    if (is_about_worker(item.kind)) known.insert(key_of(item));
  }
  for (const auto& [name, kind] : kinds_) {
    for (const Item& item : kind.items) {
      if (!known.contains(key_of(item))) timeline.items.push_back(item);
    }
  }
  timeline.lacks_signals = is_thinned_;
}

}  // namespace acksim::report
