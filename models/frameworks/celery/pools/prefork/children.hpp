#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "models/contract/worker_spec.hpp"
#include "models/protocol/records.hpp"
#include "sim/alarm.hpp"
#include "sim/ring.hpp"

namespace acksim::celery::prefork {

struct Child {
  Delivery* delivery = nullptr;
  Delivery* queued = nullptr;  // In its pipe, behind the task that it runs, or as it exits.
  Alarm limit;
  std::int64_t tasks_run = 0;
  Stamp life = 0;
  TaskEnd end = TaskEnd::Succeeded;
  bool is_listed_idle = false;
  bool has_reported = false;
  bool has_waited = false;  // Its result, for the main process.
  bool is_dead = false;
  bool is_absent = false;  // The pool is smaller than it can be.
};

/// The children of one pool by their slots, and those that its main process takes for idle.
class Children {
 public:
  static constexpr Child kAbsent{.is_dead = true, .is_absent = true};

  explicit Children(const WorkerSpec& spec)
      : wear_out_(spec.rules->recycling.after_tasks != kUnlimited ||
                  spec.rules->recycling.after_growth != kUnlimited),
        children_(spec.concurrency) {}

  void reset(std::uint32_t present) {
    std::fill(std::fill_n(children_.begin(), present, Child{}), children_.end(), kAbsent);
    idle_.clear();
  }

  Child& operator[](std::uint32_t slot) { return children_[slot]; }
  const Child& operator[](std::uint32_t slot) const { return children_[slot]; }
  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(children_.size()); }
  [[nodiscard]] auto begin() const { return children_.begin(); }
  [[nodiscard]] auto end() const { return children_.end(); }

  [[nodiscard]] bool has_idle() const { return !idle_.empty(); }

  std::uint32_t take_idle() {
    if (wear_out_) [[unlikely]] {
      return take_first_idle();
    }
    const std::uint32_t slot = idle_.pop_front();
    children_[slot].is_listed_idle = false;
    return slot;
  }

  void list_idle(std::uint32_t slot) {
    if (!std::exchange(children_[slot].is_listed_idle, true)) idle_.push_back(slot);
  }

  void unlist(std::uint32_t slot) {
    if (!std::exchange(children_[slot].is_listed_idle, false)) return;
    for (std::size_t count = idle_.size(); count > 0; --count) {
      if (const std::uint32_t other = idle_.pop_front(); other != slot) idle_.push_back(other);
    }
  }

  void unlist_all() {
    while (!idle_.empty()) children_[idle_.pop_front()].is_listed_idle = false;
  }

 private:
  /// Celery goes through its children in a fixed order. That matters only where they wear out.
  [[gnu::noinline]] std::uint32_t take_first_idle() {
    const auto first = static_cast<std::uint32_t>(std::ranges::find_if(children_, &Child::is_listed_idle) -
                                                  children_.begin());
    unlist(first);
    return first;
  }

  bool wear_out_;
  std::vector<Child> children_;
  Ring<std::uint32_t> idle_;
};

}  // namespace acksim::celery::prefork
