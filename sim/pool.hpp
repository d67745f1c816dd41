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
    if (in_use_ == records_.size()) [[unlikely]] {
      grow();
    }
    return *records_[in_use_++];
  }

  void give_back(Record& record) { records_[--in_use_] = &record; }

  [[nodiscard]] std::size_t in_use() const { return in_use_; }

  /// Takes every record back.
  void clear() {
    if (in_use_ == 0) return;
    in_use_ = 0;
    records_.clear();
    for_each([&](Record& record) { records_.push_back(&record); });
  }

  /// Visits every record, in use or not.
  void for_each(auto visit) {
    for (std::vector<Record>& block : blocks_) std::ranges::for_each(block, visit);
  }

 private:
  [[gnu::noinline]] void grow() {
    constexpr std::size_t kSmallestBlock = 32;
    constexpr std::size_t kLargestBlock = 16'384;
    blocks_.emplace_back(std::clamp(records_.size(), kSmallestBlock, kLargestBlock));
    for (Record& record : blocks_.back()) records_.push_back(&record);
  }

  std::vector<std::vector<Record>> blocks_;
  std::vector<Record*> records_;  // Those from `in_use_` on are free.
  std::size_t in_use_ = 0;
};

}  // namespace acksim
