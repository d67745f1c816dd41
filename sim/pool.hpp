#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

namespace acksim {

/// Records at stable addresses. A record that was given back stays readable, which is how a stale timer
/// can tell that its subject is gone. The taker sets every field.
template <class Record>
class Pool {
 public:
  Record& take() {
    if (free_ == nullptr) [[unlikely]] {
      grow();
    }
    Place& place = *free_;
    free_ = place.next_free;
    ++in_use_;
    return place;
  }

  void give_back(Record& record) {
    auto& place = static_cast<Place&>(record);
    place.next_free = free_;
    free_ = &place;
    --in_use_;
  }

  [[nodiscard]] std::size_t in_use() const { return in_use_; }

  /// Takes every record back.
  void clear() {
    if (in_use_ == 0) return;
    free_ = nullptr;
    for_each([&](Record& record) { give_back(record); });
    in_use_ = 0;
  }

  /// Visits every record, in use or not.
  void for_each(auto visit) {
    for (std::vector<Place>& block : blocks_) std::ranges::for_each(block, visit);
  }

 private:
  struct Place : Record {
    Place* next_free = nullptr;
  };

  [[gnu::noinline]] void grow() {
    constexpr std::size_t kSmallestBlock = 16;
    constexpr std::size_t kLargestBlock = 16'384;
    std::vector<Place>& block = blocks_.emplace_back(std::clamp(in_use_, kSmallestBlock, kLargestBlock));
    for (std::size_t index = 1; index < block.size(); ++index) block[index - 1].next_free = &block[index];
    free_ = block.data();
  }

  Place* free_ = nullptr;
  std::size_t in_use_ = 0;
  std::vector<std::vector<Place>> blocks_;
};

}  // namespace acksim
