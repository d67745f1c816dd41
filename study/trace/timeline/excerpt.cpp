#include "study/trace/timeline/excerpt.hpp"

#include <algorithm>
#include <utility>

namespace acksim::report {

Excerpt::Excerpt(Timeline& timeline, Room room)
    : timeline_(timeline), room_(room.first), later_room_(room.later), landmarks_(room.landmarks) {
  timeline_.windows.push_back({.label = "the beginning"});
  for (QueueId queue = 0; queue < timeline_.queues.size(); ++queue)
    before_recent_.push_back({.queue = queue});
}

void Excerpt::add(const Item& item) {
  if (room_ == 0 && item.from >= timeline_.windows.back().to) {
    if (is_about_worker(item.kind)) landmarks_.add(item);
    if (expects_window_) set_aside(item);
    return;
  }
  timeline_.items.push_back(item);
  if (room_ > 0) spend(item.to);
}

void Excerpt::keep(const Depth& depth) {
  if (room_ == 0) return set_aside(depth);
  timeline_.depths.push_back(depth);
  before_recent_[depth.queue] = depth;
  spend(depth.time);
}

void Excerpt::expect_window(bool is_expected, Time now) {
  if (std::exchange(expects_window_, is_expected) == is_expected) return;
  while (!recent_.empty()) forget_oldest();
  recent_from_ = now;
}

void Excerpt::look_at(std::uint32_t message, std::string label, Time now) {
  timeline_.windows.push_back({std::move(label), message, recent_from_, now});
  for (Depth depth : before_recent_) {
    depth.time = recent_from_;
    timeline_.depths.push_back(depth);
  }
  room_ = recent_.size() + later_room_ / 2;
  for (const auto& entry : std::exchange(recent_, {})) {
    std::visit([this](const auto& kept) { add(kept); }, entry);
  }
}

void Excerpt::finish() {
  if (room_ > 0) timeline_.windows.back().to = timeline_.end;
  if (room_ > 0 && timeline_.windows.size() == 1) timeline_.windows.clear();
  landmarks_.add_to(timeline_);
  std::ranges::stable_sort(timeline_.items, {}, &Item::from);
}

void Excerpt::spend(Time now) {
  if (--room_ == 0) timeline_.windows.back().to = recent_from_ = now;
}

void Excerpt::set_aside(const std::variant<Item, Depth>& entry) {
  recent_.push_back(entry);
  if (recent_.size() > later_room_ / 2) forget_oldest();
}

void Excerpt::forget_oldest() {
  if (const auto* depth = std::get_if<Depth>(&recent_.front())) {
    before_recent_[depth->queue] = *depth;
    recent_from_ = depth->time;
  } else {
    recent_from_ = std::get<Item>(recent_.front()).to;
  }
  recent_.pop_front();
}

}  // namespace acksim::report
