#pragma once

#include <cstdint>
#include <unordered_map>
#include <utility>
#include <vector>

namespace acksim {

/// A map for numbers from 1 that are handed out in turn and mostly retired soon, such as those of messages.
/// The latest stand in a ring, where they take no hashing and no allocation.
template <class Value>
class SerialMap {
 public:
  /// The key must be new. The value is left over from an earlier key, so the caller sets all of it.
  Value& insert(std::uint64_t key) {
    if (slot_of(key).key != 0) [[unlikely]] {
      make_room(key);
    }
    Slot& slot = slot_of(key);
    slot.key = key;
    return slot.value;
  }

  /// The key must be there.
  Value& at(std::uint64_t key) {
    Slot& slot = slot_of(key);
    return slot.key == key ? slot.value : older_.at(key);
  }

  void erase(std::uint64_t key) {
    if (Slot& slot = slot_of(key); slot.key == key) {
      slot.key = 0;
    } else {
      older_.erase(key);
    }
  }

 private:
  static constexpr std::size_t kLargestRing = 1024;  // It stays in the processor's cache.

  struct Slot {
    std::uint64_t key = 0;
    Value value;
  };

  Slot& slot_of(std::uint64_t key) { return ring_[key & mask_]; }

  [[gnu::noinline]] void make_room(std::uint64_t key) {
    if (ring_.size() < kLargestRing) {
      mask_ = 2 * mask_ + 1;
      for (Slot& slot : std::exchange(ring_, std::vector<Slot>(mask_ + 1))) {
        if (slot.key != 0) slot_of(slot.key) = std::move(slot);
      }
    }
    if (Slot& slot = slot_of(key); slot.key != 0) older_.emplace(slot.key, std::move(slot.value));
  }

  std::size_t mask_ = 31;
  std::vector<Slot> ring_ = std::vector<Slot>(mask_ + 1);
  std::unordered_map<std::uint64_t, Value> older_;
};

}  // namespace acksim
