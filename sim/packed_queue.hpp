#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <list>
#include <vector>

namespace acksim {

/// A queue of records that are much alike. Of each it keeps only the words that differ from the one before,
/// and it frees its memory as it empties.
template <class Record>
class PackedQueue {
 public:
  [[nodiscard]] bool empty() const { return blocks_.empty(); }

  [[gnu::noinline]] void push(const Record& record) {
    if (blocks_.empty() || blocks_.back().used + kWords >= kBlockWords) blocks_.emplace_back();
    Block& block = blocks_.back();
    const auto words = std::bit_cast<Words>(record);
    std::uint32_t* const first = &block.words[block.used];
    std::uint32_t* next = first + 1;
    std::uint32_t changed = 0;
#pragma GCC unroll 32
    for (std::size_t place = 0; place < kWords; ++place) {
      if (words[place] == last_in_[place]) continue;
      *next++ = last_in_[place] = words[place];
      changed |= 1U << place;
    }
    *first = changed;
    block.used += static_cast<std::size_t>(next - first);
  }

  /// The record is valid until the next pop.
  const Record& pop() {
    Block& block = blocks_.front();
    const std::uint32_t* next = &block.words[block.read];
    auto* const bytes = reinterpret_cast<char*>(&last_out_);
    for (std::uint32_t changed = *next++; changed != 0; changed &= changed - 1)
      std::memcpy(bytes + std::countr_zero(changed) * sizeof(std::uint32_t), next++, sizeof(std::uint32_t));
    block.read = static_cast<std::size_t>(next - block.words.data());
    if (block.read == block.used) blocks_.pop_front();
    return last_out_;
  }

 private:
  static constexpr std::size_t kWords = sizeof(Record) / sizeof(std::uint32_t);
  static constexpr std::size_t kBlockWords = 16'384;
  static_assert(kWords <= 32);
  using Words = std::array<std::uint32_t, kWords>;

  struct Block {
    std::vector<std::uint32_t> words = std::vector<std::uint32_t>(kBlockWords);
    std::size_t used = 0;
    std::size_t read = 0;
  };

  Words last_in_{};
  Record last_out_ = std::bit_cast<Record>(last_in_);
  std::list<Block> blocks_;
};

}  // namespace acksim
