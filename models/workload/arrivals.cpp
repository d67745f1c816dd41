#include "models/workload/arrivals.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace acksim::workload {
namespace {

constexpr auto kIsLater = [](const Source* left, const Source* right) {
  return std::pair{left->batch().due, left->batch().task} >
         std::pair{right->batch().due, right->batch().task};
};

}  // namespace

double expected_messages(const Schedule& schedule, Time until) {
  double sum = 0;
  auto left = static_cast<double>(until.count());
  for (auto stage = schedule.arrivals.begin(); stage != schedule.arrivals.end() && left > 0; ++stage) {
    const auto length = static_cast<double>(stage->length.count());
    auto count =
        static_cast<double>(stage->kind == ArrivalKind::At ? std::ssize(stage->times) : stage->count);
    if (stage->gap > 0) count = std::min(count, std::min(length, left) / stage->gap);
    left -= stage->length != kNever ? length : count * stage->gap;
    sum += count;
  }
  return std::min(sum, static_cast<double>(schedule.count));
}

void Source::reset(const Random& run) {
  random_ = stream_for(run, batch_.task, Draw::Arrival);
  batch_.index = batch_.count = last_index_ = 0;
  next_ = filled_ = 0;
  stage_ = nullptr;
  stage_end_ = {};
  advance();
}

void Source::refill() {
  next_ = filled_ = 0;
  while (filled_ == 0) {
    if (batch_.index < last_index_) {
      fill_from_stage();
    } else if (!enter_next_stage()) {
      dues_[filled_++] = kNever;
    }
  }
}

void Source::fill_from_stage() {
  const std::size_t most = stage_->kind == ArrivalKind::Burst
                               ? 1
                               : std::min<std::size_t>(dues_.size(), last_index_ - batch_.index);
  const auto fill = [&, end = stage_end_](auto due_of) {
    std::size_t count = 0;
    for (; count < most && (dues_[count] = due_of(count)) < end; ++count) {
    }
    filled_ = count;
  };
  const std::uint32_t taken = batch_.index - first_index_;
  const double gap = stage_->kind == ArrivalKind::Burst ? 0 : stage_->gap;
  if (stage_->kind == ArrivalKind::Poisson) {
    draw_exponentials(gap, taken, random_.keyed(static_cast<std::uint64_t>(stage_ - task_->arrivals.data())),
                      dues_);
    fill([&, due = batch_.due](std::size_t place) mutable { return due += dues_[place]; });
  } else if (stage_->kind == ArrivalKind::At) {
    fill([&](std::size_t place) { return stage_begin_ + stage_->times[taken + place]; });
  } else {
    fill([&](std::size_t place) {
      return stage_begin_ + span_from_nanoseconds(gap * static_cast<double>(taken + place));
    });
  }
  if (filled_ < most) last_index_ = batch_.index + static_cast<std::uint32_t>(filled_);
}

/// False if there is none, or it never begins.
bool Source::enter_next_stage() {
  if (stage_ == &task_->arrivals.back()) return false;
  stage_begin_ = stage_ != nullptr && stage_->length == kNever ? batch_.due : stage_end_;
  if (stage_begin_ >= kNever) return false;
  stage_ = stage_ == nullptr ? task_->arrivals.data() : stage_ + 1;
  stage_end_ = std::min(stage_begin_ + stage_->length, kNever);

  std::int64_t count =
      std::min({stage_->count, task_->count - batch_.index, std::int64_t{INT32_MAX} - batch_.index});
  if (stage_->kind == ArrivalKind::At) count = std::min<std::int64_t>(count, std::ssize(stage_->times));
  if (std::isinf(stage_->gap)) count = 0;
  first_index_ = batch_.index;
  last_index_ = first_index_ + static_cast<std::uint32_t>(count);
  batch_.due = stage_begin_;
  batch_.count = stage_->kind == ArrivalKind::Burst ? static_cast<std::uint32_t>(count) : 1;
  batch_.is_paced = stage_->kind == ArrivalKind::Burst || stage_->kind == ArrivalKind::At;
  return true;
}

void Arrivals::reset(const Random& run) {
  heap_.clear();
  for (Source& source : sources_) {
    source.reset(run);
    heap_.push_back(&source);
  }
  std::ranges::make_heap(heap_, kIsLater);
  first_ = heap_.front();
  has_several_ = heap_.size() > 1;
}

Time Arrivals::choose_first() {
  std::ranges::pop_heap(heap_, kIsLater);
  std::ranges::push_heap(heap_, kIsLater);
  first_ = heap_.front();
  return next().due;
}

}  // namespace acksim::workload
