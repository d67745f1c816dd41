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
    if (next_ == free_.end()) [[unlikely]] {
      grow();
    }
    return **next_++;
  }

  void give_back(Record& record) { *--next_ = &record; }

  [[nodiscard]] std::size_t in_use() const { return static_cast<std::size_t>(next_ - free_.begin()); }

  /// Takes every record back.
  void clear() {
    if (in_use() == 0) return;
    next_ = free_.end();
    for_each([&](Record& record) { give_back(record); });
  }

  /// Visits every record, in use or not.
  void for_each(auto visit) {
    for (std::vector<Record>& block : blocks_) std::ranges::for_each(block, visit);
  }

 private:
  [[gnu::noinline, gnu::cold]] void grow() {
    constexpr std::size_t kSmallestBlock = 16;
    constexpr std::size_t kLargestBlock = 16'384;
    const std::size_t taken = in_use();
    for (Record& record : blocks_.emplace_back(std::clamp(taken, kSmallestBlock, kLargestBlock)))
      free_.push_back(&record);
    next_ = free_.begin() + static_cast<std::ptrdiff_t>(taken);
  }

  std::vector<Record*> free_;  // From `next_` on. There is a place for every record.
  typename std::vector<Record*>::iterator next_ = free_.begin();
  std::vector<std::vector<Record>> blocks_;
};

}  // namespace acksim
