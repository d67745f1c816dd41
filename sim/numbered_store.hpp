#pragma once

#include <cstdint>
#include <vector>

namespace acksim {

/// Records by number, from 1, for holders that have no room for a pointer. Taking one may move the others.
template <class Record>
class NumberedStore {
 public:
  Record& operator[](std::uint32_t number) { return records_[number]; }

  /// The record is as its last holder left it.
  std::uint32_t take() {
    if (unused_.empty()) [[unlikely]] {
      records_.emplace_back();
      unused_.reserve(records_.capacity());
      return static_cast<std::uint32_t>(records_.size() - 1);
    }
    const std::uint32_t number = unused_.back();
    unused_.pop_back();
    return number;
  }

  void give_back(std::uint32_t number) { unused_.push_back(number); }

  void clear() {
    records_.resize(1);
    unused_.clear();
  }

 private:
  std::vector<Record> records_{1};
  std::vector<std::uint32_t> unused_;
};

}  // namespace acksim
