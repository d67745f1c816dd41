#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "models/contract/worker_spec.hpp"
#include "models/frameworks/celery/memory/rules.hpp"
#include "models/protocol/records.hpp"

namespace acksim::celery {

/// The bytes that one worker's processes take. It counts nothing unless some limit could be passed.
class Memory {
 public:
  /// The total may have passed the container's limit. It is an event so that the kill interrupts nothing.
  struct Overrun {
    WorkerId worker;
  };

  explicit Memory(const WorkerSpec& spec)
      : is_counted_(spec.rules->memory.limit != kUnlimited ||
                    spec.rules->recycling.after_growth != kUnlimited),
        id_(spec.id),
        rules_(*spec.rules),
        slots_(is_counted_ ? spec.concurrency : 0) {}

  void reset() {
    std::ranges::fill(slots_, Slot{});
    held_ = most_held_ = in_slots_ = 0;
  }

  [[nodiscard]] bool is_counted() const { return is_counted_; }

  /// The main process holds a message back. Python keeps what it has grown by, and uses it for later ones.
  void hold(auto port, const Delivery& delivery) {
    if (!is_counted_) return;
    held_ += use_of(delivery).held;
    most_held_ = std::max(most_held_, held_);
    watch(port);
  }

  void release(const Delivery& delivery) {
    if (is_counted_) held_ -= use_of(delivery).held;
  }

  /// A child begins as large as the main process has become.
  void fork(auto port, std::uint32_t slot) {
    if (!is_counted_) return;
    change(slot, {.idle = rules_.memory.per_child, .inherited = most_held_, .peak = most_held_});
    watch(port);
  }

  void end_child(std::uint32_t slot) {
    if (is_counted_) change(slot, {});
  }

  /// An execution starts.
  [[gnu::noinline]] void take(auto port, const Delivery& delivery) {
    Slot slot = slots_[delivery.slot];
    slot.user = &delivery;
    slot.user_id = delivery.id;
    slot.footprint = use_of(delivery).footprint;
    slot.leaked += use_of(delivery).leak;
    slot.peak = std::max(slot.peak, slot.growth());
    change(delivery.slot, slot);
    watch(port);
  }

  /// Celery looks at a child's peak, and not at what it has now.
  [[nodiscard]] bool has_outgrown(std::uint32_t slot) const {
    return is_counted_ && slots_[slot].peak > rules_.recycling.after_growth;
  }

  /// Footprints are freed only here, so that the end of a task costs nothing.
  [[nodiscard]] bool is_over_limit() {
    for (Slot& slot : slots_) {
      if (slot.footprint > 0 && (slot.user->id != slot.user_id || !slot.user->work.is_running))
        in_slots_ -= std::exchange(slot.footprint, 0);
    }
    return total() > rules_.memory.limit;
  }

  /// The child that the kernel kills, or kNone for the whole worker. It picks the largest process.
  [[nodiscard]] std::uint32_t victim() const {
    const auto largest = std::ranges::max_element(slots_, {}, &Slot::growth);
    if (rules_.memory.kills_worker || largest->growth() - kUnmappedInChild <= most_held_) return kNone;
    return static_cast<std::uint32_t>(largest - slots_.begin());
  }

 private:
  struct Slot {
    std::int64_t idle = 0;
    std::int64_t inherited = 0;  // It shares these pages, so they count toward its own size alone.
    std::int64_t leaked = 0;
    std::int64_t footprint = 0;
    std::int64_t peak = 0;  // Of its growth.
    const Delivery* user = nullptr;
    Stamp user_id = 0;

    [[nodiscard]] std::int64_t growth() const { return inherited + leaked + footprint; }
    [[nodiscard]] std::int64_t own() const { return idle + leaked + footprint; }
  };

  [[nodiscard]] const MemoryUse& use_of(const Delivery& delivery) const {
    return rules_.tasks[delivery.job().task].memory;
  }

  [[nodiscard]] std::int64_t total() const { return rules_.memory.base + most_held_ + in_slots_; }

  void change(std::uint32_t slot, const Slot& to) {
    in_slots_ += to.own() - slots_[slot].own();
    slots_[slot] = to;
  }

  void watch(auto port) {
    if (total() > rules_.memory.limit) port.soon(port.now(), Overrun{id_});
  }

  bool is_counted_;
  WorkerId id_;
  const WorkerRules& rules_;
  std::vector<Slot> slots_;
  std::int64_t held_ = 0;
  std::int64_t most_held_ = 0;  // In this life.
  std::int64_t in_slots_ = 0;
};

}  // namespace acksim::celery
